#include "fft/tables.hpp"

#include <fmt/ranges.h>

#include "api/grad/recomputation.hpp"
#include "api/jit/recorder.hpp"
#include "core/lazy.hpp"
#include "ops/built_formula.hpp"
#include "ricci/ops.hpp"
#include "runtime/execute/bounded_cache.hpp"

namespace ricci::fft {

Tensor table(std::string_view name, const Shape& sizes, const Tensor& like,
             const std::function<Tensor()>& make) {
  constexpr std::size_t kKeptTables = 32;
  using Cache = runtime::BoundedCache<Tensor>;
  static constinit Lazy<Cache> cache;
  const DType precision = real_type(like.dtype());
  const std::string key =
      fmt::format("{}{}{}{}", name, sizes, to_string(precision), like.device().name());
  return *cache.get([] { return Cache(kKeptTables); }).get(key, [&] {
    const capture::Recorder::Pause outside_jit;
    const tape::Recomputation::Pause outside_checkpoints;
    const Tensor exact = make();
    const DType dtype = is_complex(exact.dtype()) ? complex_type(precision) : precision;
    return std::make_shared<Tensor>(exact.astype(dtype).to(like.device()));
  });
}

Tensor roots(std::int64_t rows, std::int64_t columns, std::int64_t length) {
  return BuiltFormula("fft", "w[k,j] = exp(-2pi * im * (f64(j * k) / length))")(
      {{"w", empty({rows, columns}, DType::C128, Device())}, {"length", length}});
}

}  // namespace ricci::fft
