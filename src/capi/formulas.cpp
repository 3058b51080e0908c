// Formulas, and the tapes that give their gradients.
#include <cstddef>
#include <set>
#include <string>

#include "capi/support.hpp"
#include "ricci/formula.hpp"

using namespace ricci;
using namespace ricci::capi;

struct ricci_formula {
  Formula value;
};

struct ricci_tape {
  Recording value;
};

namespace {

std::vector<Argument> arguments_from(const ricci_argument* arguments, std::int32_t count) {
  std::vector<Argument> all;
  for (const ricci_argument& argument : list_of(arguments, count, "arguments")) {
    required(argument.name, "the name of an argument");
    all.push_back({argument.name, operand_from(argument)});
  }
  return all;
}

}  // namespace

ricci_status ricci_formula_new(const char* text, const ricci_formula_options* options,
                               ricci_formula** formula) {
  return give(__func__, formula, [&] {
    const ricci_formula_options given =
        read_struct(options, "options", offsetof(ricci_formula_options, prefers_f64));
    FormulaOptions chosen = {.base = given.base,
                             .column_major = given.column_major != 0,
                             .prefers_f64 = given.prefers_f64 != 0};
    for (const char* name : list_of(given.outputs, given.output_count, "outputs")) {
      chosen.outputs.emplace_back(&required(name, "the name of an output"));
    }
    if (given.device != nullptr) chosen.device = given.device->value;
    return Formula(&required(text, "text"), std::move(chosen));
  });
}

int32_t ricci_formula_output_count(const ricci_formula* formula) {
  return formula != nullptr ? static_cast<int32_t>(formula->value.outputs().size()) : 0;
}

const char* ricci_formula_output_name(const ricci_formula* formula, int32_t position) {
  if (position < 0 || position >= ricci_formula_output_count(formula)) return nullptr;
  return formula->value.outputs()[position].c_str();
}

ricci_status ricci_formula_run(const ricci_formula* formula, const ricci_argument* arguments,
                               int32_t argument_count, ricci_tensor** results,
                               int32_t result_count) {
  return guarded(__func__, [&] {
    const Formula& value = required(formula, "formula").value;
    const std::span places = list_of(results, result_count, "results");
    if (results != nullptr && places.size() != value.outputs().size()) {
      refuse("the formula has {} outputs, but there are places for {}", value.outputs().size(),
             result_count);
    }
    const Tensors computed = value.run(arguments_from(arguments, argument_count));
    std::vector<Result> all;
    for (std::size_t n = 0; n < places.size(); ++n) {
      all.push_back({value.outputs()[n], &places[n], computed[n]});
    }
    deliver(std::move(all));
  });
}

ricci_status ricci_formula_explain(const ricci_formula* formula, const ricci_argument* arguments,
                                   int32_t argument_count, const char** text) {
  return guarded(__func__, [&] {
    thread_local std::string kept;
    kept = required(formula, "formula").value.explain(arguments_from(arguments, argument_count));
    required(text, "text") = kept.c_str();
  });
}

void ricci_formula_free(ricci_formula* formula) { delete formula; }

ricci_status ricci_tape_start(ricci_tensor* const* inputs, int32_t input_count, ricci_tape** tape) {
  const ricci_status status = give(__func__, tape, [&] {
    const Tensors primals = tensors_from(inputs, input_count, "inputs");
    if (std::set(inputs, inputs + input_count).size() != primals.size()) {
      refuse("a handle is among the inputs twice");
    }
    return Recording(primals);
  });
  for (int n = 0; status == RICCI_OK && n < input_count; ++n) {
    inputs[n]->value = (*tape)->value.inputs()[n];
  }
  return status;
}

ricci_status ricci_tape_stop(ricci_tape* tape, ricci_tensor* const* outputs, int32_t output_count) {
  return guarded(__func__, [&] {
    required(tape, "tape").value.stop(tensors_from(outputs, output_count, "outputs"));
  });
}

ricci_status ricci_tape_pull(const ricci_tape* tape, ricci_tensor* const* cotangents,
                             int32_t cotangent_count, ricci_tensor** gradients,
                             int32_t gradient_count) {
  return guarded(__func__, [&] {
    std::vector<std::optional<Tensor>> seeds;
    for (const ricci_tensor* each : list_of(cotangents, cotangent_count, "cotangents")) {
      seeds.push_back(optional_from(each));
    }
    const std::span places = list_of(gradients, gradient_count, "gradients");
    const Tensors computed = required(tape, "tape").value.pull(seeds);
    if (places.size() != computed.size()) {
      refuse("the tape has {} inputs, but there are places for {} gradients", computed.size(),
             gradient_count);
    }
    std::vector<Result> all;
    for (std::size_t n = 0; n < places.size(); ++n) {
      all.push_back({fmt::format("gradient {}", n), &places[n], computed[n]});
    }
    deliver(std::move(all));
  });
}

void ricci_tape_free(ricci_tape* tape) { delete tape; }
