/* Ricci's C interface, for C99 and for any language that can call C.
 *
 * Errors.   A function that can fail returns a status, and leaves its message for
 *           ricci_last_error on the calling thread. It then gives no new handle.
 * Handles.  Free each with its own function, in any order; null is ignored. A tensor keeps its
 *           device alive, and a view its memory. Threads may share handles, apart from those that
 *           a call changes: a tape, its inputs, and results.
 * Results.  A parameter `ricci_tensor** y` is read as well as written. Where `*y` is null it gets
 *           a new tensor. Otherwise the result is written into `*y`, which must have its shape,
 *           type and device.
 * Structs.  Each starts with its own size, so that later releases can add fields. Zero is the
 *           default of every other field, and a null pointer to options means all defaults:
 *           `ricci_conv_options options = {.size = sizeof options, .groups = 2};`
 * Axes.     They are numbered from 0, in PyTorch's order. Strides count elements.
 */
#ifndef RICCI_H
#define RICCI_H

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Grows with each release that adds to this file. Nothing in it is changed or removed. */
#define RICCI_ABI_VERSION 2
int32_t ricci_abi_version(void);

typedef int32_t ricci_status;
enum {
  RICCI_OK = 0,
  /* Bad input, or what a device cannot do or hold. */
  RICCI_REFUSED = 1,
  /* The host has no memory left for Ricci's own use. */
  RICCI_NO_MEMORY = 2,
  /* A fault in Ricci. */
  RICCI_INTERNAL_ERROR = 3
};

/* The message of this thread's last failure, valid until its next one. Never null. */
const char* ricci_last_error(void);

typedef int32_t ricci_dtype;
enum {
  RICCI_BOOL = 1,
  RICCI_U8 = 2,
  RICCI_U16 = 3,
  RICCI_U32 = 4,
  RICCI_I8 = 5,
  RICCI_I16 = 6,
  RICCI_I32 = 7,
  RICCI_I64 = 8,
  RICCI_F16 = 9,
  RICCI_BF16 = 10,
  RICCI_F32 = 11,
  RICCI_F64 = 12,
  /* The real part, and then the imaginary one. */
  RICCI_C64 = 13,
  RICCI_C128 = 14,
  RICCI_U64 = 15
};

typedef struct ricci_device ricci_device;
typedef struct ricci_tensor ricci_tensor;
typedef struct ricci_formula ricci_formula;
typedef struct ricci_tape ricci_tape;
typedef struct ricci_jit ricci_jit;
typedef struct ricci_rbm ricci_rbm;
typedef struct ricci_rbm_optimizer ricci_rbm_optimizer;
typedef struct ricci_rbm_trainer ricci_rbm_trainer;

/* ---- Devices. Wherever one is an input, null means "cpu". ---- */

/* By a name such as "cpu", "opencl" or "cuda:1". */
ricci_status ricci_device_open(const char* name, ricci_device** device);

/* Devices whose work goes into the caller's queue, and so is ordered with the caller's own. The
 * same queue gives the same device. OpenCL's and Metal's objects are retained. A CUDA stream must
 * be of the primary context and outlive the device; null is the legacy default stream. */
ricci_status ricci_device_from_opencl(void* cl_context, void* cl_command_queue,
                                      ricci_device** device);
ricci_status ricci_device_from_cuda(void* stream, int32_t ordinal, ricci_device** device);
ricci_status ricci_device_from_metal(void* mtl_command_queue, ricci_device** device);

/* Two handles are the same device if they have the same name. It lasts as long as the handle. */
const char* ricci_device_name(const ricci_device* device);
/* A cl_context, CUcontext or MTLDevice, and a cl_command_queue, CUstream or MTLCommandQueue. Both
 * are null on the host. */
ricci_status ricci_device_queue(const ricci_device* device, void** context, void** queue);
/* Whether tensors on it can have this type. Some GPUs lack f64. */
int32_t ricci_device_supports(const ricci_device* device, ricci_dtype dtype);
/* Returns once all that is queued has run. */
ricci_status ricci_device_synchronize(const ricci_device* device);
void ricci_device_free(ricci_device* device);

/* ---- Tensors ---- */

/* Elements in memory. */
typedef struct ricci_array {
  size_t size;
  /* A host address, a cl_mem, a CUDA pointer or an MTLBuffer. */
  void* memory;
  /* From there to the element at position 0 of every axis. */
  int64_t byte_offset;
  /* How many bytes lie at `memory`, if known. A GPU's driver is asked as well. */
  int64_t byte_size;
  ricci_dtype dtype;
  int32_t ndim;
  const int64_t* shape;
  /* They may be negative or zero. Null means row-major. */
  const int64_t* strides;
  /* Where each axis starts in a formula's subscripts, beyond its base. Null means 0. */
  const int64_t* origin;
  int32_t read_only;
} ricci_array;

/* A tensor over the caller's memory, with no copy.
 *
 * Without `release` the memory is borrowed: it must last until the tensor, its views and any tape
 * that has recorded it are freed, and the work in the device's queue has run. Otherwise
 * `release(user_data)` runs exactly once, after those are gone and queued work has ended, on the
 * thread that freed the last; or at once if this call fails. */
ricci_status ricci_tensor_borrow(const ricci_device* device, const ricci_array* array,
                                 void (*release)(void* user_data), void* user_data,
                                 ricci_tensor** tensor);
/* Row-major and uninitialised. */
ricci_status ricci_tensor_empty(const ricci_device* device, ricci_dtype dtype, int32_t ndim,
                                const int64_t* shape, ricci_tensor** tensor);
void ricci_tensor_free(ricci_tensor* tensor);

/* Fills in `array`, whose `size` the caller has set. Its pointers last as long as the handle. A
 * result need not be row-major. Work on GPU memory may still be in the device's queue. */
ricci_status ricci_tensor_describe(const ricci_tensor* tensor, ricci_array* array);
/* The same with no `memory`. It never waits, and it serves while a function is traced. */
ricci_status ricci_tensor_layout(const ricci_tensor* tensor, ricci_array* array);
/* Gives a new handle. */
ricci_status ricci_tensor_device(const ricci_tensor* tensor, ricci_device** device);

/* Views. Each gives a new handle to the same elements. */

/* The whole tensor. */
ricci_status ricci_tensor_share(const ricci_tensor* tensor, ricci_tensor** view);
/* Axis `n` of the view is axis `axes[n]` of the tensor. */
ricci_status ricci_tensor_permute(const ricci_tensor* tensor, int32_t ndim, const int32_t* axes,
                                  ricci_tensor** view);
/* `count` positions of one axis from `start` on, `step` apart. The step may be negative. */
ricci_status ricci_tensor_slice(const ricci_tensor* tensor, int32_t axis, int64_t start,
                                int64_t count, int64_t step, ricci_tensor** view);
/* In row-major order. It copies where no strides can express the new shape. */
ricci_status ricci_tensor_reshape(const ricci_tensor* tensor, int32_t ndim, const int64_t* shape,
                                  ricci_tensor** view);
/* `origin` has a number for each axis. */
ricci_status ricci_tensor_with_origin(const ricci_tensor* tensor, int32_t ndim,
                                      const int64_t* origin, ricci_tensor** view);

/* Copies to a result on `device`. A new one is row-major. */
ricci_status ricci_tensor_copy(const ricci_tensor* tensor, const ricci_device* device,
                               ricci_tensor** copy);
/* Converts as a formula's cast does. The result never shares the tensor's memory. */
ricci_status ricci_tensor_astype(const ricci_tensor* tensor, ricci_dtype dtype,
                                 ricci_tensor** converted);
/* Waits, and writes the elements in row-major order to exactly `bytes` bytes of the host. */
ricci_status ricci_tensor_read(const ricci_tensor* tensor, void* host, size_t bytes);

/* DLPack. An import takes over `managed` if it succeeds; a null `device` is the one that `managed`
 * names. The consumer of an export calls its deleter. Neither orders any queues. */
struct DLManagedTensor;
struct DLManagedTensorVersioned;
ricci_status ricci_tensor_from_dlpack(const ricci_device* device, struct DLManagedTensor* managed,
                                      ricci_tensor** tensor);
ricci_status ricci_tensor_from_dlpack_versioned(const ricci_device* device,
                                                struct DLManagedTensorVersioned* managed,
                                                ricci_tensor** tensor);
ricci_status ricci_tensor_to_dlpack(const ricci_tensor* tensor, struct DLManagedTensor** managed);
ricci_status ricci_tensor_to_dlpack_versioned(const ricci_tensor* tensor,
                                              struct DLManagedTensorVersioned** managed);

/* ---- Formulas ---- */

typedef struct ricci_formula_options {
  size_t size;
  /* The first index of an axis: 0 or 1. */
  int32_t base;
  /* The targets to return. The default is the last one. */
  int32_t output_count;
  const char* const* outputs;
  /* Where a call without tensors runs. */
  const ricci_device* device;
  /* New results and their gradients have the first axis innermost. */
  int32_t column_major;
  /* Floats that meet no tensor of floats are f64, where the device has that, and not f32. */
  int64_t prefers_f64;
} ricci_formula_options;

/* What a name stands for: `tensor`, or where that is null a number. With `number_type` RICCI_F64
 * that is `real`, and with RICCI_I64 or RICCI_BOOL it is `integer`. This struct never grows. */
typedef struct ricci_argument {
  const char* name;
  const ricci_tensor* tensor;
  ricci_dtype number_type;
  int64_t integer;
  double real;
} ricci_argument;

ricci_status ricci_formula_new(const char* text, const ricci_formula_options* options,
                               ricci_formula** formula);
int32_t ricci_formula_output_count(const ricci_formula* formula);
/* It lasts as long as the formula. Null where there is no such output. */
const char* ricci_formula_output_name(const ricci_formula* formula, int32_t position);
/* `results` has a place for each output. It may be null for a formula that writes into its
 * arguments, as `y[i] = ...` does. */
ricci_status ricci_formula_run(const ricci_formula* formula, const ricci_argument* arguments,
                               int32_t argument_count, ricci_tensor** results,
                               int32_t result_count);
/* The ranges, the plan and the kernels. The text lasts until this thread asks again. */
ricci_status ricci_formula_explain(const ricci_formula* formula, const ricci_argument* arguments,
                                   int32_t argument_count, const char** text);
void ricci_formula_free(ricci_formula* formula);

/* ---- Gradients, of any formulas, ops and views between start and stop. Tapes may nest. ---- */

/* Records what is computed from these handles, which must be distinct float tensors. */
ricci_status ricci_tape_start(ricci_tensor* const* inputs, int32_t input_count, ricci_tape** tape);
/* Ends the record, and names what is to be differentiated. */
ricci_status ricci_tape_stop(ricci_tape* tape, ricci_tensor* const* outputs, int32_t output_count);
/* From a cotangent for each output, with null for zeros, to a result for each input. It may be
 * called many times. The tape borrows the tensors that it needs: it refuses once Ricci has
 * overwritten one, but cannot see the caller do so. */
ricci_status ricci_tape_pull(const ricci_tape* tape, ricci_tensor* const* cotangents,
                             int32_t cotangent_count, ricci_tensor** gradients,
                             int32_t gradient_count);
void ricci_tape_free(ricci_tape* tape);

/* ---- Whole functions, compiled as one program. ---- */

/* Computes `*output_count` tensors from stand-ins for the inputs, and points `*outputs` to them.
 * The stand-ins last until it returns; the outputs remain the body's own, and must last until
 * ricci_jit_call returns. It makes its calls on this thread. Any other status fails the call. */
typedef ricci_status (*ricci_jit_body)(void* user_data, ricci_tensor* const* inputs,
                                       ricci_tensor* const** outputs, int32_t* output_count);

/* It holds the traces of one function. */
ricci_status ricci_jit_new(ricci_jit** jit);
/* Calls `body` only if no trace fits the inputs. Tensors that it captures are read and written at
 * each call. A number may change from call to call: its stand-in has rank 0, or is null where the
 * body is to use the number itself. `*results` then points to `*result_count` new handles, until
 * this thread calls again. */
ricci_status ricci_jit_call(const ricci_jit* jit, ricci_jit_body body, void* user_data,
                            const ricci_argument* inputs, int32_t input_count,
                            ricci_tensor* const** results, int32_t* result_count);
void ricci_jit_free(ricci_jit* jit);

/* ---- Scans and sorts along one axis. Bools and integers add and multiply as i64. ---- */

ricci_status ricci_cumsum(const ricci_tensor* x, int32_t axis, ricci_tensor** y);
ricci_status ricci_cumprod(const ricci_tensor* x, int32_t axis, ricci_tensor** y);
/* Equal elements keep their order, and NaN is the greatest. `indices` are i64, from 0. A null place
 * leaves its result out. */
ricci_status ricci_sort(const ricci_tensor* x, int32_t axis, int32_t descending,
                        ricci_tensor** values, ricci_tensor** indices);

/* ---- Fourier transforms along one axis, as NumPy defines them ---- */

typedef int32_t ricci_transform;
enum { RICCI_FFT = 0, RICCI_IFFT = 1, RICCI_RFFT = 2, RICCI_IRFFT = 3 };

/* `n` is the length of the signal, or 0 for the one that `x` implies. `norm` is "backward", which
 * null means too, "ortho" or "forward". */
ricci_status ricci_fft(const ricci_tensor* x, ricci_transform transform, int64_t n, int32_t axis,
                       const char* norm, ricci_tensor** y);

/* ---- Convolution and pooling. `x` is (batch, channels, spatial...), with 1 to 3 spatial axes
 * and an optional batch. Options have a number for each spatial axis. ---- */

typedef int32_t ricci_padding_mode;
enum { RICCI_ZEROS = 0, RICCI_REFLECT = 1, RICCI_REPLICATE = 2, RICCI_CIRCULAR = 3 };

typedef struct ricci_conv_options {
  size_t size;
  /* 0 means 1, here and in `dilation` and `groups`. */
  int64_t stride[3];
  int64_t padding_before[3];
  int64_t padding_after[3];
  int64_t dilation[3];
  /* Lengthens the result of a transposed convolution at its end. */
  int64_t output_padding[3];
  int64_t groups;
  ricci_padding_mode padding_mode;
  /* Reverses the kernel: a true convolution, and not a correlation. */
  int32_t flip_kernel;
} ricci_conv_options;

/* `weight` is (out_channels, in_channels / groups, kernel...). `bias` may be null. */
ricci_status ricci_conv(const ricci_tensor* x, const ricci_tensor* weight, const ricci_tensor* bias,
                        const ricci_conv_options* options, ricci_tensor** y);
/* `weight` is (in_channels, out_channels / groups, kernel...). */
ricci_status ricci_conv_transpose(const ricci_tensor* x, const ricci_tensor* weight,
                                  const ricci_tensor* bias, const ricci_conv_options* options,
                                  ricci_tensor** y);

typedef struct ricci_pool_options {
  size_t size;
  /* 0 means the window's size. */
  int64_t stride[3];
  int64_t padding[3];
  /* For a maximum only. 0 means 1. */
  int64_t dilation[3];
  /* Keeps a last window that hangs over the end. */
  int32_t ceil_mode;
  /* For a mean only: padding does not count in the divisor. */
  int32_t exclude_padding;
} ricci_pool_options;

/* `window` has `spatial_axes` sizes. */
ricci_status ricci_max_pool(const ricci_tensor* x, int32_t spatial_axes, const int64_t* window,
                            const ricci_pool_options* options, ricci_tensor** y);
ricci_status ricci_avg_pool(const ricci_tensor* x, int32_t spatial_axes, const int64_t* window,
                            const ricci_pool_options* options, ricci_tensor** y);

/* Reads `x` between its elements, at the points of `grid`, as PyTorch's function of this name does.
 * A null `mode` means "bilinear", and a null `padding_mode` "zeros". */
ricci_status ricci_grid_sample(const ricci_tensor* x, const ricci_tensor* grid, const char* mode,
                               const char* padding_mode, int32_t align_corners, ricci_tensor** y);

/* ---- Products and attention ---- */

/* Multiplies the last two axes, and broadcasts the others as batches. */
ricci_status ricci_matmul(const ricci_tensor* a, const ricci_tensor* b, ricci_tensor** c);

typedef struct ricci_attention_options {
  size_t size;
  /* Broadcasts to (..., queries, keys). Bools say what takes part; floats add to the scores. */
  const ricci_tensor* mask;
  /* Null means 1 / sqrt(width). */
  const double* scale;
  double dropout;
  /* Of the dropout. */
  int64_t seed;
  int32_t is_causal;
  /* Lets each head of `key` and `value`, on axis -3, serve a run of the query's heads. */
  int32_t grouped_heads;
} ricci_attention_options;

/* `query` is (..., queries, width), `key` (..., keys, width) and `value` (..., keys, any). */
ricci_status ricci_attention(const ricci_tensor* query, const ricci_tensor* key,
                             const ricci_tensor* value, const ricci_attention_options* options,
                             ricci_tensor** y);

/* ---- Recurrent layers. `x` is (steps, batch, features), and a state is (layers x directions,
 * batch, hidden); both may lack the batch. A null first state is zeros, and a null place for a
 * result leaves it out. For each layer, and in it for each direction, `weights` has weight_ih and
 * weight_hh, then bias_ih and bias_hh if there are biases, as torch.nn.LSTM does. ---- */

typedef struct ricci_recurrent_options {
  size_t size;
  /* The steps of each sequence. */
  const ricci_tensor* lengths;
  /* Between layers. */
  double dropout;
  int64_t seed;
  int32_t bidirectional;
  /* `x` and `y` have the batch before the steps. */
  int32_t batch_first;
  /* For ricci_rnn only, in place of tanh. */
  int32_t relu;
} ricci_recurrent_options;

ricci_status ricci_rnn(const ricci_tensor* x, const ricci_tensor* h0, ricci_tensor* const* weights,
                       int32_t weight_count, const ricci_recurrent_options* options,
                       ricci_tensor** y, ricci_tensor** h);
ricci_status ricci_gru(const ricci_tensor* x, const ricci_tensor* h0, ricci_tensor* const* weights,
                       int32_t weight_count, const ricci_recurrent_options* options,
                       ricci_tensor** y, ricci_tensor** h);
ricci_status ricci_lstm(const ricci_tensor* x, const ricci_tensor* h0, const ricci_tensor* c0,
                        ricci_tensor* const* weights, int32_t weight_count,
                        const ricci_recurrent_options* options, ricci_tensor** y, ricci_tensor** h,
                        ricci_tensor** c);

/* ---- Restricted Boltzmann machines. A batch has any leading axes, then those of its layer.
 * `beta` is the inverse temperature, usually 1. A seed gives the same draws on every device. ----
 */

/* This struct never grows. */
typedef struct ricci_rbm_layer {
  /* "binary", "spin" or "potts" with theta; "gaussian" or "relu" with theta and gamma; "drelu" with
   * theta_p, theta_n, gamma_p and gamma_n; or "prelu" or "xrelu" with theta, gamma, delta, and eta
   * or xi. */
  const char* kind;
  ricci_tensor* const* parameters;
  int32_t parameter_count;
} ricci_rbm_layer;

/* The axes of `w` are those of `visible`, then those of `hidden`. All parameters are copied. */
ricci_status ricci_rbm_new(const ricci_rbm_layer* visible, const ricci_rbm_layer* hidden,
                           const ricci_tensor* w, ricci_rbm** rbm);
/* The machine in a checkpoint. */
ricci_status ricci_rbm_load(const char* path, const ricci_device* device, ricci_rbm** rbm);
ricci_status ricci_rbm_sample_h_from_v(const ricci_rbm* rbm, int64_t seed, const ricci_tensor* v,
                                       double beta, ricci_tensor** h);
ricci_status ricci_rbm_sample_v_from_h(const ricci_rbm* rbm, int64_t seed, const ricci_tensor* h,
                                       double beta, ricci_tensor** v);
/* Gibbs sweeps. `fixed` is null, or bools that say which units keep their value. */
ricci_status ricci_rbm_sample_v_from_v(const ricci_rbm* rbm, int64_t seed, const ricci_tensor* v,
                                       int64_t steps, double beta, const ricci_tensor* fixed,
                                       ricci_tensor** next);
void ricci_rbm_free(ricci_rbm* rbm);

/* `w` couples (v - offset_v) / scale_v to (h - offset_h) / scale_h. A centred machine has both
 * offsets, and a standardised one all four. This struct never grows. */
typedef struct ricci_rbm_standardization {
  const ricci_tensor* offset_v;
  const ricci_tensor* offset_h;
  const ricci_tensor* scale_v;
  const ricci_tensor* scale_h;
} ricci_rbm_standardization;

/* A machine over these very tensors, which are all f32 or all f64. Whatever changes the machine
 * writes into them. `standardization` may be null. Their values are not read: ricci_rbm_check
 * refuses those that ricci_rbm_new would. */
ricci_status ricci_rbm_share(const ricci_rbm_layer* visible, const ricci_rbm_layer* hidden,
                             const ricci_tensor* w,
                             const ricci_rbm_standardization* standardization, ricci_rbm** rbm);
ricci_status ricci_rbm_check(const ricci_rbm* rbm);
/* The name of one of its tensors, such as "w" or "visible.binary.theta", or null beyond the last.
 * A layer's come in their order. It lasts as long as the machine. */
const char* ricci_rbm_tensor_name(const ricci_rbm* rbm, int32_t position);
/* Gives a new handle to the tensor itself. */
ricci_status ricci_rbm_tensor(const ricci_rbm* rbm, const char* name, ricci_tensor** view);
ricci_status ricci_rbm_save(const ricci_rbm* rbm, const char* path);

/* One layer, whose parameters are all f32 or all f64. Null `inputs` are one state of zeros. */

ricci_status ricci_rbm_layer_check(const ricci_rbm_layer* layer);
ricci_status ricci_rbm_layer_energy(const ricci_rbm_layer* layer, const ricci_tensor* x,
                                    ricci_tensor** energy);
ricci_status ricci_rbm_layer_cgf(const ricci_rbm_layer* layer, const ricci_tensor* inputs,
                                 ricci_tensor** cgf);
ricci_status ricci_rbm_layer_mean(const ricci_rbm_layer* layer, const ricci_tensor* inputs,
                                  ricci_tensor** mean);
ricci_status ricci_rbm_layer_var(const ricci_rbm_layer* layer, const ricci_tensor* inputs,
                                 ricci_tensor** var);
ricci_status ricci_rbm_layer_mode(const ricci_rbm_layer* layer, const ricci_tensor* inputs,
                                  ricci_tensor** mode);
ricci_status ricci_rbm_layer_sample(const ricci_rbm_layer* layer, int64_t seed,
                                    const ricci_tensor* inputs, ricci_tensor** x);
/* Overwrites the parameters of `into`, so that it has the energy of `layer`. */
ricci_status ricci_rbm_layer_convert(const ricci_rbm_layer* layer, const ricci_rbm_layer* into);

/* What a machine computes. The batches of `v` and `h` broadcast. */

ricci_status ricci_rbm_energy(const ricci_rbm* rbm, const ricci_tensor* v, const ricci_tensor* h,
                              ricci_tensor** energy);
ricci_status ricci_rbm_interaction_energy(const ricci_rbm* rbm, const ricci_tensor* v,
                                          const ricci_tensor* h, ricci_tensor** energy);
ricci_status ricci_rbm_free_energy(const ricci_rbm* rbm, const ricci_tensor* v, double beta,
                                   ricci_tensor** energy);
ricci_status ricci_rbm_inputs_h_from_v(const ricci_rbm* rbm, const ricci_tensor* v,
                                       ricci_tensor** inputs);
ricci_status ricci_rbm_inputs_v_from_h(const ricci_rbm* rbm, const ricci_tensor* h,
                                       ricci_tensor** inputs);
/* Steps towards the weight exp(-beta * free energy), with Gibbs sweeps as proposals. */
ricci_status ricci_rbm_metropolis(const ricci_rbm* rbm, int64_t seed, const ricci_tensor* v,
                                  int64_t steps, double beta, ricci_tensor** next);
ricci_status ricci_rbm_reconstruction_error(const ricci_rbm* rbm, int64_t seed,
                                            const ricci_tensor* v, int64_t steps,
                                            ricci_tensor** error);
/* The mean over all sites of each sample; or unless `seed` is null, one random site of each. */
ricci_status ricci_rbm_log_pseudolikelihood(const ricci_rbm* rbm, const ricci_tensor* v,
                                            const int64_t* seed, ricci_tensor** logs);
/* Exact. It needs a discrete layer of 2^26 states at most, or two Gaussian ones. */
ricci_status ricci_rbm_log_partition(const ricci_rbm* rbm, double* log_z);
/* A null `log_z` is the exact one. */
ricci_status ricci_rbm_log_likelihood(const ricci_rbm* rbm, const ricci_tensor* v,
                                      const double* log_z, ricci_tensor** logs);

typedef struct ricci_rbm_ais_options {
  size_t size;
  /* The independent units that the annealing starts from. Null means the visible layer. */
  const ricci_rbm_layer* start;
  /* The inverse temperatures, which rise from 0 to 1. Without any there are 10000 even steps. */
  const double* betas;
  int32_t beta_count;
  /* At each of them. 0 means 1. */
  int64_t sweeps;
} ricci_rbm_ais_options;

/* Annealed importance sampling. Each chain gives an estimate of log Z, in f64 on the host. */
ricci_status ricci_rbm_ais(const ricci_rbm* rbm, int64_t seed, int64_t chains,
                           const ricci_rbm_ais_options* options, ricci_tensor** estimates);
/* The same backwards from `v`, which should be samples of the machine. */
ricci_status ricci_rbm_reverse_ais(const ricci_rbm* rbm, int64_t seed, const ricci_tensor* v,
                                   const ricci_rbm_ais_options* options, ricci_tensor** estimates);

/* Changes in place that keep the distribution of `v`. Only one thread may use such a machine. */

/* Changes those that are not null. */
ricci_status ricci_rbm_set_standardization(ricci_rbm* rbm,
                                           const ricci_rbm_standardization* standardization);
/* Sets one layer's offsets to its means under the data, and any scales to sqrt(variance + epsilon).
 * The hidden layer's go the share `damping` of the way. `weights` may be null. */
ricci_status ricci_rbm_fit_visible(ricci_rbm* rbm, const ricci_tensor* data,
                                   const ricci_tensor* weights, double epsilon);
ricci_status ricci_rbm_fit_hidden(ricci_rbm* rbm, const ricci_tensor* data,
                                  const ricci_tensor* weights, double epsilon, double damping);
ricci_status ricci_rbm_zerosum(ricci_rbm* rbm);
/* Divides continuous hidden units by `factors`, or with null so that the weights of each have a
 * norm of 1. `is_continuous` may be null. */
ricci_status ricci_rbm_rescale_hidden(ricci_rbm* rbm, const ricci_tensor* factors,
                                      int32_t* is_continuous);

/* Training. `weights` is null, or has a number from 0 up for each sample. */

/* Fits the layer to `data`, or with null makes it neutral. Probabilities are kept `epsilon` from 0
 * and 1, and variances grow by it; with 0, one made-up sample of each state does that work. */
ricci_status ricci_rbm_layer_initialize(const ricci_rbm_layer* layer, const ricci_tensor* data,
                                        const ricci_tensor* weights, double epsilon);
/* Does that for the visible layer, makes the hidden one neutral, and draws a small `w`. */
ricci_status ricci_rbm_initialize(ricci_rbm* rbm, int64_t seed, const ricci_tensor* data,
                                  const ricci_tensor* weights, double epsilon);

/* Optimisers with PyTorch's rules. Each keeps its machine alive. */
ricci_status ricci_rbm_sgd(ricci_rbm* rbm, double rate, double momentum, int32_t nesterov,
                           ricci_rbm_optimizer** optimizer);
/* With a `weight_decay` it is AdamW. */
ricci_status ricci_rbm_adam(ricci_rbm* rbm, double rate, double beta1, double beta2, double epsilon,
                            double weight_decay, ricci_rbm_optimizer** optimizer);
ricci_status ricci_rbm_optimizer_set_rate(ricci_rbm_optimizer* optimizer, double rate);
void ricci_rbm_optimizer_free(ricci_rbm_optimizer* optimizer);

/* The manual's page on these machines explains the options. */
typedef struct ricci_rbm_train_options {
  size_t size;
  const ricci_tensor* weights;
  /* The first states of the chains. Null means `batch_size` draws of the visible layer. */
  const ricci_tensor* start;
  /* 0 means 128. */
  int64_t batch_size;
  /* 0 means 1. */
  int64_t sweeps;
  double l1;
  double l2;
  double l2l1;
  double l2_fields;
  /* Null means 0.01. */
  const double* damping;
  double epsilon_v;
  double epsilon_h;
  int32_t rescale;
  /* These turn off `zerosum`, `shuffle` and `penalize_plain`. */
  int32_t no_zerosum;
  int32_t no_shuffle;
  int32_t no_penalize_plain;
} ricci_rbm_train_options;

/* Persistent contrastive divergence on the optimiser's machine, for `steps` steps in all. Borrowed
 * data must last as long as the trainer. */
ricci_status ricci_rbm_trainer_new(ricci_rbm_optimizer* optimizer, int64_t seed,
                                   const ricci_tensor* data, int64_t steps,
                                   const ricci_rbm_train_options* options,
                                   ricci_rbm_trainer** trainer);
/* Every 50 steps and at the last, it refuses if training has diverged, and puts back the machine
 * of the check before. A null place for a result leaves it out. */
ricci_status ricci_rbm_trainer_step(ricci_rbm_trainer* trainer, ricci_tensor** loss,
                                    ricci_tensor** batch, ricci_tensor** weights,
                                    ricci_tensor** chains);
void ricci_rbm_trainer_free(ricci_rbm_trainer* trainer);

/* ---- The process ---- */

/* Counters since the start, or the last reset. */
typedef struct ricci_stats {
  size_t size;
  int64_t kernels_compiled;
  int64_t launches;
  int64_t bytes_transferred;
  int64_t peak_bytes;
} ricci_stats;

ricci_status ricci_get_stats(ricci_stats* stats);
void ricci_reset_stats(void);
/* Of the "cpu" device. Results do not depend on it. */
ricci_status ricci_set_num_threads(int32_t count);
/* Lets products on CUDA round their f32 factors to TF32, or with 0 forbids it, as at the start. */
void ricci_set_tf32(int32_t is_allowed);
/* Gives the memory that the pools keep for reuse back to the system. */
void ricci_release_cached_memory(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size, readability-identifier-naming) */

#endif
