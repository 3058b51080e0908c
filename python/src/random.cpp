// The module `ricci.random`.

#include "ricci/random.hpp"

#include <utility>
#include <vector>

#include "binding.hpp"

namespace ricci::python {
namespace {

template <DType kDefault>
DType dtype_or(nb::handle value) {
  return value.is_none() ? kDefault : to_dtype(value);
}

/// A number is refused, since it is more likely a seed or a shape than a key.
Tensor to_key(nb::handle value) {
  if (try_number(value) || is_sequence(value) || value.is_none())
    refuse_type("a key, such as random.key(0)", value);
  return to_tensor(value);
}

/// Half of all 64-bit hashes are beyond i64. They keep their bits.
std::int64_t to_seed(nb::handle value) {
  const nb::object integer = nb::steal(PyNumber_Index(value.ptr()));
  const std::uint64_t bits = integer ? PyLong_AsUnsignedLongLong(integer.ptr()) : 0;
  if (PyErr_Occurred() == nullptr) return static_cast<std::int64_t>(bits);
  PyErr_Clear();
  return to_int64(value);
}

/// As in JAX, an integer tensor without axes is a count.
Operand as_population(const Operand& given) {
  const Tensor* tensor = std::get_if<Tensor>(&given);
  const bool is_count = tensor != nullptr && tensor->ndim() == 0 && is_integer(tensor->dtype());
  return is_count ? Operand(tensor->item<std::int64_t>()) : given;
}

using Key = Parameter<Tensor, to_key>;
template <DType kDefault>
using DTypeOr = Parameter<DType, dtype_or<kDefault>>;
using MaybeDevice = Optional<Device, to_device>;
using MaybeShape = Optional<Shape, to_shape>;

/// Lists go to the device of the result.
std::vector<Operand> to_parameters(const Tensor& key, const MaybeDevice& device,
                                   const std::vector<nb::handle>& values,
                                   DType dtype = DType::F32) {
  std::vector<Operand> parameters(values.size());
  convert_together(values, [&](std::size_t n, ListOptions options) {
    if (!options.device) options.device = device.value.value_or(key.device());
    if (dtype == DType::F64) options.default_float = dtype;
    parameters[n] = to_operand(values[n], options);
    return std::get_if<Tensor>(&parameters[n]);
  });
  return parameters;
}

Tensor fold_in(const Key& key, nb::handle data) {
  const Operand given = PyLong_Check(data.ptr()) && !PyBool_Check(data.ptr())
                            ? Operand(to_seed(data))
                            : to_parameters(key, {}, {data})[0];
  return without_gil([&] { return random::fold_in(key, given); });
}

Tensor uniform(const Key& key, const Shape& shape, DTypeOr<DType::F32> dtype, nb::handle minval,
               nb::handle maxval, const MaybeDevice& device) {
  const std::vector<Operand> given = to_parameters(key, device, {minval, maxval}, dtype);
  return without_gil(
      [&] { return random::uniform(key, shape, dtype, given[0], given[1], device.value); });
}

Tensor truncated_normal(const Key& key, nb::handle lower, nb::handle upper, const MaybeShape& shape,
                        DTypeOr<DType::F32> dtype, const MaybeDevice& device) {
  const std::vector<Operand> given = to_parameters(key, device, {lower, upper}, dtype);
  return without_gil([&] {
    return random::truncated_normal(key, given[0], given[1], shape.value, dtype, device.value);
  });
}

Tensor bernoulli(const Key& key, nb::handle p, const MaybeShape& shape, const MaybeDevice& device) {
  const std::vector<Operand> given = to_parameters(key, device, {p});
  return without_gil([&] { return random::bernoulli(key, given[0], shape.value, device.value); });
}

Tensor randint(const Key& key, const Shape& shape, nb::handle minval, nb::handle maxval,
               DTypeOr<DType::I64> dtype, const MaybeDevice& device) {
  const std::vector<Operand> given = to_parameters(key, device, {minval, maxval});
  return without_gil(
      [&] { return random::randint(key, shape, given[0], given[1], dtype, device.value); });
}

Tensor categorical(const Key& key, nb::handle logits, Int axis, const MaybeShape& shape,
                   Flag replace, const MaybeDevice& device) {
  const Tensor given = to_tensor(logits, {.device = device.value.value_or(key.value.device())});
  return without_gil(
      [&] { return random::categorical(key, given, axis, shape.value, replace, device.value); });
}

Tensor permutation(const Key& key, nb::handle x, Int axis, Flag independent,
                   const MaybeDevice& device) {
  const std::vector<Operand> given = to_parameters(key, device, {x});
  return without_gil([&] {
    return random::permutation(key, as_population(given[0]), axis, independent, device.value);
  });
}

Tensor choice(const Key& key, nb::handle a, const Shape& shape, Flag replace, nb::handle p,
              Int axis, const MaybeDevice& device) {
  if (try_number(p)) refuse_type("a vector of weights", p);
  const std::vector<Operand> given =
      p.is_none() ? to_parameters(key, device, {a}) : to_parameters(key, device, {a, p});
  const std::optional<Tensor> weights =
      p.is_none() ? std::nullopt : std::optional(std::get<Tensor>(given[1]));
  return without_gil([&] {
    return random::choice(key, as_population(given[0]), shape, replace, weights, axis,
                          device.value);
  });
}

/// Defines a function whose parameters are `key`, then `middle`, then the keyword `device`.
template <typename Function, typename... Middle>
void define(nb::module_& module, const char* name, Function function, const char* doc,
            const Middle&... middle) {
  module.def(name, function, "key"_a, middle..., nb::kw_only(), "device"_a = nb::none(), doc);
}

template <DType kDefault>
void define_plain(nb::module_& module, const char* name,
                  Tensor (*draw)(const Tensor&, const Shape&, DType, const std::optional<Device>&),
                  const char* doc) {
  const auto function = [draw](const Key& key, const Shape& shape, DTypeOr<kDefault> dtype,
                               const MaybeDevice& device) {
    return without_gil([&] { return draw(key, shape, dtype, device.value); });
  };
  define(module, name, function, doc, "shape"_a = nb::tuple(), "dtype"_a = nb::none());
}

void bind_keys(nb::module_& module) {
  module.def(
      "key",
      [](nb::handle seed, const MaybeDevice& device) {
        const std::optional<Tensor> traced = traced_number_in(seed);
        if (traced && !is_float(traced->dtype())) return to_tensor(seed, {.device = device.value});
        return without_gil([&, value = to_seed(seed)] {
          return random::key(value, device.value.value_or(Device()));
        });
      },
      "seed"_a, nb::kw_only(), "device"_a = nb::none(),
      "The key of a seed: an i64 tensor of shape ().\n\nOne on `cpu` goes with tensors of any "
      "device.");
  module.def(
      "split", [](const Key& key, const Shape& num) { return random::split(key, num); }, "key"_a,
      "num"_a = 2, ReleasesGil(), "A batch of independent keys; `num` is a count or a shape.");
  module.def("fold_in", fold_in, "key"_a, "data"_a, "An independent key for each integer `data`.");
}

}  // namespace

void bind_random(nb::module_& module) {
  nb::module_ own = module.def_submodule("_random");
  bind_keys(own);
  define_plain<DType::U32>(own, "bits", random::bits,
                           "Every value of an integer type, equally often.");
  define_plain<DType::F32>(own, "normal", random::normal, "Standard normal values.");
  define_plain<DType::F32>(own, "exponential", random::exponential,
                           "Exponential values of mean 1.");
  define_plain<DType::F32>(own, "gumbel", random::gumbel, "Standard Gumbel values.");
  define(own, "uniform", uniform, "Values from `minval`, and always below `maxval`.",
         "shape"_a = nb::tuple(), "dtype"_a = nb::none(), "minval"_a = 0.0, "maxval"_a = 1.0);
  define(own, "truncated_normal", truncated_normal,
         "Standard normal values strictly between the bounds.", "lower"_a, "upper"_a,
         "shape"_a = nb::none(), "dtype"_a = nb::none());
  define(own, "bernoulli", bernoulli, "True with probability `p`.", "p"_a = 0.5,
         "shape"_a = nb::none());
  define(own, "randint", randint, "Integers from `minval`, and below `maxval`.", "shape"_a,
         "minval"_a, "maxval"_a, "dtype"_a = nb::none());
  define(own, "categorical", categorical,
         "Positions along `axis`, with the probabilities softmax(logits).", "logits"_a,
         "axis"_a = -1, "shape"_a = nb::none(), "replace"_a = true);
  define(own, "permutation", permutation,
         "`x` shuffled along `axis`; an integer stands for arange(x).", "x"_a, "axis"_a = 0,
         "independent"_a = false);
  define(own, "choice", choice, "Slices of `a` along `axis`, chosen with the weights `p`.", "a"_a,
         "shape"_a = nb::tuple(), "replace"_a = true, "p"_a = nb::none(), "axis"_a = 0);
}

}  // namespace ricci::python
