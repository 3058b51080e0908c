/* A convolution and a pool with their gradients, on buffers that this program owns.
 * Usage: own_buffers [host | opencl]. It checks the results against plain loops. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <ricci.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  kSide = 8,
  kTaps = 3,
  kFilters = 2,
  kConvolved = kSide - kTaps + 1,
  kPooled = kConvolved / 2
};

typedef struct {
  float x[kSide][kSide];
  float w[kFilters][kTaps][kTaps];
  float y[kFilters][kPooled][kPooled];
  float dy[kFilters][kPooled][kPooled];
  float dx[kSide][kSide];
  float dw[kFilters][kTaps][kTaps];
} Values;

/* All null on the host. */
typedef struct {
  cl_context context;
  cl_command_queue queue;
  ricci_device* device;
} Place;

typedef struct {
  void* memory;
  ricci_tensor* tensor;
} Buffer;

static void require(int holds, const char* otherwise) {
  if (holds) return;
  fprintf(stderr, "error: %s\n", otherwise);
  exit(1);
}

static void check(ricci_status status) { require(status == RICCI_OK, ricci_last_error()); }

static Place open_opencl(void) {
  cl_platform_id platform = NULL;
  cl_device_id id = NULL;
  Place place = {0};
  require(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS &&
              clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL) == CL_SUCCESS,
          "there is no OpenCL device");
  place.context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
  place.queue = clCreateCommandQueue(place.context, id, 0, NULL);
  check(ricci_device_from_opencl(place.context, place.queue, &place.device));
  return place;
}

static void release_cl_mem(void* memory) { clReleaseMemObject(memory); }

/* Ricci calls the release function once it is done with the memory. */
static Buffer make_buffer(const Place* place, const void* values, const int64_t shape[4]) {
  const size_t bytes = sizeof(float) * shape[0] * shape[1] * shape[2] * shape[3];
  ricci_array array = {.size = sizeof array, .dtype = RICCI_F32, .ndim = 4, .shape = shape};
  Buffer buffer = {0};
  if (place->queue) {
    buffer.memory = clCreateBuffer(place->context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    /* No wait: Ricci's work follows in the same queue. */
    clEnqueueWriteBuffer(place->queue, buffer.memory, CL_FALSE, 0, bytes, values, 0, NULL, NULL);
  } else {
    buffer.memory = malloc(bytes);
    require(buffer.memory != NULL, "there is no memory");
    memcpy(buffer.memory, values, bytes);
  }
  array.memory = buffer.memory;
  array.byte_size = (int64_t)bytes;
  check(ricci_tensor_borrow(place->device, &array, place->queue ? release_cl_mem : free,
                            buffer.memory, &buffer.tensor));
  return buffer;
}

static void read_buffer(const Place* place, Buffer buffer, void* values, size_t bytes) {
  if (place->queue) {
    clEnqueueReadBuffer(place->queue, buffer.memory, CL_TRUE, 0, bytes, values, 0, NULL, NULL);
  } else {
    memcpy(values, buffer.memory, bytes);
  }
}

static void run_ricci(const Place* place, Values* values) {
  const int64_t x_shape[] = {1, 1, kSide, kSide};
  const int64_t w_shape[] = {kFilters, 1, kTaps, kTaps};
  const int64_t y_shape[] = {1, kFilters, kPooled, kPooled};
  const int64_t window[] = {2, 2};
  const Buffer x = make_buffer(place, values->x, x_shape);
  const Buffer w = make_buffer(place, values->w, w_shape);
  Buffer y = make_buffer(place, values->y, y_shape);
  const Buffer dy = make_buffer(place, values->dy, y_shape);
  const Buffer dx = make_buffer(place, values->dx, x_shape);
  const Buffer dw = make_buffer(place, values->dw, w_shape);
  ricci_tensor* inputs[] = {x.tensor, w.tensor};
  ricci_tensor* gradients[] = {dx.tensor, dw.tensor};
  ricci_tensor* convolved = NULL;
  ricci_tape* tape = NULL;

  check(ricci_tape_start(inputs, 2, &tape));
  check(ricci_conv(x.tensor, w.tensor, NULL, NULL, &convolved));
  check(ricci_max_pool(convolved, 2, window, NULL, &y.tensor));
  check(ricci_tape_stop(tape, &y.tensor, 1));
  check(ricci_tape_pull(tape, &dy.tensor, 1, gradients, 2));

  read_buffer(place, y, values->y, sizeof values->y);
  read_buffer(place, dx, values->dx, sizeof values->dx);
  read_buffer(place, dw, values->dw, sizeof values->dw);

  ricci_tensor* all[] = {x.tensor, w.tensor, y.tensor, dy.tensor, dx.tensor, dw.tensor, convolved};
  for (size_t n = 0; n < sizeof all / sizeof(ricci_tensor*); ++n) ricci_tensor_free(all[n]);
  ricci_tape_free(tape);
}

static float convolve_at(const Values* values, int filter, int row, int column) {
  float sum = 0;
  for (int a = 0; a < kTaps; ++a) {
    for (int b = 0; b < kTaps; ++b) sum += values->x[row + a][column + b] * values->w[filter][a][b];
  }
  return sum;
}

static void pool_at(Values* values, int filter, int i, int j) {
  int row = 2 * i;
  int column = 2 * j;
  for (int n = 1; n < 4; ++n) {
    const int next_row = 2 * i + n / 2;
    const int next_column = 2 * j + n % 2;
    if (convolve_at(values, filter, next_row, next_column) >
        convolve_at(values, filter, row, column)) {
      row = next_row;
      column = next_column;
    }
  }
  values->y[filter][i][j] = convolve_at(values, filter, row, column);
  for (int a = 0; a < kTaps; ++a) {
    for (int b = 0; b < kTaps; ++b) {
      values->dx[row + a][column + b] += values->dy[filter][i][j] * values->w[filter][a][b];
      values->dw[filter][a][b] += values->dy[filter][i][j] * values->x[row + a][column + b];
    }
  }
}

/* Small integers, so that every sum is exact. */
static void fill(void* values, size_t bytes, unsigned seed) {
  for (size_t n = 0; n < bytes / sizeof(float); ++n) {
    seed = seed * 1664525U + 1013904223U;
    ((float*)values)[n] = (float)(seed >> 28U) - 8;
  }
}

static int are_equal(const void* a, const void* b, size_t bytes) {
  for (size_t n = 0; n < bytes / sizeof(float); ++n) {
    if (((const float*)a)[n] != ((const float*)b)[n]) return 0;
  }
  return 1;
}

int main(int argc, char** argv) {
  const int on_opencl = argc > 1 && strcmp(argv[1], "opencl") == 0;
  require(argc == 1 || on_opencl || strcmp(argv[1], "host") == 0,
          "usage: own_buffers [host | opencl]");
  const Place place = on_opencl ? open_opencl() : (Place){0};

  Values values = {0};
  fill(values.x, sizeof values.x, 1);
  fill(values.w, sizeof values.w, 2);
  fill(values.dy, sizeof values.dy, 3);
  Values expected = values;
  for (int n = 0; n < kFilters * kPooled * kPooled; ++n) {
    pool_at(&expected, n / (kPooled * kPooled), n / kPooled % kPooled, n % kPooled);
  }
  run_ricci(&place, &values);
  require(are_equal(&values, &expected, sizeof values), "the results differ from the loops'");

  ricci_stats stats = {.size = sizeof stats};
  check(ricci_get_stats(&stats));
  printf("%s: right, with %d bytes transferred\n", ricci_device_name(place.device),
         (int)stats.bytes_transferred);
  ricci_device_free(place.device);
  if (on_opencl) {
    clReleaseCommandQueue(place.queue);
    clReleaseContext(place.context);
  }
  return 0;
}
