#include "plan/fusion/parts.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/fusion/rules.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

/// More than so many reads of one tensor are terms of a sum, and not tensors side by side.
constexpr std::size_t kMostWindows = 3;

/// The elements that one access reaches, as a tensor with an axis for each index.
struct Window {
  Layout layout;
  std::vector<ir::Subscript> subscripts = {};
  std::vector<ir::Interval> box = {};

  void add_axis(std::int64_t size, std::int64_t stride, ir::Subscript subscript) {
    layout.shape.push_back(size);
    layout.strides.push_back(stride);
    layout.origin.push_back(0);
    subscripts.push_back(std::move(subscript));
  }
};

Window window_of(const Statement& statement, const ir::Access& access, const Layout& whole) {
  Window window = {{.shape = {}, .strides = {}, .origin = {}, .offset = whole.offset}};
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const ir::Subscript& subscript = access.subscripts[axis];
    const std::int64_t stride = whole.strides[axis];
    if (subscript.general || subscript.edge != ir::Edge::None ||
        overlaps(statement, subscript.affine)) {
      window.box.push_back({0, whole.shape[axis] - 1});
      window.add_axis(whole.shape[axis], stride, subscript);
      continue;
    }
    window.box.push_back(bounds_in(statement, subscript.affine));
    window.layout.offset += subscript.affine.constant * stride;
    std::vector<ir::Affine::Term> terms = subscript.affine.terms;
    std::ranges::stable_sort(terms, {}, [](auto term) { return -std::abs(term.coefficient); });
    for (const auto& [index, coefficient] : terms)
      window.add_axis(statement.indices[index].extent, coefficient * stride,
                      {ir::Affine::of(index)});
  }
  return window;
}

/// The same for several accesses, which go on sharing one tensor: the least box around them.
Window hull_of(std::span<const Window> windows, const ir::Access& access, const Layout& whole) {
  Window hull = {{.shape = {}, .strides = {}, .origin = {}, .offset = whole.offset}};
  for (int axis = 0; axis < whole.rank(); ++axis) {
    ir::Interval range = windows.front().box[axis];
    for (const Window& window : windows)
      range = {std::min(range.low, window.box[axis].low),
               std::max(range.high, window.box[axis].high)};
    ir::Subscript subscript = access.subscripts[axis];
    subscript.affine.constant -= range.low;
    hull.layout.offset += range.low * whole.strides[axis];
    hull.add_axis(range.high - range.low + 1, whole.strides[axis], std::move(subscript));
  }
  return hull;
}

/// Whether they reach some elements in two ways, whose loads a kernel could share.
bool clash(const Window& a, const Window& b) {
  return std::ranges::equal(a.box, b.box,
                            [](auto x, auto y) { return x.low <= y.high && y.low <= x.high; });
}

/// The parts that touch a buffer.
struct Spread {
  std::set<int> writers;
  int last_user = -1;
  bool has_views = false;
};

class Cutter {
 public:
  Cutter(const ir::Program& whole, const std::vector<Spread>& spreads,
         const std::vector<bool>& is_compared, int number)
      : whole_(whole), spreads_(spreads), is_compared_(is_compared), number_(number) {}

  ProgramPart run(const std::vector<int>& positions) && {
    for (const int position : positions) survey(whole_.statements[position]);
    for (const int position : positions) add(whole_.statements[position]);
    mark_aliases();
    part_.program.is_simple = whole_.is_simple;
    return std::move(part_);
  }

 private:
  bool owns(int tensor) const {
    const Spread& spread = spreads_[whole_.tensors[tensor].buffer];
    return whole_.tensors[tensor].argument < 0 && !spread.has_views &&
           spread.writers == std::set{number_};
  }

  /// Finds the tensors that must keep their axes.
  void survey(const Statement& statement) {
    const auto note = [&](const ir::Access& access) {
      if (owns(access.tensor) || kept_whole_.contains(access.tensor)) return;
      Window window = window_of(statement, access, whole_.tensors[access.tensor].layout);
      std::vector<Window>& others = windows_[access.tensor];
      if (!whole_.is_simple || statement.scatters() || goes_in_order(statement))
        kept_whole_.insert(access.tensor);
      const auto is_same = [&](const Window& other) {
        return other.layout == window.layout && other.box == window.box;
      };
      if (std::ranges::any_of(others, is_same)) return;
      if (window.layout.rank() > kMaxRank || others.size() == kMostWindows ||
          std::ranges::any_of(others, [&](const Window& other) { return clash(window, other); })) {
        kept_together_.insert(access.tensor);
      }
      others.push_back(std::move(window));
    };
    for (const ExprPtr& read : reads_of(statement)) note(read->access);
    note(statement.target);
  }

  int tensor_for(int original, const Layout& layout) {
    std::vector<ir::TensorInfo>& tensors = part_.program.tensors;
    for (std::size_t n = 0; n < tensors.size(); ++n) {
      if (originals_[n] == original && part_.places[n].offset == layout.offset &&
          tensors[n].layout.shape == layout.shape && tensors[n].layout.strides == layout.strides) {
        return static_cast<int>(n);
      }
    }
    const int number = static_cast<int>(tensors.size());
    const ir::TensorInfo& info = whole_.tensors[original];
    tensors.push_back({info.name, info.dtype, layout, number, owns(original) ? -1 : number});
    tensors.back().layout.offset = 0;
    tensors.back().is_rewritten = owns(original) && info.is_rewritten;
    tensors.back().is_steady = info.is_steady;
    originals_.push_back(original);
    part_.places.push_back({info.buffer, layout.offset});
    if (owns(original) && spreads_[original].last_user > number_) {
      part_.program.results.push_back(number);
      tensors.back().is_compared = is_compared_[original];
    }
    return number;
  }

  void add(const Statement& original) {
    Statement statement = rewrite_accesses(original, [&](const ir::Access& access) -> ir::Access {
      const Layout& layout = whole_.tensors[access.tensor].layout;
      if (owns(access.tensor) || kept_whole_.contains(access.tensor))
        return {tensor_for(access.tensor, layout), access.subscripts};
      Window window = kept_together_.contains(access.tensor)
                          ? hull_of(windows_.at(access.tensor), access, layout)
                          : window_of(original, access, layout);
      return {tensor_for(access.tensor, window.layout), std::move(window.subscripts)};
    });
    statement = rewrite(std::move(statement), [&](const ExprPtr&, const ExprPtr& node) {
      if (node->op != ir::Op::Scalar) return node;
      const int position = whole_.scalars[node->id];
      const auto id = std::ranges::find(part_.scalars, position) - part_.scalars.begin();
      if (id == std::ssize(part_.scalars)) {
        part_.scalars.push_back(position);
        part_.program.scalars.push_back(static_cast<int>(id));
      }
      return ir::scalar(static_cast<int>(id), node->type);
    });
    part_.program.statements.push_back(share_common(std::move(statement)));
  }

  void mark_aliases() {
    std::vector<ir::TensorInfo>& tensors = part_.program.tensors;
    const auto memory_at = [&](int n) { return memory_of(whole_.tensors[originals_[n]]); };
    for (const Statement& statement : part_.program.statements) {
      const int written = statement.target.tensor;
      for (int other = 0; other < std::ssize(tensors); ++other) {
        if (other == written || memory_at(other) != memory_at(written)) continue;
        if (tensors[written].alias_group < 0) tensors[written].alias_group = written;
        tensors[other].alias_group = tensors[written].alias_group;
        for (const int each : {written, other}) tensors[each].alias_view = each;
      }
    }
  }

  const ir::Program& whole_;
  const std::vector<Spread>& spreads_;
  const std::vector<bool>& is_compared_;
  int number_;
  std::map<int, std::vector<Window>> windows_;
  std::set<int> kept_whole_;
  std::set<int> kept_together_;
  /// By tensor of the part.
  std::vector<int> originals_;
  ProgramPart part_;
};

}  // namespace

std::vector<ProgramPart> cut_out(const ir::Program& program,
                                 const std::vector<std::vector<int>>& positions) {
  const int count = static_cast<int>(positions.size());
  std::vector<Spread> spreads(program.tensors.size());
  for (int number = 0; number < count; ++number) {
    const auto note_use = [&](int tensor) -> Spread& {
      Spread& spread = spreads[program.tensors[tensor].buffer];
      spread.last_user = number;
      spread.has_views = spread.has_views || program.tensors[tensor].buffer != tensor;
      return spread;
    };
    for (const int position : positions[number]) {
      const Statement& statement = program.statements[position];
      note_use(statement.target.tensor).writers.insert(number);
      for (const ExprPtr& read : reads_of(statement)) note_use(read->access.tensor);
    }
  }
  for (const int result : program.results) spreads[result].last_user = count;
  const std::vector<bool> is_compared = find_compared(program);
  std::vector<ProgramPart> parts;
  for (int number = 0; number < count; ++number)
    parts.push_back(Cutter(program, spreads, is_compared, number).run(positions[number]));
  return parts;
}

}  // namespace ricci::plan
