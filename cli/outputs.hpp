#pragma once

#include <string>
#include <vector>

#include "request.hpp"
#include "ricci/io.hpp"

namespace ricci::cli {

/// Which targets a request wants, and where each goes.
class Outputs {
 public:
  /// Refuses, before any work is done, a file that cannot be of a known format.
  Outputs(const Request& request, const std::vector<std::string>& results);

  /// What must be computed.
  const std::vector<std::string>& targets() const { return targets_; }

  /// Writes every file or none, and prints the results that go to no file.
  void deliver(const std::vector<Tensor>& results) const;

 private:
  struct File {
    std::string path;
    std::vector<std::string> targets;
    bool keeps_others = false;
  };

  File& add(const std::string& path, const std::string& target);

  std::vector<std::string> targets_;
  std::vector<File> files_;
  io::SaveOptions options_;
};

}  // namespace ricci::cli
