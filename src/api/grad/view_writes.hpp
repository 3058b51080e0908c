// A write into a view changes the tensor that it was taken of, and so on up to the first. Each of
// them becomes a new variable: its old one, with the view's part replaced.
#pragma once

#include <vector>

#include "api/formula/launch.hpp"
#include "api/grad/trace.hpp"

namespace ricci::tape {

class ViewWrites {
 public:
  /// Before the call runs.
  explicit ViewWrites(const Call& call);
  /// After it has run.
  void record() const;

 private:
  struct Link {
    Tensor view;
    /// What the view's base had before the call.
    std::vector<Variable> variables;
    std::size_t hidden_axes = 0;
  };

  static void record(const Link& link);

  std::vector<Link> links_;
};

}  // namespace ricci::tape
