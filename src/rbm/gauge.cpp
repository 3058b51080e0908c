// Changes of a machine's parameters, in place, that keep the distribution of its visible units.
#include "rbm/side.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"

namespace ricci::rbm {
namespace {

Tensor turned(const Tensor& w) { return w.permute({2, 3, 0, 1}); }

Tensor given_or(const Side& side, const std::optional<Tensor>& given, double value) {
  if (given) return given->reshape(side.shape);
  const Tensor w = side.machine.w();
  return full({}, value, w.dtype(), w.device()).broadcast_to(side.shape);
}

/// A site has exactly one class on, so what its weights lose becomes a field on the other layer.
void level(const Side& own) {
  if (!own.kind.has_classes()) return;
  const Tensor theta = own.layer.tensor("theta");
  theta.copy_from(theta - mean(theta, -1, true));
  const Side other = own.other();
  Arguments given = {
      {"w", own.w()}, {"offset", own.offset()}, {"scale", own.scale()}, {"far", other.scale()}};
  given.push_back({"centre", run("(mean) y[s,t,d] := w[s,c,t,d] / scale[s,c]", given)});
  other.shift_thetas(
      run("all[s] := offset[s,c]\ny[t,d] := centre[s,t,d] * (1 - all[s]) |> _ / far[t,d]", given));
  own.put_w(run("y[s,c,t,d] := w[s,c,t,d] - centre[s,t,d] * scale[s,c]", given));
}

/// `factors` must share no memory with the machine.
void divide_units(const Side& hidden, const Tensor& factors) {
  const Tensor each = factors.reshape(hidden.layer.shape());
  for (const Slot& slot : hidden.kind.parameters) {
    const Tensor value = hidden.layer.tensor(slot.name);
    if (slot.role != Role::Skew)
      value.copy_from(value * (slot.role == Role::Gamma ? abs2(each) : each));
  }
  if (hidden.own_offset) hidden.own_offset->copy_from(*hidden.own_offset / each);
  if (hidden.own_scale) return hidden.own_scale->copy_from(*hidden.own_scale / each);
  hidden.machine.w().copy_from(hidden.machine.w() * each);
}

}  // namespace

Side::Side(const RBM& machine, bool is_visible)
    : machine(machine),
      is_visible(is_visible),
      layer(is_visible ? machine.visible() : machine.hidden()),
      kind(kind_named(layer.kind())),
      shape(parameters_of(layer)[0].shape()) {
  require_fit(machine);
  const Standardization all = machine.standardization();
  own_offset = is_visible ? all.offset_v : all.offset_h;
  own_scale = is_visible ? all.scale_v : all.scale_h;
}

Tensor Side::offset() const { return given_or(*this, own_offset, 0); }

Tensor Side::scale() const { return given_or(*this, own_scale, 1); }

Tensor Side::w() const {
  if (!is_visible) return turned(other().w());
  const Shape far = other().shape;
  return machine.w().reshape({shape[0], shape[1], far[0], far[1]});
}

void Side::put_w(const Tensor& values) const {
  put(machine.w(), is_visible ? values : turned(values));
}

void Side::shift_thetas(const Tensor& amount) const {
  for (const Slot& slot : kind.parameters) {
    const Tensor value = layer.tensor(slot.name);
    if (slot.role == Role::Theta) value.copy_from(value + amount.reshape(value.shape()));
  }
}

void Side::move_to(const std::optional<Tensor>& offsets,
                   const std::optional<Tensor>& scales) const {
  if (offsets && own_offset) {
    const Side far = other();
    far.shift_thetas(
        run("step[s,c] := (next[s,c] - offset[s,c]) / scale[s,c]\n"
            "y[t,d] := step[s,c] * w[s,c,t,d] |> _ / far[t,d]",
            {{"next", offsets->reshape(shape)},
             {"offset", offset()},
             {"scale", scale()},
             {"w", w()},
             {"far", far.scale()}}));
    put(*own_offset, *offsets);
  }
  if (scales && own_scale) {
    put_w(run("y[s,c,t,d] := w[s,c,t,d] * (next[s,c] / scale[s,c])",
              {{"w", w()}, {"next", scales->reshape(shape)}, {"scale", scale()}}));
    put(*own_scale, *scales);
  }
}

void zerosum(const RBM& machine) {
  level({machine, true});
  level({machine, false});
}

bool rescale_hidden(const RBM& machine, const Tensor& factors) {
  constexpr std::string_view op = "rescale_hidden";
  const Side hidden(machine, false);
  require_one_for_each_unit(op, "factors", factors, hidden.layer);
  if (hidden.kind.is_discrete()) return false;
  const Tensor own = factors.astype(machine.w().dtype()).copy();
  if (first_failure("", "isfinite(x@) && x@ > 0", own.reshape({1, -1, 1})))
    refuse("{}: factors must be finite and above 0", op);
  divide_units(hidden, own);
  return true;
}

bool rescale_weights(const RBM& machine) {
  const Side hidden(machine, false);
  if (hidden.kind.is_discrete()) return false;
  divide_units(hidden, run("y[t,d] := abs2(w[s,c,t,d]) |> where(_ > 0, rsqrt(_), 1)",
                           {{"w", Pair(machine).w}}));
  return true;
}

void normalize_hidden(const RBM& machine) {
  const Side hidden(machine, false);
  if (!hidden.own_scale) {
    rescale_weights(machine);
  } else if (!hidden.kind.is_discrete()) {
    divide_units(hidden, abs(*hidden.own_scale));
  }
}

}  // namespace ricci::rbm
