// Tells a file's format by its contents, and reads the tensors that are asked for.
#include <algorithm>
#include <set>

#include "core/check.hpp"
#include "io/context.hpp"
#include "io/formats.hpp"
#include "io/zip.hpp"

namespace ricci::io {
namespace {

constexpr std::size_t kTellingBytes = 9;

/// The whole file, unpacked if it is gzipped.
Stream whole(const Input& input) {
  const Extent all{0, input.size()};
  // The first two bytes alone could be the length of a safetensors header.
  const std::string start = Stream(input, all).text_up_to(3);
  return {input, all, start == "\x1F\x8B\x08" ? Packing::Gzipped : Packing::Stored};
}

/// Safetensors has no magic string, but a length below 2^32 and then a brace.
bool starts_safetensors(const Input& input, std::string_view start) {
  return start.size() == kTellingBytes && start[8] == '{' && integer_at(start, 4, 4) == 0 &&
         (integer_at(start, 0, 4) < input.size() || !starts_idx(start));
}

Format detect(const Input& input) {
  if (input.size() == 0) fail("the file is empty");
  const std::string start = Stream(input, {0, input.size()}).text_up_to(kTellingBytes);
  if (start.starts_with(kPngMagic)) return Format::Png;
  if (start.starts_with(zip::kLocalHeader) || start.starts_with(zip::kEnd)) return Format::Npz;
  if (starts_safetensors(input, start)) return Format::Safetensors;

  const std::string unpacked = whole(input).text_up_to(kTellingBytes);
  if (unpacked.starts_with(kNpyMagic)) return Format::Npy;
  if (starts_idx(unpacked)) return Format::Idx;
  if (unpacked.size() > 1 && unpacked[0] == '\x80' && unpacked[1] >= 2 && unpacked[1] <= 5) {
    fail("it is a Python pickle, which Ricci never loads\n  save the tensors with numpy.save");
  }
  if (unpacked != start) fail("it is gzipped, and holds neither .npy nor IDX\n  unpack it first");
  fail("it starts with {}, which is not .npy, .npz, safetensors, PNG or IDX", in_quotes(start));
}

std::vector<Member> members_of(const Input& input, Format format) {
  const auto only = [&input](Tensor (*reader)(Stream&)) -> std::vector<Member> {
    return {{"", [&input, reader] {
               Stream stream = whole(input);
               return reader(stream);
             }}};
  };
  switch (format) {
    case Format::Npy:
      return only(read_npy);
    case Format::Idx:
      return only(read_idx);
    case Format::Png:
      return {{"", [&input] { return read_png(input); }}};
    case Format::Npz:
      return list_npz(input);
    case Format::Safetensors:
      return list_safetensors(input);
  }
  fail("there is no format {}", static_cast<int>(format));
}

std::vector<Member> list(const Input& input, Format format) {
  std::vector<Member> members = members_of(input, format);
  std::set<std::string_view> seen;
  for (const Member& member : members) {
    if (!is_utf8(member.name)) fail("the name {} is not UTF-8", in_quotes(member.name));
    if (!seen.insert(member.name).second) fail("it holds {} twice", in_quotes(member.name));
  }
  return members;
}

Tensor read(const Member& member) {
  if (member.name.empty()) return member.read();
  return in_context("tensor " + in_quotes(member.name), member.read);
}

std::vector<NamedTensor> read_all(const Input& input, Format format) {
  std::vector<NamedTensor> tensors;
  for (const Member& member : list(input, format)) tensors.push_back({member.name, read(member)});
  return tensors;
}

std::string describe(const std::vector<Member>& members) {
  constexpr std::size_t kMostShown = 12;
  if (members.empty()) return "no tensor";
  if (members.size() == 1 && members[0].name.empty()) return "one tensor without a name";
  std::string names = in_quotes(members[0].name);
  for (std::size_t n = 1; n < std::min(members.size(), kMostShown); ++n) {
    names += ", " + in_quotes(members[n].name);
  }
  if (members.size() > kMostShown)
    names += fmt::format(" and {} more", members.size() - kMostShown);
  return names;
}

template <typename Use>
auto with_file(const std::filesystem::path& path, const Use& use) {
  return in_context("cannot read " + path.string(), [&] {
    const Input input(path);
    return use(input, detect(input));
  });
}

}  // namespace

Tensor load(const std::filesystem::path& path) {
  return with_file(path, [](const Input& input, Format format) {
    const std::vector<Member> members = list(input, format);
    if (members.size() == 1) return read(members[0]);
    fail("it holds {}{}", describe(members), members.empty() ? "" : "\n  name the one to read");
  });
}

Tensor load(const std::filesystem::path& path, std::string_view name) {
  return with_file(path, [&](const Input& input, Format format) {
    const std::vector<Member> members = list(input, format);
    const auto found = std::ranges::find(members, name, &Member::name);
    if (found != members.end()) return read(*found);
    fail("there is no tensor {}: it holds {}", in_quotes(name), describe(members));
  });
}

std::vector<std::string> names(const std::filesystem::path& path) {
  return with_file(path, [](const Input& input, Format format) {
    std::vector<std::string> found;
    for (const Member& member : list(input, format)) found.push_back(member.name);
    return found;
  });
}

Metadata metadata(const std::filesystem::path& path) {
  return with_file(path, [](const Input& input, Format format) {
    return format == Format::Safetensors ? safetensors_metadata(input) : Metadata();
  });
}

std::vector<NamedTensor> load_all(const std::filesystem::path& path) {
  return with_file(path, read_all);
}

std::vector<NamedTensor> decode(std::span<const std::byte> bytes) {
  const Input input(bytes);
  return in_context("cannot decode the file", [&] { return read_all(input, detect(input)); });
}

std::vector<NamedTensor> decode(std::span<const std::byte> bytes, Format format) {
  return in_context("cannot decode the file", [&] { return read_all(Input(bytes), format); });
}

}  // namespace ricci::io
