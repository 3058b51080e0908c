// The reader and the writer of each format.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/stream.hpp"
#include "ricci/io.hpp"

namespace ricci::io {

/// A tensor of a file, read only when it is wanted. It borrows the file's `Input`.
struct Member {
  std::string name;
  std::function<Tensor()> read;
};

constexpr std::string_view kNpyMagic = "\x93NUMPY";
Tensor read_npy(Stream& stream);
/// All that comes before the row-major elements.
std::string npy_header(const Tensor& tensor);

std::vector<Member> list_npz(const Input& input);
void write_npz(std::span<const NamedTensor> tensors, bool compress, const Sink& sink);

std::vector<Member> list_safetensors(const Input& input);
Metadata safetensors_metadata(const Input& input);
void write_safetensors(std::span<const NamedTensor> tensors, const Metadata& metadata,
                       const Sink& sink);

constexpr std::string_view kPngMagic = "\x89PNG";
Tensor read_png(const Input& input);
void write_png(const Tensor& image, const Sink& sink);

/// Whether a file that starts with these bytes can be IDX.
bool starts_idx(std::string_view start);
Tensor read_idx(Stream& stream);

}  // namespace ricci::io
