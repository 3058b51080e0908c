// Linear regression on the Boston housing table: the smallest training loop.
//
//   housing boston_housing.csv --device opencl
//
// The table has commas between its numbers, and the value to predict last.
#include <fstream>

#include "command_line.hpp"

namespace {

namespace nn = ricci::nn;
using ricci::Tensor;

Tensor read_table(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw ricci::Error("cannot read " + path);
  std::string rows;
  bool is_first = true;
  for (std::string line; std::getline(file, line); is_first = false) {
    // A spreadsheet may start with a byte order mark, and with the columns' names.
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (is_first && line.find_first_not_of("0123456789+-.eE, \r") != line.npos) continue;
    if (line.find_first_not_of(" \r") != line.npos)
      rows += (rows.empty() ? "[" : ",[") + line + ']';
  }
  if (rows.find(',') == rows.npos) throw ricci::Error(path + " holds no table");
  return ricci::io::parse_list("f32[" + rows + ']');
}

void fit(const Arguments& arguments) {
  const ricci::Device device = arguments.text("--device");
  const Tensor table = read_table(arguments.path).to(device);
  const Tensor prices = table.slice(1, {.start = -1});
  // With every column at mean 0 and variance 1, one learning rate suits them all.
  const Tensor features = ricci::Formula(R"(
      (mean) centre[c] := x[n,c]
      (mean) variance[c] := (x[n,c] - centre[c])^2
      z[n,c] := (x[n,c] - centre[c]) * rsqrt(variance[c] + 1e-12))")(
      {{"x", table.slice(1, {.stop = -1})}});

  const nn::Linear model(features.size(1), 1);
  nn::init::normal_(model.tensor("weight"), 0, 0.1);
  model.tensor("bias").fill(0.0);
  model.to(device);

  const auto loss = [&] { return nn::functional::mse_loss(model(features), prices); };
  const ricci::optim::SGD optimizer(model.parameters(), {.lr = 0.1});
  const std::int64_t epochs = arguments.count("--epochs");
  const auto first = loss().item<double>();
  ricci::train::Progress progress(epochs, "epochs");
  for (std::int64_t epoch = 1; epoch <= epochs; ++epoch) {
    optimizer.minimize(loss);
    progress.show(epoch);
  }
  const auto last = loss().item<double>();
  if (!(last <= first))
    throw ricci::Error("the descent diverges: this table needs a lower rate than 0.1");
  std::cout << "mean squared error " << last << " over " << table.size(0) << " rows\n";
}

}  // namespace

int main(int argc, char** argv) {
  return run_example(argc, argv, {"TABLE.csv", {{"--epochs", "20"}}}, fit);
}
