#include "inputs.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "ricci/io.hpp"

namespace ricci::cli {
namespace {

/// Far more than a formula may have, but an end to an endless file.
constexpr std::size_t kLongestFile = std::size_t{1} << 22;

std::string read_text(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rb"), close);
  std::string text(kLongestFile, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    throw Error("cannot read " + path + ": " + std::generic_category().message(errno));
  }
  if (text.size() == kLongestFile) throw Error(path + " is too long to be a formula");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw Error(path + " is in UTF-16\n  save it as UTF-8");
  }
  return text;
}

bool exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

/// Splits NAME=VALUE.
std::pair<std::string, std::string> split(const std::string& word) {
  const std::size_t sign = word.find('=');
  if (sign == std::string::npos || sign == 0 || sign + 1 == word.size()) {
    throw Error("expected NAME=VALUE, but got '" + word +
                "'\n  put a formula or a list in quotes, and no space around the =");
  }
  return {word.substr(0, sign), word.substr(sign + 1)};
}

/// FILE, or FILE:MEMBER. Both a path and a member's name may hold colons.
Tensor read_file(const std::string& name, const std::string& value) {
  if (!exists(value)) {
    for (auto at = value.find(':'); at != std::string::npos; at = value.find(':', at + 1)) {
      if (exists(value.substr(0, at))) return io::load(value.substr(0, at), value.substr(at + 1));
    }
  }
  // A pipe can be read only once.
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(value, ignored)) return io::load(value);

  const std::vector<std::string> members = io::names(value);
  if (std::ranges::find(members, name) != members.end()) return io::load(value, name);
  try {
    return io::load(value);
  } catch (const Error& error) {
    if (members.size() < 2) throw;
    throw Error(error.what() + (", as in " + name + "=" + value + ":MEMBER"));
  }
}

bool looks_like_list(const std::string& value) {
  const std::size_t last = value.find_last_not_of(" \t\r\n");
  return value[0] == '[' || (last != std::string::npos && last == value.find_last_of("])"));
}

Operand read_value(const std::string& name, const std::string& value) {
  try {
    return std::visit([](auto number) -> Operand { return number; }, io::parse_number(value));
  } catch (const Error&) {
    const bool is_whole = value.find_first_not_of("+-0123456789") == std::string::npos;
    if (is_whole && !exists(value)) throw;
  }
  return looks_like_list(value) && !exists(value) ? io::parse_list(value) : read_file(name, value);
}

void set_origin(std::vector<Input>& inputs, const std::string& word) {
  const auto [name, value] = split(word);
  const auto input = std::ranges::find(inputs, name, &Input::name);
  Tensor* const tensor = input == inputs.end() ? nullptr : std::get_if<Tensor>(&input->value);
  if (tensor == nullptr) throw Error("--origin names " + name + ", which is no tensor argument");
  const Tensor origin = io::parse_list("i64[" + value + "]");
  *tensor = tensor->with_origin(origin.to_vector<std::int64_t>());
}

}  // namespace

std::string read_formula(const Request& request) {
  if (request.formula_file) return read_text(*request.formula_file);
  if (request.words.empty()) throw Error("no formula was given\n  give it first, or with -f FILE");
  return request.words.front();
}

std::vector<Input> read_inputs(const Request& request, const Device& device) {
  std::vector<Input> inputs;
  for (const std::string& word : std::span(request.words).subspan(request.formula_file ? 0 : 1)) {
    const auto [name, value] = split(word);
    if (name.find_first_of("[:") != std::string::npos) {
      throw Error("expected NAME=VALUE, but got a second formula: " + word);
    }
    try {
      inputs.push_back({name, read_value(name, value)});
    } catch (const Error& error) {
      throw Error("argument " + name + ": " + error.what());
    }
    if (auto* tensor = std::get_if<Tensor>(&inputs.back().value)) *tensor = tensor->to(device);
  }
  for (const std::string& word : request.origins) set_origin(inputs, word);
  return inputs;
}

}  // namespace ricci::cli
