// An index of shards is JSON: {"weight_map": {"a.weight": "model-00001-of-00002.safetensors"}}
#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/check.hpp"
#include "io/formats.hpp"
#include "io/strangers.hpp"

namespace ricci::io {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr std::uint64_t kLongestIndex = 100'000'000;

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

/// A cache of models links the index and its shards into one other folder, so that counts too.
fs::path place_of(const std::string& name, const fs::path& index) {
  const fs::path relative(name);
  if (name.find('\0') != std::string::npos || !relative.is_relative() ||
      std::ranges::count(relative, "..") > 0) {
    fail("the shard {} lies outside the folder of the index", in_quotes(name));
  }
  std::error_code error;
  const fs::path folder = fs::absolute(index, error).parent_path();
  const fs::path real = fs::canonical(folder / relative, error);
  if (error) fail("the shard {}: {}", in_quotes(name), error.message());
  if (!lies_in(real, fs::canonical(folder, error)) &&
      !lies_in(real, fs::canonical(index, error).parent_path())) {
    fail("the shard {} is a link that leads outside the folder of the index", in_quotes(name));
  }
  if (!fs::is_regular_file(real, error)) fail("the shard {} is no regular file", in_quotes(name));
  return folder / relative;
}

}  // namespace

std::optional<Shards> read_index(const Input& input, const fs::path& path) {
  const std::string start = input.text(0, std::min<std::uint64_t>(input.size(), 64), "the start");
  // A safetensors file may start with a brace too, as a part of a length.
  if (!trimmed_text(start).starts_with('{') || start.find('\0') != std::string::npos) return {};
  if (input.size() > kLongestIndex)
    fail("it is JSON of {} bytes, but an index has {} at most", input.size(), kLongestIndex);
  const auto is_needed = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > 64) fail("it is JSON that is nested too deeply");
    return true;
  };
  Json index;
  try {
    index = Json::parse(input.text(0, input.size(), "the index"), is_needed);
  } catch (const Json::exception& error) {
    const std::string_view reason = error.what();
    fail("it is no valid JSON:{}", reason.substr(reason.find(']') + 1, 200));
  }
  const auto map = index.find("weight_map");
  if (map == index.end()) return {};
  if (!map->is_object()) fail("its weight_map is no JSON object");
  Shards shards;
  std::map<std::string, fs::path> places;
  for (const auto& item : map->items()) {
    if (!item.value().is_string()) fail("the shard of {} is no string", in_quotes(item.key()));
    const auto [place, is_new] = places.try_emplace(item.value().get<std::string>());
    if (is_new) place->second = place_of(place->first, path);
    shards[item.key()] = place->second;
  }
  return shards;
}

}  // namespace ricci::io
