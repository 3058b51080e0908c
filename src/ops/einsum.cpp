// NumPy's einsum, rewritten as one formula:
//
//   "...ij,...jk" on shapes (5, 2, 3) and (1, 3, 4)
//   result[i0,i,k] := operand0[i0,i,j] * operand1[0,j,k]
#include <algorithm>
#include <map>
#include <string>

#include "api/op_formula.hpp"
#include "core/check.hpp"
#include "core/layout.hpp"
#include "ops/subscripts.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

using ops::Subscripts;

/// The labels of one operand, or of the output.
struct Term {
  Subscripts labels;
  /// How many labels come before the `...`, if there is one.
  std::optional<int> ellipsis;
};

struct Equation {
  std::vector<Term> inputs;
  std::optional<Term> output;
};

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

Term parse_term(std::string_view text) {
  Term term;
  while (!text.empty()) {
    if (text.starts_with("...")) {
      if (term.ellipsis) fail("a term may have only one ellipsis");
      term.ellipsis = static_cast<int>(term.labels.size());
      text.remove_prefix(3);
      continue;
    }
    if (is_letter(text.front())) {
      term.labels.emplace_back(1, text.front());
    } else if (text.front() != ' ') {
      fail("expected a letter from a to z or A to Z, or '...', at '{}'", text);
    }
    text.remove_prefix(1);
  }
  return term;
}

Equation parse_equation(std::string_view text) {
  Equation equation;
  if (const std::size_t arrow = text.find("->"); arrow != std::string_view::npos) {
    equation.output = parse_term(text.substr(arrow + 2));
    text = text.substr(0, arrow);
  }
  while (true) {
    const std::size_t comma = text.find(',');
    equation.inputs.push_back(parse_term(text.substr(0, comma)));
    if (comma == std::string_view::npos) return equation;
    text.remove_prefix(comma + 1);
  }
}

/// How many axes the term's ellipsis stands for.
int ellipsis_rank(const Term& term, const Tensor& operand, std::size_t position) {
  const auto left_over = operand.ndim() - std::ssize(term.labels);
  if (left_over < 0 || (left_over > 0 && !term.ellipsis)) {
    fail("operand {} has shape {}, but its term has {} label{}", position,
         format_dims(operand.shape()), term.labels.size(), term.labels.size() == 1 ? "" : "s");
  }
  return static_cast<int>(left_over);
}

/// The term with its ellipsis written out as the last `rank` of the `widest` indices.
Subscripts expand(const Term& term, int rank, int widest) {
  Subscripts subscripts = term.labels;
  for (int n = 0; n < rank; ++n) {
    subscripts.insert(subscripts.begin() + term.ellipsis.value_or(0) + n,
                      ops::index_name(widest - rank + n));
  }
  return subscripts;
}

std::map<std::string, int> count_labels(const Equation& equation) {
  std::map<std::string, int> uses;
  for (const Term& term : equation.inputs) {
    for (const std::string& label : term.labels) ++uses[label];
  }
  return uses;
}

/// The ellipsis, then the labels that occur once, in ASCII order.
Term implicit_output(const Equation& equation) {
  Term output{.labels = {}, .ellipsis = 0};
  for (const auto& [label, uses] : count_labels(equation)) {
    if (uses == 1) output.labels.push_back(label);
  }
  return output;
}

Subscripts output_subscripts(const Equation& equation, int widest) {
  if (!equation.output) return expand(implicit_output(equation), widest, widest);
  const Term& output = *equation.output;
  const std::map<std::string, int> uses = count_labels(equation);
  for (const std::string& label : output.labels) {
    if (!uses.contains(label)) fail("the output's label {} is in no operand", label);
    if (std::count(output.labels.begin(), output.labels.end(), label) > 1) {
      fail("the output has label {} more than once", label);
    }
  }
  if (widest > 0 && !output.ellipsis) fail("the output needs a '...' for the operands' '...'");
  return expand(output, widest, widest);
}

/// The size of each index, which an axis of size 1 leaves to the others.
class Sizes {
 public:
  void add(const Subscripts& subscripts, const Shape& shape, std::size_t operand) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::string& index = subscripts[axis];
      const auto first = std::find(subscripts.begin(), subscripts.end(), index);
      if (shape[first - subscripts.begin()] != shape[axis]) {
        fail("operand {} repeats label {} on axes of different sizes, in shape {}", operand, index,
             format_dims(shape));
      }
      if (shape[axis] == 1) continue;
      const Source& known = sources_.try_emplace(index, Source{shape[axis], operand}).first->second;
      if (known.size != shape[axis]) {
        fail("{} has size {} in operand {}, but size {} in operand {}",
             index.size() == 1 ? "label " + index : "an axis of '...'", known.size, known.operand,
             shape[axis], operand);
      }
    }
  }

  /// An axis of size 1 under a longer index is always read at position 0.
  Subscripts broadcast(Subscripts subscripts, const Shape& shape) const {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1 && sources_.contains(subscripts[axis])) subscripts[axis] = {'0'};
    }
    return subscripts;
  }

 private:
  struct Source {
    std::int64_t size = 0;
    std::size_t operand = 0;
  };

  std::map<std::string, Source> sources_;
};

std::string operand_name(std::size_t position) { return fmt::format("operand{}", position); }

std::string to_formula(const Equation& equation, const std::vector<Tensor>& operands) {
  if (equation.inputs.size() != operands.size()) {
    fail("the number of terms is {}, but the number of operands is {}", equation.inputs.size(),
         operands.size());
  }
  std::vector<int> ranks;
  for (std::size_t n = 0; n < operands.size(); ++n) {
    ranks.push_back(ellipsis_rank(equation.inputs[n], operands[n], n));
  }
  const int widest = *std::max_element(ranks.begin(), ranks.end());

  Sizes sizes;
  std::vector<Subscripts> reads;
  for (std::size_t n = 0; n < operands.size(); ++n) {
    reads.push_back(expand(equation.inputs[n], ranks[n], widest));
    sizes.add(reads.back(), operands[n].shape(), n);
  }
  std::string text = ops::access("result", output_subscripts(equation, widest));
  for (std::size_t n = 0; n < operands.size(); ++n) {
    text += n == 0 ? " := " : " * ";
    text += ops::access(operand_name(n), sizes.broadcast(reads[n], operands[n].shape()));
  }
  return text;
}

std::string translate(std::string_view subscripts, const std::vector<Tensor>& operands) {
  try {
    return to_formula(parse_equation(subscripts), operands);
  } catch (const Error& error) {
    std::string shapes;
    for (const Tensor& operand : operands) {
      shapes += (shapes.empty() ? " on shapes " : ", ") + format_dims(operand.shape());
    }
    fail("einsum: {}\n  in '{}'{}", error.what(), subscripts, shapes);
  }
}

}  // namespace

Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands) {
  const std::string text = translate(subscripts, operands);
  std::vector<std::string> names(operands.size());
  std::vector<Argument> arguments;
  for (std::size_t n = 0; n < operands.size(); ++n) {
    names[n] = operand_name(n);
    arguments.push_back({names[n], operands[n]});
  }
  return run_op("einsum", text, arguments);
}

}  // namespace ricci
