// Python's side of DLPack: the capsules of before and after version 1.0, and the stream protocol.

#include <algorithm>
#include <string>
#include <type_traits>

#include "arrays.hpp"
#include "convert.hpp"
#include "gil.hpp"
#include "ricci/foreign.hpp"
#include "ricci/grad.hpp"

namespace ricci::python {
namespace {

constexpr int kCuda = 2;
constexpr int kMetal = 8;
constexpr int kCudaManaged = 13;
/// The stream by which a consumer asks for no ordering.
constexpr std::int64_t kUnordered = -1;

template <typename Managed>
constexpr bool kVersioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <typename Managed>
constexpr const char* kName = kVersioned<Managed> ? "dltensor_versioned" : "dltensor";
template <typename Managed>
constexpr const char* kUsedName = kVersioned<Managed> ? "used_dltensor_versioned" : "used_dltensor";

/// Whether the buffer protocol, if `producer` has it, denies writing. Old capsules cannot tell,
/// and JAX puts its immutable arrays in them.
bool denies_writing(nb::handle producer) {
  if (!PyObject_CheckBuffer(producer.ptr())) return false;
  if (const Tensor* tensor = tensor_in(producer)) return tensor->read_only();
  Py_buffer view;
  if (PyObject_GetBuffer(producer.ptr(), &view, PyBUF_STRIDED) != 0) {
    PyErr_Clear();
    return true;
  }
  PyBuffer_Release(&view);
  return false;
}

/// A capsule that is refused still belongs to its producer.
template <typename Managed>
Tensor consume(nb::handle capsule, nb::handle producer, const std::optional<Device>& device) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), kName<Managed>));
  Tensor tensor =
      from_dlpack(managed, {.device = device,
                            .read_only = !kVersioned<Managed> && denies_writing(producer),
                            .copy_misaligned = true,
                            .run_deleter = [](const auto& deleter) { release_with_gil(deleter); }});
  PyCapsule_SetName(capsule.ptr(), kUsedName<Managed>);
  return tensor;
}

std::optional<DlpackDevice> place_of(nb::handle producer) {
  const nb::object method = nb::getattr(producer, "__dlpack_device__", nb::none());
  if (method.is_none()) return std::nullopt;
  const nb::object place = method();
  return DlpackDevice{to_int(place[0]), to_int(place[1])};
}

/// A producer on CUDA makes the stream of `device` wait for its work.
nb::object ask_for_capsule(nb::handle producer, const std::optional<Device>& device) {
  const nb::object method = nb::getattr(producer, "__dlpack__", nb::none());
  if (method.is_none()) refuse_type("a DLPack capsule, or an array with __dlpack__", producer);
  nb::dict options;
  if (device && dlpack_device(*device).type == kCuda) {
    options["stream"] = reinterpret_cast<std::uintptr_t>(native_queue(*device).queue);
  }
  try {
    return method(nb::arg("max_version") = nb::make_tuple(1, 0), **options);
  } catch (const nb::python_error& error) {
    // Producers from before version 1.0 do not know the keyword.
    if (!error.matches(PyExc_TypeError)) throw;
    return method(**options);
  }
}

/// PyTorch exports only from its current CUDA device, and orders nothing on Apple's GPUs.
nb::object ask_with_care(nb::handle producer, const std::optional<Device>& device) {
  const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  const bool is_torch =
      torch && nb::isinstance(producer, nb::getattr(torch, "Tensor", nb::tuple()));
  const DlpackDevice place =
      is_torch ? place_of(producer).value_or(DlpackDevice{}) : DlpackDevice{};
  if (place.type == kMetal) torch.attr("mps").attr("synchronize")();
  if (place.type != kCuda) return ask_for_capsule(producer, device);
  const nb::object scope = torch.attr("cuda").attr("device")(place.id);
  const auto leave = [&] { scope.attr("__exit__")(nb::none(), nb::none(), nb::none()); };
  scope.attr("__enter__")();
  nb::object capsule;
  try {
    capsule = ask_for_capsule(producer, device);
  } catch (const nb::python_error&) {
    leave();
    throw;
  }
  leave();
  return capsule;
}

/// A tensor's own, or `wanted` if that is a queue of the array's GPU. Else the capsule decides.
std::optional<Device> device_for(nb::handle producer, const std::optional<Device>& wanted) {
  const std::optional<DlpackDevice> place = place_of(producer);
  if (!place) return std::nullopt;
  const int type = place->type == kCudaManaged ? kCuda : place->type;
  if (const Tensor* tensor = tensor_in(producer); tensor && !tensor->device().has_host_memory()) {
    return tensor->device();
  }
  if (wanted && !wanted->has_host_memory()) {
    const auto [wanted_type, wanted_id] = dlpack_device(*wanted);
    if (wanted_type == type && wanted_id == place->id) return wanted;
  }
  if (type != kCuda) return std::nullopt;
  return without_gil([&] { return Device("cuda:" + std::to_string(place->id)); });
}

template <typename Managed>
void drop_unused(PyObject* capsule) {
  if (!PyCapsule_IsValid(capsule, kName<Managed>)) return;
  drop_dlpack(static_cast<Managed*>(PyCapsule_GetPointer(capsule, kName<Managed>)));
}

template <typename Managed>
nb::object capsule_of(Managed* managed) {
  PyObject* capsule = PyCapsule_New(managed, kName<Managed>, drop_unused<Managed>);
  if (capsule != nullptr) return nb::steal(capsule);
  drop_dlpack(managed);
  throw nb::python_error();
}

bool runs_backwards(const Tensor& tensor) {
  return std::ranges::any_of(tensor.strides(), [](std::int64_t stride) { return stride < 0; });
}

/// PyTorch aborts the process on a negative stride, and the protocol does not name the consumer.
/// NumPy, which takes them, always passes `copy`. PyTorch does so only if its user has.
bool takes_negative_strides(nb::handle copy) {
  if (PyDict_GetItemString(PyImport_GetModuleDict(), "torch") == nullptr) return true;
  if (copy.is(nb::ellipsis())) return false;
  PyObject* globals = PyEval_GetGlobals();
  PyObject* caller = globals != nullptr ? PyDict_GetItemString(globals, "__name__") : nullptr;
  return caller == nullptr || !PyUnicode_Check(caller) || !to_text(caller).starts_with("torch.");
}

/// Makes the tensor ready for a consumer that works in `stream`.
Tensor hand_over(const Tensor& tensor, nb::handle stream) {
  const std::optional<std::int64_t> number =
      stream.is_none() ? std::nullopt : std::optional(to_int64(stream));
  if (number == kUnordered) return tensor;
  const Device device = tensor.device();
  if (dlpack_device(device).type == kCuda) {
    if (number.value_or(1) <= 0) throw ExportError("a CUDA stream is 1, 2, a handle or -1");
    return without_gil(
        [&] { return lend_to_stream(tensor, reinterpret_cast<void*>(number.value_or(1))); });
  }
  if (number) throw ExportError("a tensor on " + device.name() + " has no stream");
  if (!device.has_host_memory()) without_gil([&] { device.synchronize(); });
  return tensor;
}

}  // namespace

Tensor borrow_dlpack(nb::handle value, const std::optional<Device>& wanted) {
  std::optional<Device> device = wanted;
  nb::object capsule = nb::borrow(value);
  if (!PyCapsule_CheckExact(value.ptr())) {
    if (std::optional<Tensor> tensor = borrow_stand_in(value, wanted)) return *std::move(tensor);
    try {
      device = device_for(value, wanted);
      capsule = ask_with_care(value, device);
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      throw Error("the array does not share its memory: " + message_of(error));
    }
  }
  if (PyCapsule_IsValid(capsule.ptr(), kName<DLManagedTensorVersioned>)) {
    return consume<DLManagedTensorVersioned>(capsule, value, device);
  }
  if (PyCapsule_IsValid(capsule.ptr(), kName<DLManagedTensor>)) {
    return consume<DLManagedTensor>(capsule, value, device);
  }
  throw Error("this is no DLPack capsule, or it has been used already");
}

nb::object export_dlpack(const Tensor& tensor, nb::handle stream, nb::handle max_version,
                         nb::handle dl_device, nb::handle copy) {
  require_untraced(tensor, "DLPack");
  const bool moves = !dl_device.is_none() && !place_tuple(tensor).equal(dl_device);
  const bool is_decided = !copy.is_none() && !copy.is(nb::ellipsis());
  const bool may_copy = !is_decided || to_bool(copy);
  if (moves && !(may_copy && place_tuple(Tensor()).equal(dl_device))) {
    throw ExportError("the tensor is on " + tensor.device().name() +
                      ", not on the device asked for\n  move it with to(...)");
  }
  const bool straightens = runs_backwards(tensor) && !takes_negative_strides(copy);
  if (straightens && !may_copy) {
    throw ExportError("PyTorch has no negative strides\n  allow a copy, or use contiguous()");
  }
  const bool is_copy = moves || straightens || (is_decided && may_copy);
  const Tensor shared = hand_over(
      is_copy ? without_gil([&] { return moves ? tensor.to(Device()) : tensor.copy(); }) : tensor,
      stream);
  if (!max_version.is_none() && to_int64(max_version[0]) >= 1) {
    return capsule_of(to_dlpack_versioned(shared, is_copy));
  }
  try {
    return capsule_of(to_dlpack(shared));
  } catch (const Error& error) {
    throw ExportError(error.what());
  }
}

nb::tuple place_tuple(const Tensor& tensor) {
  const auto [type, id] = dlpack_device(tensor.device());
  return nb::make_tuple(type, id);
}

}  // namespace ricci::python
