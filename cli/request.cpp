#include "request.hpp"

#include <CLI/CLI.hpp>
#include <filesystem>

namespace ricci::cli {
namespace {

constexpr int kUsageError = 2;

constexpr const char* kOverview = R"(Example:
  ricci run 'y[i] := u[i+a] * v[a]' u=signal.npy v='[-1,0,10]' -o y.npy

`ricci run --help` tells more.)";

constexpr const char* kValues = R"(A VALUE is one of:
  2, -0.5, true     a number
  [[1,2],[3,4]]     a list: bool, i64 or f32, or a type of your choice, as in f64[0.1,0.2]
  FILE              .npy, .npz, safetensors, PNG, or IDX (gzipped too)
  FILE:MEMBER       one tensor of an archive; by default its only one, or the one called NAME

Examples:
  ricci run 'C[i,j] := A[i,k] * B[k,j]' A=a.npy B=weights.npz:w1 -o c.npy
  ricci run '(max) m[i] := x[i,j]' x='[[1,5],[7,2]]'
  ricci run -f blur.ricci N=photo.png -o blurred.png
  ricci run 's := x[i]^2' x='[1.0,2.0]' --grad x
  ricci explain 'y[i] := u[i+a] * v[a]' u=signal.npy v='[-1,0,10]' --base 1)";

/// An option that may be repeated, and that takes one value each time.
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<std::string>& values,
                      const std::string& type, const std::string& help) {
  return app.add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

void add_device_options(CLI::App& app, Request& request) {
  app.add_option("-d,--device", request.device, "Where to run; the default is cpu")
      ->type_name("NAME");
  app.add_option("-t,--threads", request.threads, "How many threads the cpu device uses")
      ->type_name("N");
}

/// Found before the work, not after it. The ending keeps a trace off the files of tensors.
std::string fault_in_trace_path(const std::string& word) {
  const std::filesystem::path path = word;
  if (path.extension() != ".json") return "the file's name must end in .json";
  std::error_code ignored;
  if (path.has_parent_path() && !std::filesystem::is_directory(path.parent_path(), ignored))
    return "there is no folder " + path.parent_path().string();
  return {};
}

void add_profile_options(CLI::App& app, Request& request) {
  app.add_flag("--profile", request.profiles,
               "List the kernels with their times on standard error");
  app.add_option("--trace", request.trace_file, "Write the kernels' times as a Chrome trace")
      ->type_name("FILE.json")
      ->check(fault_in_trace_path);
}

void add_table_options(CLI::App& app, Request& request) {
  add_device_options(app, request);
  add_list(app, "--only", request.only, "WORD,...", "Take only those whose name holds a WORD")
      ->delimiter(',');
  app.add_flag("--list", request.lists_names, "Print the names, and run nothing");
}

void add_formula_options(CLI::App& app, Request& request) {
  app.add_option("arguments", request.words, "The formula, then a NAME=VALUE for each of its names")
      ->type_name("");
  app.add_option("-f,--file", request.formula_file,
                 "Read the formula from FILE; - is standard input")
      ->type_name("FILE");
  app.add_option("--base", request.base, "The first index of an axis: 0 (the default) or 1")
      ->type_name("N");
  add_device_options(app, request);
  add_list(app, "--origin", request.origins, "NAME=N,...", "Where the axes of an argument start");
  add_list(app, "-r,--results", request.results, "NAME,...",
           "The targets to keep; the default is the last")
      ->delimiter(',');
  add_list(
      app, "-g,--grad", request.gradients, "NAME,...",
      "Give the gradient dNAME of the sum of a result Y, weighted by dY=VALUE if that is given")
      ->delimiter(',');
  add_list(app, "-o,--output", request.outputs, "[NAME=]FILE",
           "Write the results, or one target, as .npy, .npz, .safetensors or .png");
  app.add_flag("--compress", request.compress, "Deflate .npz files");
  app.footer(kValues);
}

template <typename Count>
CLI::Option* add_count(CLI::App& app, const std::string& name, Count& count,
                       const std::string& help, int least = 1) {
  return app.add_option(name, count, help)
      ->type_name("N")
      ->check(CLI::Range(least, 1'000'000'000).description(""));
}

CLI::App* add_rbm_action(CLI::App& rbm, Request& request, RbmRequest::Action action,
                         const std::string& name, const std::string& help) {
  RbmRequest& own = request.rbm;
  CLI::App* app = rbm.add_subcommand(name, help)->callback([&own, action] { own.action = action; });
  add_device_options(*app, request);
  add_profile_options(*app, request);
  app->add_option("--threshold", own.threshold, "Turn a unit on where the data are at least X")
      ->type_name("X");
  add_count(*app, "--classes", own.classes, "Make integers below N one-hot, for a Potts layer")
      ->excludes("--threshold");
  app->add_option("--scale", own.scale, "Multiply the data by X first")->type_name("X");
  app->add_option("--seed", own.seed, "For all that is drawn; the default is 0")->type_name("N");
  return app;
}

void add_rbm_training(CLI::App& app, RbmRequest& own) {
  const auto kinds =
      CLI::IsMember({"binary", "spin", "potts", "gaussian", "relu", "drelu", "prelu", "xrelu"})
          .description("");
  app.add_option("data", own.data, "A .npy or IDX file, with the samples along its first axis")
      ->required();
  app.add_option("-o,--output", own.model, "The checkpoint, a .safetensors file")
      ->type_name("FILE")
      ->required();
  app.add_option("--visible", own.visible,
                 "binary (the default), spin, potts, gaussian, relu, drelu, prelu or xrelu")
      ->type_name("KIND")
      ->check(kinds);
  app.add_option("--hidden", own.hidden, "The same")->type_name("KIND")->check(kinds);
  add_count(app, "--units", own.units, "The hidden layer's shape, as in 200 (the default) or 50,4")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_count(app, "--epochs", own.epochs, "The default is 8");
  add_count(app, "--batch", own.batch, "The default is 128");
  add_count(app, "--chains", own.chains, "Persistent chains; the default is --batch");
  add_count(app, "--sweeps", own.sweeps, "Gibbs sweeps in a step; the default is 5");
  app.add_flag("--cd", own.restarts_chains, "Start the chains from each batch")
      ->excludes("--chains");
  app.add_option("--optimizer", own.optimizer, "adam (the default) or sgd")
      ->type_name("NAME")
      ->check(CLI::IsMember({"adam", "sgd"}).description(""));
  app.add_option("--rate", own.rate, "The first learning rate; the default is 0.001")
      ->type_name("X");
  app.add_flag("--constant-rate", own.has_constant_rate, "Otherwise it falls to 0 along a cosine");
  app.add_option("--weights", own.weights, "A file with a weight for each sample")
      ->type_name("FILE");
  app.add_option("--l1", own.l1, "A penalty on w")->type_name("X");
  app.add_option("--l2", own.l2, "A penalty on w")->type_name("X");
  app.add_option("--l2l1", own.l2l1, "A penalty on w")->type_name("X");
  app.add_flag("--resume", own.resumes, "Go on from the checkpoint, if it exists");
}

CLI::App* add_rbm(CLI::App& app, Request& request) {
  using Action = RbmRequest::Action;
  RbmRequest& own = request.rbm;
  CLI::App* rbm =
      app.add_subcommand("rbm", "Train, sample or evaluate a restricted Boltzmann machine")
          ->require_subcommand(1);
  CLI::App* train = add_rbm_action(*rbm, request, Action::Train, "train", "Fit a machine to data");
  add_rbm_training(*train, own);

  CLI::App* sample = add_rbm_action(*rbm, request, Action::Sample, "sample", "Run Gibbs chains");
  CLI::App* evaluate =
      add_rbm_action(*rbm, request, Action::Evaluate, "evaluate", "Give the likelihood of data");
  for (CLI::App* each : {sample, evaluate})
    each->add_option("model", own.model, "A checkpoint")->required();
  for (CLI::App* each : {train, sample})
    each->add_option("--filters", own.filters, "Write w, by hidden unit, as .png or .npy")
        ->type_name("FILE");
  sample->add_option("-o,--output", own.output, "A .npy file, or a .png for images")
      ->type_name("FILE")
      ->required();
  add_count(*sample, "--count", own.chains, "The default is 100");
  add_count(*sample, "--sweeps", own.sweeps, "The default is 1000", 0);
  sample->add_option("--beta", own.beta, "The inverse temperature; the default is 1")
      ->type_name("X");
  sample->add_option("--start", own.data, "Start from the first samples of FILE")
      ->type_name("FILE");
  sample->add_flag("--means", own.writes_means, "Write the visible means for a last hidden draw");

  evaluate->add_option("data", own.data, "A .npy or IDX file")->required();
  add_count(*evaluate, "--chains", own.chains, "For annealing; the default is 128", 2);
  add_count(*evaluate, "--temperatures", own.temperatures, "The default is 10000");
  add_count(*evaluate, "--sweeps", own.sweeps,
            "From the data to the start of reverse annealing; the default is 1000", 0);
  return rbm;
}

}  // namespace

std::variant<Request, int> parse_request(int argc, char** argv) {
  Request request;
  CLI::App app("Runs formulas in index notation on tensors in files.", "ricci");
  app.set_version_flag("--version", "ricci " RICCI_VERSION);
  app.get_formatter()->column_width(32);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& error) {
    return std::string("error: ") + error.what() + "\n  --help tells how to use the command\n";
  });

  CLI::App* run = app.add_subcommand("run", "Run a formula, and print or write its result");
  add_formula_options(*run, request);
  run->add_flag("--stats", request.stats, "Report time, kernels and memory on standard error");
  add_profile_options(*run, request);
  CLI::App* explain =
      app.add_subcommand("explain", "Show a formula's ranges, plan and kernels; write nothing");
  add_formula_options(*explain, request);
  explain->add_flag("--passes", request.lists_passes, "List the statements after each pass instead")
      ->excludes("--grad");
  CLI::App* devices =
      app.add_subcommand("devices", "List the devices of this machine, and why others are absent");
  CLI::App* check = app.add_subcommand("check", "Test a device against the reference interpreter");
  add_table_options(*check, request);
  CLI::App* bench = app.add_subcommand("bench", "Time formulas and gradients on a device");
  add_table_options(*bench, request);
  add_profile_options(*bench, request);
  bench->add_option("--seconds", request.seconds, "How long to time each row; the default is 1")
      ->type_name("S")
      ->check(CLI::Range(0.0, 3600.0).description(""));
  bench->add_flag("--small", request.is_small, "Use tiny sizes, for a quick trial");
  const CLI::App* rbm = add_rbm(app, request);
  app.footer(kOverview);

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty())
      throw CLI::RequiredError("One of run, explain, devices, check, bench and rbm");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  if (explain->parsed()) request.command = Command::Explain;
  if (devices->parsed()) request.command = Command::Devices;
  if (check->parsed()) request.command = Command::Check;
  if (bench->parsed()) request.command = Command::Bench;
  if (rbm->parsed()) request.command = Command::Rbm;
  return request;
}

}  // namespace ricci::cli
