#include "backend/cuda/toolkit.hpp"

#include <array>
#include <cstdlib>

#include "backend/gpu/library.hpp"

namespace ricci::backend::cuda {
namespace {

using plan::Factor;

constexpr std::array kTuring = {plan::mma_sync(Factor::F16, 8)};
constexpr std::array kAmpere = {plan::mma_sync(Factor::F16, 16), plan::mma_sync(Factor::BF16, 16),
                                plan::mma_sync(Factor::TF32, 8)};

}  // namespace

std::vector<std::string> places_of(const std::string& library, const std::string& package,
                                   const std::string& version) {
  const std::string file = "lib" + library + ".so." + version;
  const std::string major = version.substr(0, version.find('.'));
  std::vector<std::string> places = {file};
  const auto add = [&](const std::string& root, std::initializer_list<std::string> folders) {
    if (root.empty()) return;
    for (const auto& folder : folders) places.push_back(root + folder + "/" + file);
  };
  const std::string own = gpu::folder_of(kAmpere.data());
  add(own, {""});
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    if (const char* root = std::getenv(variable)) add(root, {"/lib64", "/lib"});
  }
  add("/usr/local/cuda", {"/lib64", "-" + major + "/lib64"});
  add("/opt/cuda", {"/lib64"});
  add(own, {"/../../nvidia/" + package + "/lib", "/../../nvidia/cu" + major + "/lib"});
  return places;
}

void add_instructions(plan::Target& target, int architecture) {
  target.group.has_shuffles = true;
  target.group.copies_ahead = target.group.has_extremes = architecture >= 80;
  if (architecture >= 75) target.matrices = kTuring;
  if (architecture >= 80) target.matrices = kAmpere;
}

}  // namespace ricci::backend::cuda
