#include "bench/rows.hpp"

#include <cmath>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>
#include <sstream>

#include "ricci/elementwise.hpp"
#include "ricci/nn.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"
#include "ricci/rbm.hpp"

namespace ricci::cli {
namespace {

namespace ops = nn::functional;
using Json = nlohmann::ordered_json;

constexpr const char* kTable =
#include "rows.json.inc"
    ;

/// One of the table, as bench/rows.py describes them, with its sizes chosen.
class Entry {
 public:
  Entry(const Json& json, bool is_small) : json(json) {
    for (const auto& [name, values] : json.at("sizes").items())
      sizes_[name] = values.at(is_small ? 1 : 0);
  }

  Shape factors(const std::string& text) const {
    Shape found;
    std::istringstream words(text);
    for (std::string word; words >> word;) found.push_back(sum(word));
    return found;
  }

  std::int64_t sum(const std::string& text) const {
    const std::size_t sign = text.find_last_of("+-");
    if (sign == std::string::npos)
      return sizes_.contains(text) ? sizes_.at(text) : std::stoll(text);
    return sum(text.substr(0, sign)) + (text[sign] == '-' ? -1 : 1) * sum(text.substr(sign + 1));
  }

  const Json& json;

 private:
  std::map<std::string, std::int64_t> sizes_;
};

double product(std::span<const std::int64_t> factors) {
  return std::accumulate(factors.begin(), factors.end(), 1.0, [](double so_far, auto next) {
    return so_far * static_cast<double>(next);
  });
}

/// Without its op and its cotangent.
Row row_of(const Entry& entry) {
  Row row = {.name = entry.json.at("name"), .text = entry.json.value("formula", ""), .samples = {}};
  for (const auto& [name, shape] : entry.json.at("inputs").items())
    row.samples.push_back({name, entry.factors(shape)});
  for (const Json& term : entry.json.at("flops")) row.flops += product(entry.factors(term));
  const Json numbers = entry.json.value("numbers", Json::object());
  for (const auto& [name, value] : numbers.items())
    row.numbers.push_back({name, value.get<double>()});
  return row;
}

void set_convolution(Row& row, const Entry& entry) {
  const std::int64_t stride = entry.json.value("stride", 1);
  const std::int64_t padding = entry.json.value("padding", 0);
  const std::int64_t groups = entry.sum(entry.json.value("groups", "1"));
  const bool is_transposed = entry.json.at("op") == "conv_transpose2d";
  const bool is_last = entry.json.value("layouts", Json()) == Json::array({"channels-last"});
  for (Sample& sample : row.samples) {
    const Shape first = sample.shape;
    if (is_last) sample.shape = {first[0], first[2], first[3], first[1]};
  }
  row.op = [=](const Tensors& in) {
    const auto view = [&](int n) { return is_last ? in[n].permute({0, 3, 1, 2}) : in[n]; };
    return Tensors{
        is_transposed
            ? ops::conv_transpose2d(view(0), view(1), {},
                                    {.stride = stride, .padding = padding, .groups = groups})
            : ops::conv2d(view(0), view(1), {},
                          {.stride = stride, .padding = padding, .groups = groups})};
  };
}

/// `weights` has each layer's weight and bias.
Tensor lenet_logits(const Tensor& images, const Tensors& weights) {
  const auto stage = [&](const Tensor& x, std::size_t n) {
    return ops::max_pool2d(ops::relu(ops::conv2d(x, weights[n], weights[n + 1])), 2);
  };
  const Tensor features = stage(stage(images, 0), 2).reshape({images.size(0), -1});
  return ops::linear(ops::relu(ops::linear(features, weights[4], weights[5])), weights[6],
                     weights[7]);
}

/// It gives the loss and new weights, so that every call does the same work.
Function lenet_step(const Tensor& labels, double rate) {
  return [=](const Tensors& in) {
    const Function loss = [&](const Tensors& weights) {
      return Tensors{ops::cross_entropy(lenet_logits(in[0], weights), labels)};
    };
    auto [results, pullback] = vjp(loss, Tensors(in.begin() + 1, in.end()));
    const Tensors steps = pullback({full({}, -rate, DType::F32, in[0].device())});
    for (std::size_t n = 0; n < steps.size(); ++n) results.push_back(in[n + 1] + steps[n]);
    return results;
  };
}

void set_gibbs_sweeps(Row& row, std::int64_t sweeps) {
  row.samples[0] = {"v", row.samples[0].shape, DType::F32, 0, 2, true};
  row.stray_share = 0.01;
  row.prepare = [=](const Tensors& in) -> Function {
    const rbm::RBM machine{rbm::Binary(in[2]), rbm::Binary(in[3]), in[1]};
    return [=, key = random::key(0)](const Tensors& now) {
      return Tensors{machine.sample_v_from_v(key, now[0], {.steps = sweeps})};
    };
  };
}

Row network_row(const Entry& entry) {
  Row row = row_of(entry);
  if (entry.json.contains("cotangent"))
    row.cotangent_shape = entry.factors(entry.json["cotangent"]);
  for (Sample& sample : row.samples) {
    // A recurrence with large weights would amplify rounding.
    if (!sample.name.starts_with('w')) continue;
    sample.high = 1 / std::sqrt(product(std::span(sample.shape).subspan(1)));
    sample.low = -sample.high;
  }
  const std::string op = entry.json.at("op");
  if (op == "attention") {
    row.op = [](const Tensors& in) {
      return Tensors{ops::scaled_dot_product_attention(in[0], in[1], in[2], {.is_causal = true})};
    };
  } else if (op == "lstm") {
    row.op = [](const Tensors& in) {
      return Tensors{ops::lstm(in[0], ops::LstmState{in[1], in[2]}, {in.begin() + 3, in.end()}).y};
    };
  } else if (op == "lenet") {
    row.prepare = [rate = entry.json.at("rate").get<double>()](const Tensors& in) {
      return lenet_step((arange(in[0].size(0)) % 10).to(in[0].device()), rate);
    };
  } else if (op == "rbm") {
    set_gibbs_sweeps(row, entry.sum("sweeps"));
  } else {
    set_convolution(row, entry);
  }
  return row;
}

}  // namespace

std::vector<Row> rows(bool are_small) {
  const Json table = Json::parse(kTable);
  std::vector<Row> all;
  for (const Json& json : table.at("formulas")) all.push_back(row_of({json, are_small}));
  for (const Json& json : table.at("formulas")) {
    if (!json.contains("cotangent")) continue;
    const Entry entry(json, are_small);
    Row& row = all.emplace_back(row_of(entry));
    row.name += "-f+b";
    row.flops *= 3;
    row.cotangent_shape = entry.factors(json["cotangent"]);
  }
  for (const Json& json : table.at("networks")) all.push_back(network_row({json, are_small}));
  return all;
}

}  // namespace ricci::cli
