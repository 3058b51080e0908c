#include "outputs.hpp"

#include <algorithm>
#include <iostream>

namespace ricci::cli {
namespace {

void add_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::find(names, name) == names.end()) names.push_back(name);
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
      add(word.substr(sign + 1), word.substr(0, sign));
    } else {
      for (const std::string& target : results) add(word, target);
    }
  }
}

void Outputs::add(const std::string& path, const std::string& target) {
  io::format_for(path);
  auto file = std::ranges::find(files_, path, &File::path);
  if (file == files_.end()) file = files_.insert(file, {path, {}});
  add_once(file->targets, target);
  add_once(targets_, target);
}

void Outputs::deliver(const std::vector<Tensor>& results) const {
  std::vector<bool> written(targets_.size());
  std::vector<io::OutputFile> files;
  for (const File& file : files_) {
    files.push_back({file.path, {}});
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
