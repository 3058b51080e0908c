// What the training examples share: their arguments, and the way that they fail.
#pragma once

#include <cstdint>
#include <functional>
#include <iostream>
#include <map>
#include <ricci/ricci.hpp>
#include <string>

/// One path, and options such as `--device opencl`.
struct Arguments {
  std::string path;
  /// By name, with their defaults.
  std::map<std::string, std::string> options;

  const std::string& text(const std::string& name) const { return options.at(name); }

  std::int64_t count(const std::string& name) const {
    const std::string& digits = text(name);
    if (digits.empty() || digits.size() > 9 ||
        digits.find_first_not_of("0123456789") != digits.npos || std::stoll(digits) == 0)
      throw ricci::Error(name + " needs a whole number above 0, but got '" + digits + "'");
    return std::stoll(digits);
  }
};

/// `defaults` names the path for the usage line, and lists the options beside `--device`.
inline int run_example(int argc, char** argv, const Arguments& defaults,
                       const std::function<void(const Arguments&)>& example) {
  Arguments given = {"", defaults.options};
  given.options.emplace("--device", "cpu");
  std::string usage = std::string("usage: ") + argv[0] + ' ' + defaults.path;
  for (const auto& [name, value] : given.options)
    usage += " [" + name + ' ' + (value.empty() ? "FILE" : value) + ']';

  bool is_understood = true;
  for (int n = 1; n < argc && is_understood; ++n) {
    const std::string word = argv[n];
    if (given.options.contains(word) && n + 1 < argc) {
      given.options[word] = argv[++n];
    } else {
      is_understood = given.path.empty() && !word.starts_with('-');
      given.path = word;
    }
  }
  if (!is_understood || given.path.empty()) {
    std::cerr << usage << '\n';
    return 2;
  }
  try {
    example(given);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
  return 0;
}
