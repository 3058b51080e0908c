// What ricci.linalg and ricci.fft are written around.

#include "ricci/linalg.hpp"

#include "define.hpp"
#include "ricci/fft.hpp"

namespace ricci::python {
namespace {

using namespace linalg;
using MaybeTensor = std::optional<Tensor>;
using Norm = std::optional<std::string_view>;

template <auto factorise, typename... Flags>
Tensors pair_of(const Tensor& a, Flags... flags) {
  const auto [first, second] = factorise(a, flags...);
  return {first, second};
}

template <auto factorise, typename... Flags>
Tensors triple_of(const Tensor& a, Flags... flags) {
  const auto [first, second, third] = factorise(a, flags...);
  return {first, second, third};
}

template <auto function>
Tensor with_cutoff(const Tensor& a, const MaybeTensor& rtol, const MaybeTensor& atol) {
  return function(a, {rtol, atol});
}

template <auto transform, typename Lengths, typename Along>
Tensor with_norm(const Tensor& x, const std::optional<Lengths>& lengths, const Along& along,
                 Norm norm) {
  return transform(x, lengths, along, norm.value_or("backward"));
}

template <auto frequencies>
Tensor on_device(std::int64_t n, double d, std::optional<DType> dtype,
                 const std::optional<Device>& device) {
  return frequencies(n, d, dtype.value_or(DType::F32), device.value_or(Device()));
}

void bind_transforms_of_signals(nb::module_& native) {
  const auto norm = ("norm"_a = "backward");
#define RICCI_BIND(name)                                                                     \
  define(native, #name, with_norm<fft::name, std::int64_t, int>, "x"_a, "n"_a = nb::none(),  \
         "axis"_a = -1, norm, "NumPy's `" #name "`.");                                       \
  define(native, #name "n", with_norm<fft::name##n, Shape, Axes>, "x"_a, "s"_a = nb::none(), \
         "axes"_a = nb::none(), norm, "`" #name "` along several axes.");
  RICCI_TRANSFORMS(RICCI_BIND)
#undef RICCI_BIND
  const auto frequencies = [&](const char* name, auto* function, const char* doc) {
    define(native, name, function, "n"_a, "d"_a = 1.0, nb::kw_only(), "dtype"_a = nb::none(),
           "device"_a = nb::none(), doc);
  };
  frequencies("fftfreq", on_device<fft::fftfreq>, "The frequency at each position of `fft`.");
  frequencies("rfftfreq", on_device<fft::rfftfreq>, "The frequency at each position of `rfft`.");
  define(native, "fftshift", fft::fftshift, "x"_a, "axes"_a = nb::none(),
         "Moves the frequency 0 to the middle.");
  define(native, "ifftshift", fft::ifftshift, "x"_a, "axes"_a = nb::none(), "Undoes `fftshift`.");
}

}  // namespace

void bind_linalg(nb::module_& module, nb::module_& native) {
  const auto last = ("axis"_a = -1);
  define(module, "outer", outer, "a"_a, "b"_a, "Each element of `a` times each of `b`.");
  define(module, "kron", kron, "a"_a, "b"_a, "The Kronecker product.");
  define(native, "cdist", cdist, "a"_a, "b"_a, "p"_a);
  define(native, "tensordot", tensordot, "a"_a, "b"_a, "axes_of_a"_a, "axes_of_b"_a);
  define(native, "vecdot", vecdot, "a"_a, "b"_a, last, "The sum of `conj(a) * b` along an axis.");
  define(native, "cross", cross, "a"_a, "b"_a, last, "The cross product of vectors of three.");
  define(native, "vector_norm", vector_norm, "x"_a, "ord"_a = 2, "axis"_a = nb::none(),
         "keepdims"_a = false, "The norm along some axes, by default all.");
  define(
      native, "matrix_norm",
      +[](const Tensor& x, Norm name, double order, bool keepdims) {
        return matrix_norm(x, name ? MatrixNorm(std::string(*name)) : order, keepdims);
      },
      "x"_a, "name"_a, "ord"_a, "keepdims"_a);
  define(native, "lu", triple_of<lu>, "a"_a);
  define(native, "qr", pair_of<qr, bool>, "a"_a, "complete"_a);
  define(native, "eigh", pair_of<eigh, bool>, "a"_a, "upper"_a);
  define(native, "eigvalsh", eigvalsh, "a"_a, "upper"_a);
  define(native, "svd", triple_of<svd, bool>, "a"_a, "full_matrices"_a);
  define(native, "slogdet", pair_of<slogdet>, "a"_a);
  define(native, "pinv", with_cutoff<pinv>, "a"_a, "rtol"_a, "atol"_a);
  define(native, "matrix_rank", with_cutoff<matrix_rank>, "a"_a, "rtol"_a, "atol"_a);
  define(
      native, "lstsq",
      +[](const Tensor& a, const Tensor& b, const MaybeTensor& rtol) {
        const auto [x, residuals, rank, values] = lstsq(a, b, {rtol});
        return Tensors{x, residuals, rank, values};
      },
      "a"_a, "b"_a, "rtol"_a);
  define(native, "solve", solve, "a"_a, "b"_a);
  define(native, "solve_triangular", solve_triangular, "a"_a, "b"_a, "upper"_a, "unitriangular"_a);
  define(native, "cholesky", cholesky, "a"_a, "upper"_a = false,
         "The triangular factor of a positive definite matrix.");
  define(native, "svdvals", svdvals, "a"_a, "The singular values, from the greatest.");
  define(native, "inv", inv, "a"_a, "The inverse. A singular matrix is refused.");
  define(native, "det", det, "a"_a, "The determinant.");
  define(native, "matrix_power", matrix_power, "a"_a, "n"_a,
         "A negative power is one of the inverse.");
  bind_transforms_of_signals(native);
}

}  // namespace ricci::python
