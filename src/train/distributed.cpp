#include "ricci/distributed.hpp"

#include "api/grad/tape.hpp"
#include "api/jit/recorder.hpp"
#include "api/op_formula.hpp"
#include "api/transfer.hpp"
#include "core/check.hpp"
#include "core/layout.hpp"
#include "nn/modules/state.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "train/mpi.hpp"

namespace ricci::distributed {
namespace {

/// FNV-1a, which is the same in every process.
std::uint64_t fingerprint(std::string call, const Tensors& tensors = {}) {
  for (const Tensor& tensor : tensors)
    call.append(to_string(tensor.dtype())).append(format_dims(tensor.shape()));
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : call) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

/// Consecutive tensors that travel as one message.
struct Bucket {
  DType dtype;
  Tensors members = {};
  std::int64_t size = 0;
  Tensor on_host = {};

  /// Calls `visit` with each member and its part of `whole`.
  template <typename Visit>
  void for_each_part(const Tensor& whole, const Visit& visit) const {
    std::int64_t first = 0;
    for (const Tensor& member : members) {
      visit(member, whole.slice(0, {first, first + member.size()}).reshape(member.shape()));
      first += member.size();
    }
  }
};

std::vector<Bucket> fill_buckets(const Tensors& tensors, std::int64_t bucket_bytes) {
  std::vector<Bucket> buckets;
  for (const Tensor& tensor : tensors) {
    const DType dtype = working_type(tensor.dtype());
    if (buckets.empty() || buckets.back().dtype != dtype ||
        buckets.back().size + tensor.size() > bucket_bytes / size_of(dtype)) {
      buckets.push_back({dtype});
    }
    buckets.back().members.push_back(tensor);
    buckets.back().size += tensor.size();
  }
  return buckets;
}

Tensors average_in_each_call(const Tensors& tensors, std::int64_t bucket_bytes) {
  const auto run = [bucket_bytes](std::span<const Operand> given) {
    Tensors own;
    for (const Operand& each : given) own.push_back(std::get<Tensor>(each));
    std::vector<Operand> means;
    for (const Tensor& mean : average(own, bucket_bytes)) {
      if (tape::is_absent(own[means.size()]) && !tape::is_absent(mean)) {
        fail(
            "average: under jit all ranks must reach the same parameters, but only others have "
            "gradient {}",
            means.size());
      }
      means.emplace_back(mean);
    }
    return means;
  };
  std::vector<capture::Form> forms;
  for (const Tensor& each : tensors) forms.push_back({each.dtype(), each.shape(), each.device()});
  Tensors means =
      capture::Recorder::current()->add({.run = run, .is_ordered = true}, tensors, forms);
  for (std::size_t n = 0; n < means.size(); ++n) {
    means[n] = means[n].with_origin(tensors[n].origin());
    if (tape::is_absent(tensors[n])) tape::mark_absent(means[n]);
  }
  return means;
}

}  // namespace

int rank() { return membership().rank; }

int size() { return membership().size; }

Tensors average(const Tensors& tensors, std::int64_t bucket_bytes) {
  constexpr std::string_view op = "average";
  static constinit OpFormula share(op, "part[...] = x[...] |> _ / ranks");
  require_at_least(op, "bucket_bytes", bucket_bytes, 1);
  for (std::size_t n = 0; n < tensors.size(); ++n) {
    const std::string name = fmt::format("tensor {}", n);
    require_same_device(op, {{"tensor 0", tensors[0]}, {name, tensors[n]}});
    require_float(op, {{name, tensors[n]}});
    if (is_traced(tensors[n]))
      fail("{}: no gradient passes through it, but {} is traced", op, name);
  }
  if (size() == 1) return tensors;
  if (capture::is_tracing()) return average_in_each_call(tensors, bucket_bytes);

  std::vector<Bucket> buckets = fill_buckets(tensors, bucket_bytes);
  Collective call(op, fingerprint(fmt::format("{} {}", op, bucket_bytes), tensors));
  for (Bucket& bucket : buckets) {
    const Tensor packed = empty({bucket.size}, bucket.dtype, tensors[0].device());
    bucket.for_each_part(packed, [&](const Tensor& member, const Tensor& part) {
      share({{"part", part}, {"x", member}, {"ranks", std::int64_t{size()}}});
    });
    bucket.on_host = packed.to(Device());
    call.start_sum(host_address(bucket.on_host), bucket.size, bucket.dtype);
  }
  // Ranks must agree on which parameters to leave alone.
  std::vector<float> holders;
  for (const Tensor& tensor : tensors) holders.push_back(tape::is_absent(tensor) ? 0 : 1);
  call.start_sum(holders.data(), std::ssize(holders), DType::F32);
  call.wait();
  Tensors means;
  for (const Bucket& bucket : buckets) {
    bucket.for_each_part(
        bucket.on_host.to(tensors[0].device()), [&](const Tensor& member, const Tensor& part) {
          means.push_back(part.astype(member.dtype()).with_origin(member.origin()));
          if (holders[means.size() - 1] == 0) tape::mark_absent(means.back() = means.back().copy());
        });
  }
  return means;
}

void replicate(const nn::Module& model) {
  if (size() == 1) return;
  nn::Parameters places;
  Tensors values;
  for (const nn::NamedParameter& each : nn::saved_members(model)) places.push_back(each.parameter);
  nn::for_each_module(model, [&](const std::string&, nn::Module::Impl& state) {
    places.push_back(state.keys);
    state.rank = rank();
  });
  for (const nn::Parameter& place : places) values.push_back(place.value());
  Collective call("replicate", fingerprint("replicate", values));
  for (const nn::Parameter& place : places) {
    const Tensor on_host = place.value().to(Device()).copy();
    const auto bytes = static_cast<std::size_t>(on_host.size() * size_of(on_host.dtype()));
    call.broadcast({host_address(on_host), bytes});
    if (rank() != 0) place.replace(on_host.to(place.value().device()));
  }
}

void barrier() {
  if (capture::Recorder* recorder = capture::Recorder::current()) {
    const auto wait = [](std::span<const Operand>) {
      barrier();
      return std::vector<Operand>();
    };
    recorder->add({.run = wait, .is_ordered = true}, {}, {});
    return;
  }
  if (size() > 1) const Collective call("barrier", fingerprint("barrier"));
}

}  // namespace ricci::distributed
