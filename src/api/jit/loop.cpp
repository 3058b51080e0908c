#include "api/jit/loop.hpp"

#include <algorithm>
#include <utility>

#include "api/grad/recomputation.hpp"
#include "api/grad/trace.hpp"
#include "api/jit/deferral.hpp"
#include "api/jit/recorder.hpp"
#include "api/op_formula.hpp"
#include "core/check.hpp"

namespace ricci::capture {
namespace {

using runtime::Examples;
using tape::Cotangents;

struct Course {
  Examples steps;
  bool is_reversed = false;
  /// A backward pass adds to cotangents that are older than it.
  bool is_pure = true;
};

Tensors tie(const LoopBody& body, const Tensors& init, const Course& course);

/// The loop as one node of a tape, around those of its body.
class Knot {
 public:
  Knot(std::shared_ptr<tape::Tape> tape, const Tensors& init, const Tensors& carried)
      : tape_(std::move(tape)), first_node_(tape_->size()), first_variable_(tape_->new_variable()) {
    for (std::size_t n = 0; n < init.size(); ++n) {
      if (!is_inexact(init[n].dtype())) continue;
      Strand& strand = strands_.emplace_back(Strand{n, number_of(init[n]), tape_->new_variable()});
      tape::attach(carried[n], {tape_, strand.start});
    }
  }

  /// `last` has the type and the hidden axes of each carried tensor.
  void close(const Tensors& left, const Tensors& last, const Course& course) && {
    tape::Node node = {{}, {}, {}, {}, tape_->take_nodes(first_node_)};
    for (Strand& strand : strands_) {
      const Tensor& tensor = last[strand.position];
      strand.end = number_of(left[strand.position]);
      strand.zero = tape::zeros_as(tensor, {}).broadcast_to(tensor.shape());
      strand.examples = hidden::sharing(strand.zero, {&tensor, 1});
      if (strand.initial >= 0) node.inputs.push_back(strand.initial);
      node.outputs.push_back(tape_->new_variable());
    }
    if (node.inputs.empty() && !reads_older_variable(node.inside)) return;
    for (std::size_t n = 0; n < strands_.size(); ++n)
      tape::attach(last[strands_[n].position], {tape_, node.outputs[n]});
    node.pull_around = [strands = std::move(strands_), course](const Cotangents& given,
                                                               const tape::PullInside& inside) {
      return pull(strands, course, given, inside);
    };
    tape_->add(std::move(node));
  }

 private:
  /// One carried tensor, and its variables before the loop and at both ends of a step.
  struct Strand {
    std::size_t position = 0;
    int initial = -1;
    int start = -1;
    int end = -1;
    Tensor zero = {};
    std::vector<Examples> examples = {};
  };

  int number_of(const Tensor& tensor) const {
    return number_on(*tape_, tape::variables_of(tensor, "scan: a carried tensor"));
  }

  bool reads_older_variable(const std::vector<tape::Node>& nodes) const {
    return std::ranges::any_of(nodes, [&](const tape::Node& node) {
      return std::ranges::any_of(node.inputs,
                                 [&](int input) { return input >= 0 && input < first_variable_; });
    });
  }

  static Cotangents pull(const std::vector<Strand>& strands, const Course& course,
                         const Cotangents& given, const tape::PullInside& inside) {
    Tensors init;
    std::vector<int> starts;
    for (std::size_t n = 0; n < strands.size(); ++n) {
      init.push_back(hidden::spread(given[n].value_or(strands[n].zero), strands[n].examples));
      starts.push_back(strands[n].start);
    }
    const auto step_back = [&](const Tensors& carried, const Examples&) {
      std::vector<std::pair<int, Tensor>> seeds;
      for (std::size_t n = 0; n < strands.size(); ++n) {
        if (strands[n].end >= 0) seeds.emplace_back(strands[n].end, carried[n]);
      }
      Tensors left;
      for (const std::optional<Tensor>& found : inside(seeds, starts))
        left.push_back(found.value_or(strands[left.size()].zero));
      return left;
    };
    Deferral deferral;
    const Tensors first = tie(step_back, init, {course.steps, !course.is_reversed, false});
    deferral.run();
    Cotangents parts;
    for (std::size_t n = 0; n < strands.size(); ++n) {
      if (strands[n].initial >= 0) parts.emplace_back(first[n]);
    }
    return parts;
  }

  std::shared_ptr<tape::Tape> tape_;
  std::size_t first_node_;
  int first_variable_;
  std::vector<Strand> strands_;
};

Tensor for_each_step(const Tensor& state, const Examples& steps) {
  return hidden::hide(hidden::reveal(state, steps).copy(), steps);
}

/// Each step runs this for its own `t`, so the reducer meets one term.
void leave_for_next_step(const Tensor& state, const Tensor& left, const Examples& steps) {
  static constinit OpFormula pass_on("scan", "(max) state[...] = left[t, ...]");
  pass_on({{"state", state}, {"left", hidden::reveal(tape::detached(left), steps)}});
}

Tensors tie(const LoopBody& body, const Tensors& given, const Course& course) {
  Recorder& recorder = *Recorder::current();
  Tensors init;
  Tensors states;
  for (const Tensor& each : given)
    states.push_back(tape::detached(init.emplace_back(hidden::spread(each))).copy());
  const hidden::Scope scope(course.steps);
  std::vector<Knot> knots;
  Tensors left;
  recorder.open_loop(course.steps, course.is_reversed, course.is_pure);
  try {
    Tensors carried;
    for (const Tensor& state : states) carried.push_back(for_each_step(state, course.steps));
    for (const auto& tape : tape::Tape::of_this_thread()) knots.emplace_back(tape, init, carried);
    for (const Tensor& each : body(carried, course.steps)) left.push_back(hidden::spread(each));
    recorder.note_carried(carried);
    for (std::size_t n = 0; n < states.size(); ++n)
      leave_for_next_step(states[n], left[n], course.steps);
  } catch (...) {
    recorder.drop_loop();
    throw;
  }
  recorder.close_loop();
  for (Tensor& state : states) state = tape::detached(state);
  for (Knot& knot : knots) std::move(knot).close(left, states, course);
  return states;
}

}  // namespace

std::optional<Tensors> try_as_one_loop(const LoopBody& body, const Tensors& init,
                                       std::int64_t steps, bool is_reversed) {
  // Computing again goes call by call, and knows no loops.
  if (tape::Recomputation::current() != nullptr) return {};
  Deferral deferral;
  Recorder& recorder = *Recorder::current();
  const bool had_refused = recorder.has_refused;
  Tensors last;
  try {
    last = tie(body, init, {{++runtime::latest_level, steps}, is_reversed});
  } catch (const Error&) {
    recorder.has_refused = had_refused;
    return {};
  }
  deferral.run();
  return last;
}

}  // namespace ricci::capture
