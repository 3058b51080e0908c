// Tells a file's format by its contents, and reads the tensors that are asked for.
#include <algorithm>
#include <set>

#include "core/check.hpp"
#include "io/context.hpp"
#include "io/formats.hpp"
#include "io/strangers.hpp"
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
  if (unpacked != start) fail("it is gzipped, and holds neither .npy nor IDX\n  unpack it first");
  refuse_stranger(Stream(input, {0, input.size()}).text_up_to(kBytesToTellStrangers));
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

std::vector<NamedTensor> read_all(const std::vector<Member>& members) {
  std::vector<NamedTensor> tensors;
  for (const Member& member : members) tensors.push_back({member.name, read(member)});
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

/// The shard that was read last, of which the next tensor is likely to be too.
struct OpenShard {
  std::filesystem::path path;
  std::optional<Input> input;
  std::map<std::string, Member> members;

  Tensor read(const std::filesystem::path& wanted, const std::string& name) {
    if (wanted != path) {
      members.clear();
      const Input& opened = input.emplace(path = wanted);
      for (const Member& member : list(opened, detect(opened))) members[member.name] = member;
    }
    if (!members.contains(name)) fail("it lacks this tensor, which the index puts there");
    return members.at(name).read();
  }
};

std::vector<Member> list_shards(const Shards& shards) {
  std::vector<std::pair<std::filesystem::path, std::string>> places;
  for (const auto& [name, path] : shards) places.emplace_back(path, name);
  std::ranges::sort(places);
  std::vector<Member> members;
  const auto open = std::make_shared<OpenShard>();
  for (const auto& place : places) {
    members.push_back({place.second, [=] {
                         return in_context("shard " + in_quotes(place.first.filename().string()),
                                           [&] { return open->read(place.first, place.second); });
                       }});
  }
  return members;
}

template <typename Use>
auto with_file(const std::filesystem::path& path, const Use& use) {
  return in_context("cannot read " + path.string(), [&] { return use(Input(path)); });
}

template <typename Use>
auto with_members(const std::filesystem::path& path, const Use& use) {
  return with_file(path, [&](const Input& input) {
    const std::optional<Shards> shards = read_index(input, path);
    return use(shards ? list_shards(*shards) : list(input, detect(input)));
  });
}

}  // namespace

Tensor load(const std::filesystem::path& path) {
  return with_members(path, [](const std::vector<Member>& members) {
    if (members.size() == 1) return read(members[0]);
    fail("it holds {}{}", describe(members), members.empty() ? "" : "\n  name the one to read");
  });
}

Tensor load_indices(const std::filesystem::path& path) {
  return with_file(path, [](const Input& input) {
    if (detect(input) != Format::Png) fail("it is no PNG, and so has no palette");
    return read_png(input, Pixels::Indices);
  });
}

Tensor load(const std::filesystem::path& path, std::string_view name) {
  return with_members(path, [&](const std::vector<Member>& members) {
    const auto found = std::ranges::find(members, name, &Member::name);
    if (found != members.end()) return read(*found);
    fail("there is no tensor {}: it holds {}", in_quotes(name), describe(members));
  });
}

std::vector<std::string> names(const std::filesystem::path& path) {
  return with_members(path, [](const std::vector<Member>& members) {
    std::vector<std::string> found;
    for (const Member& member : members) found.push_back(member.name);
    return found;
  });
}

Shards shards(const std::filesystem::path& path) {
  return with_file(path, [&](const Input& input) { return read_index(input, path); })
      .value_or(Shards());
}

Metadata metadata(const std::filesystem::path& path) {
  return with_file(path, [&](const Input& input) {
    const bool has_any = !read_index(input, path) && detect(input) == Format::Safetensors;
    return has_any ? safetensors_metadata(input) : Metadata();
  });
}

std::vector<NamedTensor> load_all(const std::filesystem::path& path) {
  return with_members(path, read_all);
}

void keep_others(const std::filesystem::path& path, std::vector<NamedTensor>& tensors,
                 SaveOptions& options) {
  const Input input(path);
  if (input.size() == 0) return;
  const Format format = detect(input);
  const std::vector<Member> members = list(input, format);
  if (format == Format::Safetensors) options.metadata.merge(safetensors_metadata(input));
  if (format == Format::Npz) {
    const std::vector<zip::Entry> entries = zip::read_directory(input);
    if (entries.size() != members.size()) fail("it holds other files than .npy");
    options.compress |= std::ranges::count(entries, zip::kDeflated, &zip::Entry::method) > 0;
  }
  std::vector<NamedTensor> all;
  for (const Member& member : members) {
    const auto fresh = std::ranges::find(tensors, member.name, &NamedTensor::name);
    if (fresh == tensors.end() && member.is_widened)
      fail("tensor {} has 8-bit floats, which Ricci cannot write", in_quotes(member.name));
    all.push_back({member.name, fresh != tensors.end() ? fresh->tensor : read(member)});
    if (fresh != tensors.end()) tensors.erase(fresh);
  }
  tensors.insert(tensors.begin(), all.begin(), all.end());
}

std::vector<NamedTensor> decode(std::span<const std::byte> bytes) {
  const Input input(bytes);
  return in_context("cannot decode the file", [&] { return read_all(list(input, detect(input))); });
}

std::vector<NamedTensor> decode(std::span<const std::byte> bytes, Format format) {
  const Input input(bytes);
  return in_context("cannot decode the file", [&] { return read_all(list(input, format)); });
}

}  // namespace ricci::io
