// `ricci rbm train`, `sample` and `evaluate`.
#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <ricci/ricci.hpp>

#include "machines/request.hpp"
#include "machines/sheet.hpp"

namespace ricci::cli {
namespace {

using rbm::RBM;

/// The samples of a file, as states of a layer of that kind.
Tensor read_data(const RbmRequest& request, const std::string& kind, const Device& device) {
  Tensor data = io::load(request.data);
  if (data.ndim() < 2 || data.size() == 0)
    throw Error(request.data + " needs a first axis of samples, and then their own");
  if (request.scale) data = data * *request.scale;
  if (request.threshold && any(isnan(data)).item<bool>())
    throw Error(request.data + " holds nan, which is on neither side of a threshold");
  if (request.threshold) data = data >= *request.threshold;
  if (request.threshold && kind == "spin")
    data = where(data, std::int64_t{1}, std::int64_t{-1}).astype(DType::I8);
  if (request.classes) data = nn::functional::one_hot(data, *request.classes).astype(DType::Bool);
  return (data.dtype() == DType::F64 ? data.astype(DType::F32) : data).to(device);
}

/// Adds the options that would bring data into a layer's domain to a refusal of them.
void check_domain(const RbmRequest& request, const rbm::Layer& layer, const Tensor& data) {
  try {
    layer.energy(data);
  } catch (const Error& error) {
    std::string message = error.what();
    message.replace(0, message.find(" x") + 2, request.data);
    throw Error(message + "\n  --threshold, --classes and --scale prepare data");
  }
}

bool is_png(const std::string& path) { return io::format_for(path) == io::Format::Png; }

/// Before any work is done.
void check_output(const RbmRequest& request, const std::string& path, const rbm::Layer& layer) {
  namespace fs = std::filesystem;
  if (path.empty()) return;
  if (!fs::is_directory(fs::absolute(path).parent_path()))
    throw Error("cannot write " + path + ": its folder does not exist");
  for (const std::string& input : {request.model, request.data}) {
    if (!input.empty() &&
        fs::weakly_canonical(fs::absolute(input)) == fs::weakly_canonical(fs::absolute(path)))
      throw Error("cannot write " + path + ": that would replace the machine or its data");
  }
  if (!is_png(path) || (is_image(layer.shape()) && layer.kind() != "potts")) return;
  throw Error("cannot write " + path + ": the visible layer is no image\n  write a .npy file");
}

void write_filters(const std::string& path, const RBM& machine) {
  Shape shape = machine.visible().shape();
  shape.insert(shape.begin(), -1);
  const std::int64_t units = machine.visible().mean().size();
  const Tensor filters = machine.w().to(Device()).reshape({units, -1}).transpose().reshape(shape);
  if (!is_png(path)) return io::save(path, filters);
  const Tensor scaled = Formula(
      "(max) top[n] := abs(x[n,...]); y[n,...] := x[n,...] / max(top[n], 1e-30)")({{"x", filters}});
  io::save(path, sheet_of(scaled, -1, 1));
}

void train_machine(const RbmRequest& request, const Device& device) {
  const bool exists = std::filesystem::exists(request.model);
  if (exists && !request.resumes)
    throw Error(request.model + " exists\n  pass --resume to go on from it, or name another file");
  const Tensor data = read_data(request, request.visible, device);
  Shape shape(data.shape().begin() + 1, data.shape().end());
  const auto visible = rbm::Layer::neutral(request.visible, shape, DType::F32, device);
  check_domain(request, visible, data);
  check_output(request, request.filters, visible);
  shape.insert(shape.end(), request.units.begin(), request.units.end());
  const RBM machine(visible, rbm::Layer::neutral(request.hidden, request.units, DType::F32, device),
                    zeros(shape, DType::F32, device));

  std::optional<Tensor> weights;
  if (!request.weights.empty()) weights = io::load(request.weights).astype(DType::F32).to(device);
  const Tensor keys = random::split(random::key(request.seed));
  rbm::initialize(machine, keys.index({0}), data, weights);
  const std::int64_t epoch = std::max<std::int64_t>(data.size(0) / request.batch, 1);
  const std::int64_t steps = request.epochs * epoch;
  const optim::Schedule rate =
      request.has_constant_rate ? request.rate : optim::cosine_decay(request.rate, steps);
  const optim::Optimizer optimizer =
      request.optimizer == "adam"
          ? optim::Optimizer(optim::Adam(machine.parameters(), {.lr = rate}))
          : optim::SGD(machine.parameters(), {.lr = rate});
  rbm::train(machine, keys.index({1}), data, optimizer,
             {.steps = steps,
              .batch_size = request.batch,
              .sweeps = request.sweeps.value_or(5),
              .persistent = !request.restarts_chains,
              .chains = request.chains,
              .weights = weights,
              .l1 = request.l1,
              .l2 = request.l2,
              .l2l1 = request.l2l1,
              .progress = true,
              .checkpoint = request.model,
              .checkpoint_every = std::max<std::int64_t>(epoch, 100),
              .resume = request.resumes});
  if (!request.filters.empty()) write_filters(request.filters, machine);
}

void sample_machine(const RbmRequest& request, const Device& device) {
  constexpr std::int64_t kSweepsAtOnce = 100;
  const RBM machine = rbm::load(request.model, device);
  const rbm::Layer& layer = machine.visible();
  for (const std::string& path : {request.output, request.filters})
    check_output(request, path, layer);
  const Tensor key = random::key(request.seed);
  Shape shape = layer.shape();
  shape.insert(shape.begin(), request.chains.value_or(100));
  Tensor v;
  if (request.data.empty()) {
    v = layer.sample(key, zeros(shape, DType::F32, device));
  } else {
    v = read_data(request, layer.kind(), device).slice(0, {.stop = shape[0]});
    check_domain(request, layer, v);
  }
  const std::int64_t sweeps = request.sweeps.value_or(1000);
  train::Progress progress(sweeps, "sweeps");
  for (std::int64_t done = 0; done < sweeps; done += kSweepsAtOnce) {
    const std::int64_t steps = std::min(kSweepsAtOnce, sweeps - done);
    v = machine.sample_v_from_v(random::fold_in(key, done), v,
                                {.steps = steps, .beta = request.beta});
    progress.show(done + steps);
  }
  if (request.writes_means) {
    v = machine.mean_v_from_h(
        machine.sample_h_from_v(random::fold_in(key, sweeps), v, request.beta), request.beta);
  }
  v = v.to(Device());
  const bool is_bounded = layer.kind() == "binary" || layer.kind() == "spin";
  if (is_png(request.output)) {
    v = is_bounded ? sheet_of(v, layer.kind() == "spin" ? -1 : 0, 1)
                   : sheet_of(v, min(v).item<double>(), max(v).item<double>());
  }
  io::save(request.output, v);
  if (!request.filters.empty()) write_filters(request.filters, machine);
}

void evaluate_machine(const RbmRequest& request, const Device& device) {
  const RBM machine = rbm::load(request.model, device);
  const std::string& kind = machine.visible().kind();
  const Tensor data = read_data(request, kind, device);
  check_domain(request, machine.visible(), data);
  const Tensor keys = random::split(random::key(request.seed), 4);
  const auto free_energy = mean(machine.free_energy(data)).item<double>();
  std::cout << std::fixed << std::setprecision(4) << "free energy: " << free_energy
            << "\nreconstruction error: "
            << mean(machine.reconstruction_error(keys.index({0}), data)).item<double>() << '\n';
  if (kind == "binary" || kind == "spin" || kind == "potts") {
    std::cout << "log-pseudolikelihood of a site: "
              << mean(rbm::log_pseudolikelihood(machine, data)).item<double>() << std::endl;
  }
  const auto report = [&](const char* method, const rbm::Estimate& estimate) {
    std::cout << "log Z, " << method << ": " << estimate.log_z << " ± " << estimate.error
              << "\nlog-likelihood, " << method << ": " << -free_energy - estimate.log_z << " ± "
              << estimate.error << std::endl;
  };
  try {
    return report("exact", {rbm::log_partition(machine), 0});
  } catch (const Error& error) {
    if (!std::string_view(error.what()).ends_with("use ais")) throw;
  }
  const std::int64_t chains = request.chains.value_or(128);
  const rbm::AisOptions options = {request.temperatures, data, true};
  report("AIS", rbm::ais(machine, keys.index({1}), chains, options));
  // Long chains from the data are the nearest that there is to samples of the machine.
  const Tensor start = random::choice(keys.index({2}), data, {chains});
  const Tensor samples =
      machine.sample_v_from_v(keys.index({2}), start, {.steps = request.sweeps.value_or(1000)});
  report("reverse AIS", rbm::reverse_ais(machine, keys.index({3}), samples, options));
}

}  // namespace

void run_rbm(const RbmRequest& request, const std::string& device) {
  if (request.action == RbmRequest::Action::Train) return train_machine(request, device);
  if (request.action == RbmRequest::Action::Sample) return sample_machine(request, device);
  evaluate_machine(request, device);
}

}  // namespace ricci::cli
