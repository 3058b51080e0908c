// PNG, through libpng, which checks every checksum and inflates no more than a row at a time.
#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csetjmp>
#include <cstdio>
#include <exception>

#include "core/check.hpp"
#include "core/layout.hpp"
#include "io/elements.hpp"
#include "io/formats.hpp"
#include "ricci/formula.hpp"
#include "ricci/ops.hpp"

// Stands in for `stderr` inside libpng; cmake/Dependencies.cmake says why.
extern "C" {
std::FILE* ricci_png_stderr = stderr;
}

namespace ricci::io {
namespace {

/// One image's passage through libpng, which reports errors by a long jump.
class Codec {
 public:
  /// Fills or takes the next bytes of the file.
  using Transfer = std::function<void(std::span<std::byte>)>;
  enum class Mode { Read, Write };

  Codec(Mode mode, Transfer transfer) : mode_(mode), transfer_(std::move(transfer)) {
    const auto create = mode == Mode::Read ? png_create_read_struct : png_create_write_struct;
    png = create(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (info == nullptr) {
      destroy();
      throw std::bad_alloc();
    }
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    if (mode == Mode::Read) {
      png_set_read_fn(png, this, on_transfer);
    } else {
      png_set_write_fn(png, this, on_transfer, [](png_structp) {});
    }
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { destroy(); }

  /// Turns libpng's errors into exceptions. The jump skips destructors, so `calls` owns nothing.
  template <typename Calls>
  void run(const Calls& calls) {
    if (setjmp(png_jmpbuf(png)) == 0) return calls();
    if (transfer_failure_) std::rethrow_exception(transfer_failure_);
    fail("the image is invalid: {}", message_.data());
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  static void on_error(png_structp png, png_const_charp message) {
    auto& kept = static_cast<Codec*>(png_get_error_ptr(png))->message_;
    std::snprintf(kept.data(), kept.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void on_transfer(png_structp png, png_bytep data, std::size_t length) {
    Codec& codec = *static_cast<Codec*>(png_get_io_ptr(png));
    try {
      codec.transfer_({reinterpret_cast<std::byte*>(data), length});
    } catch (...) {
      codec.transfer_failure_ = std::current_exception();
    }
    if (codec.transfer_failure_) png_longjmp(png, 1);
  }

  void destroy() {
    if (mode_ == Mode::Read) {
      png_destroy_read_struct(&png, &info, nullptr);
    } else {
      png_destroy_write_struct(&png, &info);
    }
  }

  Mode mode_;
  Transfer transfer_;
  std::exception_ptr transfer_failure_;
  std::array<char, 256> message_ = {};
};

/// Calls `use` with the address of each row.
template <typename Use>
void for_each_row(const Tensor& image, const Use& use) {
  auto* const first = reinterpret_cast<png_bytep>(host_address(image));
  const std::int64_t rows = image.size(0);
  const std::int64_t row_bytes = image.size() / rows * size_of(image.dtype());
  for (std::int64_t row = 0; row < rows; ++row) use(first + row * row_bytes);
}

void require_plausible_size(const Codec& codec, std::uint64_t file_bytes) {
  const std::uint64_t height = png_get_image_height(codec.png, codec.info);
  if (png_get_rowbytes(codec.png, codec.info) <= file_bytes * kGreatestInflation / height) return;
  fail("the file is truncated: {} bytes cannot hold {} by {} pixels", file_bytes,
       png_get_image_width(codec.png, codec.info), height);
}

Tensor empty_image(const Codec& codec) {
  Shape shape = {png_get_image_height(codec.png, codec.info),
                 png_get_image_width(codec.png, codec.info)};
  if (const int channels = png_get_channels(codec.png, codec.info); channels > 1) {
    shape.push_back(channels);
  }
  return empty(shape, png_get_bit_depth(codec.png, codec.info) == 16 ? DType::U16 : DType::U8);
}

int colour_type(const Shape& shape) {
  constexpr std::array kByChannels = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const std::int64_t channels = shape.size() == 3 ? shape[2] : 1;
  const auto is_side = [](std::int64_t size) { return size >= 1 && size <= PNG_UINT_31_MAX; };
  if (shape.size() < 2 || shape.size() > 3 || channels > 4 ||
      !std::ranges::all_of(shape, is_side)) {
    fail(
        "an image has shape (height, width) or (height, width, 1 to 4 channels) and at least one "
        "pixel, but this tensor has shape {}",
        format_dims(shape));
  }
  return kByChannels.at(channels - 1);
}

void require_levels(const Tensor& floats) {
  const double brightest = max(floats).item<double>();
  if (std::isnan(brightest)) fail("the image holds NaN, which is no level of brightness");
  // Rounding and filters take an image of 0 to 1 somewhat past 1.
  if (brightest < 2 && any(floats).item<bool>()) {
    fail(
        "levels run from 0 to 255, but the brightest here is {:g}, so the image would be black\n"
        "  multiply by 255, or cast to u8 if that is meant",
        brightest);
  }
}

/// The image as `u8` or `u16`.
Tensor levels_of(const Tensor& image) {
  if (image.dtype() == DType::U8 || image.dtype() == DType::U16) return image;
  if (is_float(image.dtype())) require_levels(image);
  const Formula levels("y[...] := u8(round(f32(x[...]) * scale))");
  return levels({{"x", image}, {"scale", image.dtype() == DType::Bool ? 255.0 : 1.0}});
}

}  // namespace

Tensor read_png(const Input& input, Pixels pixels) {
  Stream stream(input, {0, input.size()});
  Codec codec(Codec::Mode::Read, [&](std::span<std::byte> out) { stream.read(out, "a chunk"); });
  codec.run([&] {
    // Surplus pixels count as an error, and chunks that hold no pixels are skipped unread.
    png_set_benign_errors(codec.png, 0);
    png_set_keep_unknown_chunks(codec.png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(codec.png, codec.info);
  });
  require_plausible_size(codec, input.size());

  if (pixels == Pixels::Indices && png_get_channels(codec.png, codec.info) > 1)
    fail("the image stores colours, and has no palette");

  int passes = 0;
  codec.run([&] {
    pixels == Pixels::Indices ? png_set_packing(codec.png) : png_set_expand(codec.png);
    png_set_swap(codec.png);
    passes = png_set_interlace_handling(codec.png);
    png_read_update_info(codec.png, codec.info);
  });
  Tensor image = empty_image(codec);
  codec.run([&] {
    for (int pass = 0; pass < passes; ++pass) {
      for_each_row(image, [&](png_bytep row) { png_read_row(codec.png, row, nullptr); });
    }
    png_read_end(codec.png, nullptr);
  });
  return image;
}

void write_png(const Tensor& image, const Sink& sink) {
  const int colours = colour_type(image.shape());
  const Tensor levels = dense_on_host(levels_of(image));
  Codec codec(Codec::Mode::Write, sink);
  codec.run([&] {
    png_set_IHDR(codec.png, codec.info, static_cast<png_uint_32>(levels.size(1)),
                 static_cast<png_uint_32>(levels.size(0)), 8 * size_of(levels.dtype()), colours,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(codec.png, codec.info);
    png_set_swap(codec.png);
    for_each_row(levels, [&](png_bytep row) { png_write_row(codec.png, row); });
    png_write_end(codec.png, nullptr);
  });
}

}  // namespace ricci::io
