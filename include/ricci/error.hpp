#pragma once

#include <stdexcept>

#include "ricci/export.hpp"

namespace ricci {

/// A refusal. The message gives the place, the facts and the way out.
class RICCI_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A broken invariant: a fault in Ricci, not in its input.
class RICCI_API InternalError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

}  // namespace ricci
