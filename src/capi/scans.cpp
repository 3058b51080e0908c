// Scans and sorts.
#include "ricci/scans.hpp"

#include "capi/support.hpp"

using namespace ricci;
using namespace ricci::capi;

ricci_status ricci_cumsum(const ricci_tensor* x, int32_t axis, ricci_tensor** y) {
  return produce(__func__, y, [&] { return cumsum(tensor_from(x, "x"), axis); });
}

ricci_status ricci_cumprod(const ricci_tensor* x, int32_t axis, ricci_tensor** y) {
  return produce(__func__, y, [&] { return cumprod(tensor_from(x, "x"), axis); });
}

ricci_status ricci_sort(const ricci_tensor* x, int32_t axis, int32_t descending,
                        ricci_tensor** values, ricci_tensor** indices) {
  return guarded(__func__, [&] {
    if (indices == nullptr)
      return deliver({{"values", values, sort_values(tensor_from(x, "x"), axis, descending != 0)}});
    const Sorted sorted = sort(tensor_from(x, "x"), axis, descending != 0);
    deliver({{"values", values, sorted.values}, {"indices", indices, sorted.indices}});
  });
}
