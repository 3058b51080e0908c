// Picks the format that a path names, and writes files all or not at all.
#include <algorithm>
#include <array>
#include <deque>
#include <set>

#include "core/check.hpp"
#include "io/context.hpp"
#include "io/elements.hpp"
#include "io/formats.hpp"
#include "io/replacement.hpp"

namespace ricci::io {
namespace {

const Tensor& only_tensor(std::span<const NamedTensor> tensors) {
  if (tensors.size() == 1) return tensors[0].tensor;
  fail("this format holds one tensor, but there are {}\n  write an .npz or .safetensors file",
       tensors.size());
}

/// Names the nameless as NumPy does, and refuses names that could not be read back.
std::vector<NamedTensor> with_names(std::span<const NamedTensor> tensors) {
  std::vector<NamedTensor> named(tensors.begin(), tensors.end());
  std::set<std::string_view> taken;
  int nameless = 0;
  for (auto& [name, tensor] : named) {
    if (name.empty()) name = fmt::format("arr_{}", nameless++);
    if (!is_utf8(name) || name.find('\0') != std::string::npos) {
      fail("the name {} must be UTF-8 with no zero byte", in_quotes(name));
    }
    if (!taken.insert(name).second) fail("two tensors have the name {}", in_quotes(name));
  }
  return named;
}

void write(std::span<const NamedTensor> tensors, Format format, const SaveOptions& options,
           const Sink& sink) {
  if (!options.metadata.empty() && format != Format::Safetensors) {
    fail("only safetensors holds metadata");
  }
  switch (format) {
    case Format::Npy:
      sink(as_bytes(npy_header(only_tensor(tensors))));
      return sink(bytes_of(dense_on_host(only_tensor(tensors))));
    case Format::Npz:
      return write_npz(with_names(tensors), options.compress, sink);
    case Format::Safetensors:
      return write_safetensors(with_names(tensors), options.metadata, sink);
    case Format::Png:
      return write_png(only_tensor(tensors), sink);
    default:
      fail("IDX is only read");
  }
}

std::string writing(const std::filesystem::path& path) { return "cannot write " + path.string(); }

}  // namespace

Format format_for(const std::filesystem::path& path) {
  constexpr std::array<std::pair<std::string_view, Format>, 4> kExtensions = {{
      {".npy", Format::Npy},
      {".npz", Format::Npz},
      {".safetensors", Format::Safetensors},
      {".png", Format::Png},
  }};
  std::string name = path.filename().string();
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  for (const auto& [extension, format] : kExtensions) {
    if (name.ends_with(extension)) return format;
  }
  fail("{}: the name must end in .npy, .npz, .safetensors or .png", writing(path));
}

void save(std::span<const OutputFile> files, const SaveOptions& options) {
  Folders folders;
  std::deque<Replacement> replacements;
  std::set<std::filesystem::path> targets;
  for (const OutputFile& file : files) {
    const Format format = format_for(file.path);
    in_context(writing(file.path), [&] {
      Replacement& replacement = replacements.emplace_back(file.path, folders);
      if (!targets.insert(replacement.target()).second) fail("two outputs lead to this file");
      std::vector<NamedTensor> tensors = file.tensors;
      SaveOptions own = options;
      std::error_code error;
      if (file.keeps_others && (format == Format::Npz || format == Format::Safetensors) &&
          std::filesystem::exists(file.path, error)) {
        tensors = with_names(tensors);
        in_context("its other contents would be lost, so choose another file",
                   [&] { keep_others(file.path, tensors, own); });
      }
      write(tensors, format, own, [&](Bytes bytes) { replacement.write(bytes); });
      replacement.finish();
    });
  }
  for (Replacement& replacement : replacements) {
    in_context(writing(replacement.target()), [&] { replacement.commit(); });
  }
}

void save(const std::filesystem::path& path, std::span<const NamedTensor> tensors,
          const SaveOptions& options) {
  const OutputFile file{path, {tensors.begin(), tensors.end()}};
  save(std::span(&file, 1), options);
}

void save(const std::filesystem::path& path, const Tensor& tensor, const SaveOptions& options) {
  const NamedTensor nameless{"", tensor};
  save(path, std::span(&nameless, 1), options);
}

std::vector<std::byte> encode(std::span<const NamedTensor> tensors, Format format,
                              const SaveOptions& options) {
  std::vector<std::byte> contents;
  in_context("cannot encode the file", [&] {
    write(tensors, format, options,
          [&](Bytes bytes) { contents.insert(contents.end(), bytes.begin(), bytes.end()); });
  });
  return contents;
}

}  // namespace ricci::io
