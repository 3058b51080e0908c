// Safetensors: the length of a header, the header, and the tensors' elements end to end.
// The header is JSON:
//
//   {"x": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {...}}
#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "core/check.hpp"
#include "core/half.hpp"
#include "core/layout.hpp"
#include "io/context.hpp"
#include "io/elements.hpp"
#include "io/formats.hpp"

namespace ricci::io {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t kLengthBytes = 8;
constexpr std::uint64_t kLongestHeader = 100'000'000;
constexpr int kDeepestNesting = 8;
constexpr std::string_view kMetadata = "__metadata__";

struct Entry {
  std::string name;
  std::string type;
  Shape shape;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

std::string type_name(DType dtype) {
  std::string name(to_string(dtype));
  for (char& letter : name) letter = letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return name;
}

DType dtype_named(const std::string& name) {
  for (int n = 0; n <= static_cast<int>(DType::C128); ++n) {
    if (type_name(static_cast<DType>(n)) == name) return static_cast<DType>(n);
  }
  fail("Ricci has no element type for {}", in_quotes(name));
}

/// A first pass over the header, for what the parser itself lets through.
class Inspector : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(std::size_t) override { return enter(); }
  bool start_array(std::size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& key) override {
    if (!keys_.back().insert(key).second) fail("the header has {} twice", in_quotes(key));
    return true;
  }

  bool parse_error(std::size_t position, const std::string&, const Json::exception&) override {
    fail("the header is no valid JSON at its byte {}", position);
  }

 private:
  bool enter() {
    if (keys_.size() == kDeepestNesting) fail("the header is nested too deeply");
    keys_.emplace_back();
    return true;
  }

  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

Json parse_header(const std::string& text) {
  Inspector inspector;
  Json::sax_parse(text, &inspector);
  Json header = Json::parse(text);
  if (!header.is_object()) fail("the header is no JSON object");
  return header;
}

Shape sizes_in(const Json& description, const char* key) {
  const auto list = description.find(key);
  if (list == description.end() || !list->is_array()) fail("it needs a list '{}'", key);
  Shape sizes;
  for (const Json& size : *list) {
    if (!size.is_number_unsigned() || !std::in_range<std::int64_t>(size.get<std::uint64_t>())) {
      fail("'{}' holds {}, which is no size below 2^63", key, in_quotes(size.dump()));
    }
    sizes.push_back(size.get<std::int64_t>());
  }
  return sizes;
}

Entry parse_entry(const std::string& name, const Json& description) {
  const auto type = description.find("dtype");
  if (type == description.end() || !type->is_string()) fail("it needs a string 'dtype'");
  const Shape offsets = sizes_in(description, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    fail("'data_offsets' must be a start and an end, but is {}", in_quotes(format_dims(offsets)));
  }
  return {name, type->get<std::string>(), sizes_in(description, "shape"),
          static_cast<std::uint64_t>(offsets[0]), static_cast<std::uint64_t>(offsets[1])};
}

/// The format allows no gap and no overlap, so that a file can hide nothing.
void require_end_to_end(const std::vector<Entry>& entries, std::uint64_t available) {
  std::uint64_t end = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != end) {
      fail("tensor {} starts at byte {} of the data, but the tensors before it end at {}",
           in_quotes(entry.name), entry.begin, end);
    }
    end = entry.end;
  }
  if (end > available) {
    fail("the file is truncated: the tensors need {} bytes, but only {} are left", end, available);
  }
  if (end < available) fail("the header describes {} bytes, but {} follow it", end, available);
}

bool is_small_float(const Entry& entry) {
  return entry.type == "F8_E4M3" || entry.type == "F8_E5M2";
}

/// To F16, which holds every value of both. E5M2 is its upper half. E4M3 has no infinity, and one
/// NaN of each sign.
Tensor widened(const Tensor& bytes, bool is_e5m2) {
  std::array<std::uint16_t, 256> halves = {};
  for (int code = 0; code < std::ssize(halves); ++code) {
    const int exponent = code >> 3 & 15;
    const double size = (code & 127) == 127 ? NAN
                                            : std::ldexp((code & 7) + (exponent > 0 ? 8 : 0),
                                                         std::max(exponent, 1) - 10);
    halves[code] = is_e5m2 ? code << 8 : to_f16(code < 128 ? size : -size);
  }
  Tensor wide = empty(bytes.shape(), DType::F16);
  std::ranges::transform(bytes_of(bytes), reinterpret_cast<std::uint16_t*>(bytes_of(wide).data()),
                         [&](std::byte code) { return halves[std::to_integer<int>(code)]; });
  return wide;
}

Tensor read_entry(const Input& input, std::uint64_t data_offset, const Entry& entry) {
  const DType dtype = is_small_float(entry) ? DType::U8 : dtype_named(entry.type);
  const Extent extent{data_offset + entry.begin, entry.end - entry.begin};
  if (const std::uint64_t needed = byte_count(dtype, entry.shape); needed != extent.length) {
    fail("shape {} of {} needs {} bytes, but its range has {}", format_dims(entry.shape),
         to_string(dtype), needed, extent.length);
  }
  const Tensor stored = Stream(input, extent).elements(dtype, entry.shape);
  return is_small_float(entry) ? widened(stored, entry.type == "F8_E5M2") : stored;
}

std::uint64_t header_length(const Input& input) {
  const std::uint64_t length =
      integer_at(input.text(0, kLengthBytes, "the header's length"), 0, kLengthBytes);
  if (length > kLongestHeader) {
    fail("the header claims {} bytes, but the limit is {}", length, kLongestHeader);
  }
  return length;
}

}  // namespace

Metadata safetensors_metadata(const Input& input) {
  const Json header = parse_header(input.text(kLengthBytes, header_length(input), "the header"));
  Metadata metadata;
  const auto texts = header.find(kMetadata);
  if (texts == header.end() || texts->is_null()) return metadata;
  if (!texts->is_object()) fail("the metadata is no JSON object");
  for (const auto& item : texts->items()) {
    if (!item.value().is_string()) fail("the metadata {} is no string", in_quotes(item.key()));
    metadata[item.key()] = item.value().get<std::string>();
  }
  return metadata;
}

std::vector<Member> list_safetensors(const Input& input) {
  const std::uint64_t length = header_length(input);
  const Json header = parse_header(input.text(kLengthBytes, length, "the header"));

  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() == kMetadata) continue;
    entries.push_back(in_context("tensor " + in_quotes(item.key()),
                                 [&] { return parse_entry(item.key(), item.value()); }));
  }
  std::ranges::stable_sort(entries, {}, [](const Entry& e) { return std::pair(e.begin, e.end); });
  const std::uint64_t data_offset = kLengthBytes + length;
  require_end_to_end(entries, input.size() - data_offset);

  std::vector<Member> members;
  for (const Entry& entry : entries) {
    members.push_back(
        {entry.name, [&input, data_offset, entry] { return read_entry(input, data_offset, entry); },
         is_small_float(entry)});
  }
  return members;
}

void write_safetensors(std::span<const NamedTensor> tensors, const Metadata& metadata,
                       const Sink& sink) {
  // The widest types go first, so that every tensor is aligned for readers that map the file.
  std::vector<NamedTensor> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const NamedTensor& named) { return size_of(named.tensor.dtype()); });
  Json header = Json::object();
  std::uint64_t offset = 0;
  for (const auto& [name, tensor] : ordered) {
    if (name == kMetadata) fail("safetensors keeps the name {} for itself", in_quotes(name));
    const std::uint64_t end = offset + byte_count(tensor.dtype(), tensor.shape());
    header[name] = {{"dtype", type_name(tensor.dtype())},
                    {"shape", tensor.shape()},
                    {"data_offsets", {offset, end}}};
    offset = end;
  }
  for (const auto& [key, value] : metadata) {
    if (!is_utf8(key) || !is_utf8(value)) fail("the metadata {} must be UTF-8", in_quotes(key));
    header[kMetadata][key] = value;
  }
  std::string text = header.dump();
  text.append((kLengthBytes - text.size() % kLengthBytes) % kLengthBytes, ' ');
  std::string length;
  append_integer(length, text.size(), kLengthBytes);
  sink(as_bytes(length + text));
  for (const NamedTensor& named : ordered) sink(bytes_of(dense_on_host(named.tensor)));
}

}  // namespace ricci::io
