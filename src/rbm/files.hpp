// A machine's checkpoint holds it under the name "rbm", and any persistent chains as "chains".
#pragma once

#include <optional>

#include "ricci/rbm.hpp"

namespace ricci::rbm {

nn::Module as_saved(const RBM& machine, const std::optional<Tensor>& chains = {});

}  // namespace ricci::rbm
