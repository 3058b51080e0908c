// Whole functions.
#include <memory>

#include "capi/support.hpp"
#include "ricci/transforms.hpp"

using namespace ricci;
using namespace ricci::capi;

struct ricci_jit {
  Programs value;
};

namespace {

Programs::Values run_body(ricci_jit_body body, void* user_data, std::span<const Operand> inputs) {
  std::vector<ricci_tensor> stand_ins;
  stand_ins.reserve(inputs.size());
  std::vector<ricci_tensor*> handles;
  for (const Operand& input : inputs) {
    const auto* tensor = std::get_if<Tensor>(&input);
    handles.push_back(tensor != nullptr ? &stand_ins.emplace_back(ricci_tensor{*tensor}) : nullptr);
  }
  ricci_tensor* const* first = nullptr;
  std::int32_t count = 0;
  const ricci_status status = body(user_data, handles.data(), &first, &count);
  if (status != RICCI_OK) refuse("the body failed with status {}", status);
  const Tensors outputs = tensors_from(first, count, "outputs");
  return {{outputs.begin(), outputs.end()}};
}

Tensor as_tensor(const Operand& operand) {
  return std::visit(
      []<typename T>(const T& value) {
        if constexpr (std::is_same_v<T, Tensor>) {
          return value;
        } else {
          return from_vector<T>({value}, {});
        }
      },
      operand);
}

}  // namespace

ricci_status ricci_jit_new(ricci_jit** jit) {
  return give(__func__, jit, [] { return Programs(); });
}

ricci_status ricci_jit_call(const ricci_jit* jit, ricci_jit_body body, void* user_data,
                            const ricci_argument* inputs, int32_t input_count,
                            ricci_tensor* const** results, int32_t* result_count) {
  return guarded(__func__, [&] {
    if (body == nullptr) refuse("body is null");
    required(results, "results");
    required(result_count, "result_count");
    std::vector<Operand> operands;
    for (const ricci_argument& input : list_of(inputs, input_count, "inputs"))
      operands.push_back(operand_from(input));
    const auto traced = [&](const Tensors& stand_ins) {
      return run_body(body, user_data, std::vector<Operand>(stand_ins.begin(), stand_ins.end()));
    };
    std::optional<Programs::Values> values = required(jit, "jit").value.call(traced, operands);
    if (!values) call_untraced([&] { values = run_body(body, user_data, operands); });
    std::vector<std::unique_ptr<ricci_tensor>> made;
    for (const Operand& output : values->operands)
      made.push_back(std::make_unique<ricci_tensor>(ricci_tensor{as_tensor(output)}));
    thread_local std::vector<ricci_tensor*> kept;
    kept.resize(made.size());
    std::ranges::transform(made, kept.begin(), [](auto& handle) { return handle.release(); });
    *results = kept.data();
    *result_count = static_cast<std::int32_t>(kept.size());
  });
}

void ricci_jit_free(ricci_jit* jit) { delete jit; }
