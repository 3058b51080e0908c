// Formulas whose text depends on an op's ranks, types and options.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ops/subscripts.hpp"
#include "ricci/formula.hpp"
#include "ricci/grad.hpp"

namespace ricci {

using ops::access;
using ops::Subscripts;

/// It takes the arguments that its text names and ignores the rest, so one list serves all the
/// variants of an op. The last few hundred texts stay parsed.
class BuiltFormula {
 public:
  BuiltFormula(std::string_view op, const std::string& text,
               const std::vector<std::string>& outputs = {});

  Tensors run(std::span<const Argument> offered) const;
  Tensors run(std::initializer_list<Argument> offered) const { return run(std::span(offered)); }
  /// The first result.
  Tensor operator()(std::initializer_list<Argument> offered) const { return run(offered).front(); }

 private:
  struct Parsed;

  std::string_view op_;
  std::shared_ptr<const Parsed> parsed_;
};

/// For an argument that the text names only if it is there.
inline Tensor if_any(const std::optional<Tensor>& tensor) { return tensor.value_or(Tensor()); }

/// The type of sums and statistics of floats.
inline DType working_type(DType dtype) { return dtype == DType::F64 ? dtype : DType::F32; }

/// "f32(x[i])".
std::string cast(DType dtype, std::string_view value);

/// "i,j".
std::string listed(const Subscripts& subscripts);

/// One index for each axis.
Subscripts indices_for(int rank);

}  // namespace ricci
