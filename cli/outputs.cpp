#include "outputs.hpp"

#include <algorithm>
#include <iostream>

namespace ricci::cli {
namespace {

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(name);
}

/// Whether an argument, as NAME=FILE or NAME=FILE:MEMBER, comes from this file.
bool is_read(const std::string& path, const Request& request) {
  std::error_code error;
  for (const std::string& word : request.words) {
    const std::string value = word.substr(word.find('=') + 1) + ':';
    for (auto at = value.find(':'); at != std::string::npos; at = value.find(':', at + 1)) {
      if (std::filesystem::equivalent(value.substr(0, at), path, error)) return true;
    }
  }
  return false;
}

}  // namespace

Outputs::Outputs(const Request& request, const std::vector<std::string>& results)
    : options_{.compress = request.compress} {
  if (request.outputs.empty() || !request.results.empty() || !request.gradients.empty())
    targets_ = results;

  for (const std::string& word : request.outputs) {
    // An = after a slash or a dot is part of a path.
    const std::size_t sign = word.find_first_of("=/.");
    if (sign != std::string::npos && word[sign] == '=') {
      add(word.substr(sign + 1), word.substr(0, sign)).keeps_others = true;
    } else {
      for (const std::string& target : results)
        add(word, target).keeps_others |= is_read(word, request);
    }
  }
}

Outputs::File& Outputs::add(const std::string& path, const std::string& target) {
  io::format_for(path);
  auto file = std::ranges::find(files_, path, &File::path);
  if (file == files_.end()) file = files_.insert(file, {path, {}});
  add_once(file->targets, target);
  add_once(targets_, target);
  return *file;
}

void Outputs::deliver(const std::vector<Tensor>& results) const {
  std::vector<bool> written(targets_.size());
  std::vector<io::OutputFile> files;
  for (const File& file : files_) {
    files.push_back({file.path, {}, file.keeps_others});
    for (const std::string& target : file.targets) {
      const auto place = std::ranges::find(targets_, target) - targets_.begin();
      files.back().tensors.push_back({target, results.at(place)});
      written[place] = true;
    }
  }
  io::save(files, options_);

  for (std::size_t n = 0; n < targets_.size(); ++n) {
    if (!written[n]) std::cout << targets_[n] << " = " << results.at(n) << '\n';
  }
}

}  // namespace ricci::cli
