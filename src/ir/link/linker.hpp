// Appends programs to one another. What one leaves in memory, the next reads through any view.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/program.hpp"

namespace ricci::ir {

/// Elements in one of a linker's memories.
struct View {
  int memory = -1;
  Layout layout = {};
  /// Whether it takes the memory's complex numbers for pairs of real ones, or the reverse.
  bool is_retyped = false;
};

class Linker {
 public:
  /// Memory of the caller's. Those that may overlap have the same group.
  int add_argument(std::string name, DType dtype, Layout layout, int position, int alias_group);
  /// Row-major memory that the program owns.
  int add_memory(DType dtype, const Dims& shape);

  /// `views` says, by tensor of `program`, where its arguments and results lie. `scalars` gives the
  /// position in the linked program's call of each of its scalars.
  void append(const Program& program, std::span<const View> views, std::span<const int> scalars,
              int call);

  Program finish(std::vector<int> results) &&;

 private:
  int add(TensorInfo tensor);
  Access place(const Statement& statement, const Access& access, const View& view);
  Statement follow_reshapes(Statement statement, std::span<const View> views);
  void follow_target(const Statement& statement, const View& view);

  /// By tensor of the program that is being appended: whether a loop makes it.
  std::vector<bool> is_of_loop_;
  Program program_;
  /// By memory: the tensors that stand for views which its own subscripts cannot express.
  std::vector<std::vector<int>> views_;
};

}  // namespace ricci::ir
