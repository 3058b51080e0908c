// The reader and the writer of each format.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/stream.hpp"
#include "ricci/io.hpp"

namespace ricci::io {

/// A tensor of a file, read only when it is wanted. It borrows the file's `Input`.
struct Member {
  std::string name;
  std::function<Tensor()> read;
  /// Whether it is read in another type than the file has.
  bool is_widened = false;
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
enum class Pixels : bool { Colours, Indices };
Tensor read_png(const Input& input, Pixels pixels = Pixels::Colours);
void write_png(const Tensor& image, const Sink& sink);

using Shards = std::map<std::string, std::filesystem::path>;
/// Absent unless `input`, which lies at `path`, is an index of shards.
std::optional<Shards> read_index(const Input& input, const std::filesystem::path& path);

/// Adds to `tensors` and `options` all else that the archive at `path` holds, or refuses.
void keep_others(const std::filesystem::path& path, std::vector<NamedTensor>& tensors,
                 SaveOptions& options);

/// Whether a file that starts with these bytes can be IDX.
bool starts_idx(std::string_view start);
Tensor read_idx(Stream& stream);

}  // namespace ricci::io
