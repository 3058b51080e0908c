#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

/// Tensors in files. Readers give new tensors on `cpu`; writers take any view on any device, and
/// drop its origins.
namespace ricci::io {

enum class Format {
  Npy,
  Npz,
  Safetensors,
  /// Height × width for grey, else height × width × channels; `u8`, or `u16` for 16-bit files.
  /// Other numbers are written as levels too, rounded and clamped to 0..255, and `true` is white.
  Png,
  /// The format of MNIST, gzipped or not. It is only read.
  Idx,
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// Reads a file that holds one tensor. Its contents tell its format, not its name.
RICCI_API Tensor load(const std::filesystem::path& path);
/// Reads a PNG's numbers as they are stored: a palette's indices, and not its colours.
RICCI_API Tensor load_indices(const std::filesystem::path& path);
/// Reads one tensor of an `.npz` or safetensors file, or of the shards that an index lists.
RICCI_API Tensor load(const std::filesystem::path& path, std::string_view name);
/// The names of a file's tensors, which it does not read.
RICCI_API std::vector<std::string> names(const std::filesystem::path& path);
/// Reads every tensor of a file, in the file's order. Formats without names give an empty one.
RICCI_API std::vector<NamedTensor> load_all(const std::filesystem::path& path);

/// Where each tensor is, if the file is an index such as `model.safetensors.index.json`.
RICCI_API std::map<std::string, std::filesystem::path> shards(const std::filesystem::path& path);

using Metadata = std::map<std::string, std::string>;
/// The texts in the header of a safetensors file. Other formats have none.
RICCI_API Metadata metadata(const std::filesystem::path& path);

struct SaveOptions {
  /// Deflates the members of an `.npz` file.
  bool compress = false;
  /// Only safetensors holds it.
  Metadata metadata = {};
};

/// Writes the format that the path's extension names. The file is replaced atomically: after a
/// failure the old one is still there. In an archive, a tensor without a name is `arr_0`.
RICCI_API void save(const std::filesystem::path& path, const Tensor& tensor,
                    const SaveOptions& options = {});
RICCI_API void save(const std::filesystem::path& path, std::span<const NamedTensor> tensors,
                    const SaveOptions& options = {});

struct OutputFile {
  std::filesystem::path path;
  std::vector<NamedTensor> tensors;
  /// Whether an archive that exists keeps its other tensors, its metadata and its compression.
  bool keeps_others = false;
};

/// Writes several files, and replaces none of them until all are written.
RICCI_API void save(std::span<const OutputFile> files, const SaveOptions& options = {});

/// The format that `save` would write at `path`. Refuses an extension that it does not know.
RICCI_API Format format_for(const std::filesystem::path& path);

/// `load_all` and `save` for a file's contents in memory.
RICCI_API std::vector<NamedTensor> decode(std::span<const std::byte> bytes);
RICCI_API std::vector<NamedTensor> decode(std::span<const std::byte> bytes, Format format);
RICCI_API std::vector<std::byte> encode(std::span<const NamedTensor> tensors, Format format,
                                        const SaveOptions& options = {});

/// Reads a nested list such as `[[1, 2], [3, 4]]`. Its type is `bool`, `i64` or `f32`, unless one
/// is written before it, as in `f64[0.1, 0.2]` or, for rank 0, `u8(7)`.
RICCI_API Tensor parse_list(std::string_view text);
/// Reads `true`, `false`, an integer or a float.
RICCI_API Number parse_number(std::string_view text);

}  // namespace ricci::io
