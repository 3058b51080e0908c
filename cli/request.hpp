// What a command line asks for.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "machines/request.hpp"

namespace ricci::cli {

enum class Command { Run, Explain, Devices, Check, Bench, Rbm };

struct Request {
  Command command = Command::Run;
  /// The formula, unless it is in a file, and then each NAME=VALUE.
  std::vector<std::string> words;
  std::optional<std::string> formula_file;
  int base = 0;
  std::string device = "cpu";
  std::optional<int> threads;
  /// Each is NAME=FIRST,SECOND,...
  std::vector<std::string> origins;
  /// Names of targets.
  std::vector<std::string> results;
  /// Names of arguments.
  std::vector<std::string> gradients;
  /// Each is FILE or NAME=FILE.
  std::vector<std::string> outputs;
  bool lists_passes = false;
  bool compress = false;
  bool stats = false;
  bool profiles = false;
  std::optional<std::string> trace_file;

  /// Parts of the names of the checks or rows that are wanted.
  std::vector<std::string> only;
  bool lists_names = false;
  bool is_small = false;
  /// For timing each row.
  double seconds = 1;

  RbmRequest rbm;
};

/// The request, or the exit status once the help or the fault in the command line is printed.
std::variant<Request, int> parse_request(int argc, char** argv);

}  // namespace ricci::cli
