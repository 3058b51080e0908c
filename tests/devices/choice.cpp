#include "devices/choice.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <functional>
#include <sstream>

namespace ricci::test {
namespace {

bool is_host(const std::string& name) { return name == "cpu" || name == "reference"; }

template <typename Predicate>
std::vector<std::string> tested_devices_but(Predicate is_left_out) {
  std::vector<std::string> names = tested_devices();
  std::erase_if(names, is_left_out);
  return names;
}

}  // namespace

std::vector<std::string> tested_devices() {
  const char* chosen = std::getenv("RICCI_TEST_DEVICES");
  std::istringstream list(chosen != nullptr && *chosen != '\0' ? chosen : "cpu,reference");
  std::vector<std::string> names;
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

std::vector<std::string> planned_devices() {
  return tested_devices_but([](const std::string& name) { return name == "reference"; });
}

std::vector<std::string> host_devices() { return tested_devices_but(std::not_fn(is_host)); }

std::vector<std::string> gpu_devices() { return tested_devices_but(is_host); }

std::string data_file(const std::string& name) {
  const char* folder = std::getenv("RICCI_TEST_DATA");
  return std::string(folder != nullptr ? folder : RICCI_TEST_DATA) + "/" + name;
}

std::string as_test_name(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return text;
}

}  // namespace ricci::test
