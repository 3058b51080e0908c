// Batches, checkpoints, progress and ranks.

#include "train.hpp"

#include <nanobind/stl/optional.h>

#include "files.hpp"
#include "ricci/distributed.hpp"
#include "ricci/train.hpp"

namespace ricci::python {
namespace {

void bind_loop(nb::module_& module) {
  using train::Batches;
  nb::class_<Batches>(module, "Batches", through_init())
      .def(
          "__init__",
          [](Batches* self, const Tensors& data, Int64 size, const OptionalTensor& key,
             Flag drop_last, Int rank,
             Int ranks) { new (self) Batches(data, {size, key.value, drop_last, rank, ranks}); },
          "data"_a, "batch_size"_a, "key"_a, "drop_last"_a, "rank"_a, "ranks"_a)
      .def("size", &Batches::size)
      .def("__call__", [](const Batches& self, Int64 step) {
        return to_python(without_gil([&] { return self(step); }));
      });

  nb::class_<train::Progress>(module, "Progress", through_init(),
                              "Shows the count, the rate and the time left on standard error.")
      .def(nb::init<Int64, std::string, Int64>(), "total"_a, "unit"_a = "steps", "done"_a = 0)
      .def("is_due", &train::Progress::is_due, "done"_a, "Whether `show` would print.")
      .def("show", &train::Progress::show, "done"_a, "note"_a = "");

  module.def(
      "save_checkpoint",
      [](const Path& path, const nn::Module& model, const Optimizers& optimizers, Int64 step,
         const OptionalTensor& key) {
        train::save_checkpoint(path.value, model, optimizers.value, {step, key.value});
      },
      "path"_a, "model"_a, "optimizer"_a, "step"_a, "key"_a, ReleasesGil());
  module.def(
      "load_checkpoint",
      [](const Path& path, const nn::Module& model, const Optimizers& optimizers) {
        const auto [step, key] = without_gil(
            [&] { return train::load_checkpoint(path.value, model, optimizers.value); });
        return nb::make_tuple(step, key);
      },
      "path"_a, "model"_a, "optimizer"_a);
}

void bind_distributed(nb::module_& module) {
  module.def("rank", distributed::rank, ReleasesGil());
  module.def("size", distributed::size, ReleasesGil());
  module.def("barrier", distributed::barrier, ReleasesGil());
  module.def("replicate", distributed::replicate, ReleasesGil());
  module.def("average", [](const Tensors& tensors, Int64 bytes) {
    return to_python(without_gil([&] { return distributed::average(tensors, bytes); }));
  });
}

}  // namespace

void bind_training(nb::module_& own) {
  bind_modules(own);
  bind_layer_modules(own);
  bind_optim(own);
  bind_loop(own);
  bind_rbm(own);
  bind_distributed(own);
}

}  // namespace ricci::python
