// What the functions for restricted Boltzmann machines share.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "capi/support.hpp"
#include "ricci/random.hpp"
#include "ricci/rbm.hpp"

struct ricci_rbm {
  explicit ricci_rbm(ricci::rbm::RBM machine) : value(std::move(machine)) {
    for (const auto& each : value.state_dict()) names.push_back(each.name);
  }

  ricci::rbm::RBM value;
  /// The caller may have pointers into these.
  std::vector<std::string> names;
};

namespace ricci::capi {

inline const rbm::RBM& machine_from(const ricci_rbm* machine) {
  return required(machine, "rbm").value;
}

rbm::Layer copied_layer(const ricci_rbm_layer* layer, std::string_view name);
rbm::Layer shared_layer(const ricci_rbm_layer* layer, std::string_view name = "layer");
rbm::Standardization standardization_from(const ricci_rbm_standardization* given);

}  // namespace ricci::capi
