#include "api/formula/binding_lengths.hpp"

#include "api/formula/call.hpp"
#include "ir/rewrite/sizes.hpp"

namespace ricci {
namespace {

constexpr int kBindingsToLearn = 3;

}  // namespace

void BindingsByLength::Learnt::learn(const ir::Program& bound, std::int64_t at) {
  if (bindings > 0 && at == length) return;
  if (bindings > 0) {
    const auto line = runtime::Line::through(length, sizes_of(program), at, sizes_of(bound));
    has_failed = !line || form_of(bound) != form_of(program) || !is_uniform(bound, line->slopes) ||
                 (sizes && sizes->slopes != line->slopes);
    sizes = line;
  }
  // Three different lengths, since two lie on any line.
  bindings += bindings < 2 || at != first_length ? 1 : 0;
  if (bindings == 1) first_length = at;
  program = bound;
  length = at;
}

ir::Program BindingsByLength::get(const std::string& form, std::span<const Argument> arguments,
                                  const std::function<ir::Program()>& bind) const {
  Dims sizes;
  for (const Argument& argument : arguments) {
    const Tensor* tensor = tensor_in(argument);
    if (tensor == nullptr) continue;
    sizes.insert(sizes.end(), tensor->shape().begin(), tensor->shape().end());
    sizes.insert(sizes.end(), tensor->strides().begin(), tensor->strides().end());
  }
  const auto found =
      forms_.get(form, [] { return std::make_shared<runtime::Lines<Learnt>>(); })->meet(sizes);
  if (!found) return bind();
  const std::unique_lock lock(found->known->mutex, std::try_to_lock);
  Learnt& learnt = found->known->state;
  if (!lock || learnt.has_failed) return bind();
  if (learnt.bindings >= kBindingsToLearn && learnt.sizes)
    return with_sizes(learnt.program, learnt.sizes->at(found->length));
  ir::Program program = bind();
  learnt.learn(program, found->length);
  return program;
}

}  // namespace ricci
