#include "hosts/step.hpp"

#include <pthread.h>

#include <iterator>
#include <map>
#include <mutex>
#include <sstream>

#include "ricci/error.hpp"
#include "ricci/grad.hpp"
#include "ricci/io.hpp"

namespace ricci::python {
namespace {

using Operands = std::span<const Operand>;

Tensors picked(const Tensors& all, const std::vector<int>& places) {
  Tensors some;
  for (const int place : places) some.push_back(all.at(place));
  return some;
}

/// As one program, where `programs` finds that worth while.
template <typename Body>
Tensors run_as_one(const Programs& programs, Operands inputs, const Body& body) {
  const auto traced = [&](const Tensors& given) {
    const Tensors results = body(std::vector<Operand>(given.begin(), given.end()));
    return Programs::Values{{results.begin(), results.end()}};
  };
  Tensors results;
  if (const auto values = programs.call(traced, inputs)) {
    for (const Operand& each : values->operands) results.push_back(std::get<Tensor>(each));
  } else {
    call_untraced([&] { results = body(inputs); });
  }
  return results;
}

}  // namespace

std::shared_ptr<const Step> Step::of(std::string_view recipe) {
  constexpr std::size_t kMostKept = 1024;
  using Steps = std::map<std::string, std::shared_ptr<const Step>, std::less<>>;
  // Never destroyed, since a host's threads may outlive the statics.
  static auto& known = *new Steps;
  static auto& mutex = *new std::mutex;
  // A forked child must find it free.
  [[maybe_unused]] static const int registered =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  std::unique_lock lock(mutex);
  if (const auto found = known.find(recipe); found != known.end()) return found->second;
  // The library takes locks of its own, which `fork` may want first.
  lock.unlock();
  auto step = std::make_shared<const Step>(recipe);
  Steps dropped;
  lock.lock();
  if (known.size() == kMostKept) dropped.swap(known);
  step = known.emplace(recipe, step).first->second;
  lock.unlock();
  return step;
}

Step::Step(std::string_view recipe) {
  const std::size_t end = recipe.find("\n\n");
  std::istringstream lines(std::string(recipe.substr(0, end)));
  FormulaOptions options;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream stream(line);
    std::string kind;
    stream >> kind;
    const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
    if (kind == "base") {
      options.base = std::stoi(words.at(0));
    } else if (kind == "number") {
      numbers_.emplace_back(words.at(0), io::parse_number(words.at(1)));
    } else if (kind == "outputs" || kind == "floats" || kind == "tensors") {
      (kind == "outputs" ? options.outputs : kind == "floats" ? floats_ : tensors_) = words;
    } else if (kind == "vjp" || kind == "jvp" || kind == "vmap") {
      Transform& transform = transforms_.emplace_back(Transform{kind});
      std::vector<int>* places = &transform.inputs;
      for (const std::string& word : words) {
        word == ":" ? void(places = &transform.outputs) : places->push_back(std::stoi(word));
      }
    } else {
      throw Error("this formula was exported by a later release of Ricci: it has `" + kind + "`");
    }
  }
  formula_.emplace(recipe.substr(end + 2), options);
  for (const std::string& name : tensors_) {
    if (!formula_->writes(name)) continue;
    throw Error("the formula writes into " + name + ", but here it writes into no argument\n" +
                "  start a new tensor from it, as in z[i] := y[i]; z[i] += x[i]");
  }
}

Tensors Step::evaluate(std::size_t depth, Operands floats, const Tensors& tensors) const {
  if (depth == 0) {
    std::vector<Argument> arguments;
    arguments.reserve(numbers_.size() + floats.size() + tensors.size());
    for (const auto& [name, number] : numbers_)
      arguments.push_back({name, std::visit([](auto value) { return Operand(value); }, number)});
    for (std::size_t n = 0; n < floats.size(); ++n) arguments.push_back({floats_[n], floats[n]});
    for (std::size_t n = 0; n < tensors.size(); ++n)
      arguments.push_back({tensors_.at(n), tensors[n]});
    return formula_->run(arguments);
  }
  const Transform& transform = transforms_[depth - 1];
  const auto inner = [&](const Tensors& given) { return evaluate(depth - 1, floats, given); };
  if (transform.kind == "vmap") {
    MappedAxes axes;
    for (const int axis : transform.inputs)
      axes.push_back(axis < 0 ? std::nullopt : std::optional(axis));
    return vmap(inner, axes)(tensors);
  }
  const bool pulls = transform.kind == "vjp";
  const auto first_seed = tensors.end() - std::ssize(pulls ? transform.outputs : transform.inputs);
  const Tensors seeds(first_seed, tensors.end());
  const auto restricted = [&](const Tensors& varied) {
    Tensors all(tensors.begin(), first_seed);
    for (std::size_t n = 0; n < varied.size(); ++n) all.at(transform.inputs[n]) = varied[n];
    return picked(inner(all), transform.outputs);
  };
  const Tensors primals = picked(tensors, transform.inputs);
  return pulls ? vjp(restricted, primals, Keeping::Loans).pullback(seeds)
               : jvp(restricted, primals, seeds).tangents;
}

Tensors Step::evaluate(Operands inputs) const {
  Tensors tensors;
  for (const Operand& each : inputs.subspan(floats_.size()))
    tensors.push_back(std::get<Tensor>(each));
  return evaluate(transforms_.size(), inputs.first(floats_.size()), tensors);
}

Tensors Step::run(Operands inputs) const {
  if (transforms_.empty()) return evaluate(inputs);
  return run_as_one(returning_, inputs, [&](Operands given) {
    Tensors results = evaluate(given);
    // A derivative may be a view of an input, or of another.
    for (Tensor& result : results) result = result.copy();
    return results;
  });
}

void Step::run_into(Operands operands, std::size_t count) const {
  run_as_one(writing_, operands, [&](Operands given) {
    const Tensors results = evaluate(given.first(given.size() - count));
    for (std::size_t n = 0; n < count; ++n)
      std::get<Tensor>(given.last(count)[n]).copy_from(results.at(n));
    return Tensors();
  });
}

std::vector<std::pair<DType, Shape>> Step::result_types(Operands inputs) const {
  struct Known {};
  std::vector<std::pair<DType, Shape>> types;
  const auto body = [&](const Tensors& given) -> Programs::Values {
    for (const Tensor& each : evaluate(std::vector<Operand>(given.begin(), given.end())))
      types.emplace_back(each.dtype(), each.shape());
    throw Known();
  };
  try {
    returning_.explain(body, inputs, false);
  } catch (const Known&) {  // NOLINT(bugprone-empty-catch): the trace ends before any planning.
  }
  return types;
}

}  // namespace ricci::python
