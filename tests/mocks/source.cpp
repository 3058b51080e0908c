#include "mocks/source.hpp"

#include <cstdlib>
#include <optional>
#include <sstream>

namespace ricci::mock {
namespace {

constexpr std::size_t kNone = std::string::npos;
const std::string kOpening = "ricci_kernel(";

bool has(const std::string& text, const char* part) { return text.find(part) != kNone; }

/// Removes the first `open ... close`, and gives what stood between them.
std::optional<std::string> cut(std::string& text, const std::string& open,
                               const std::string& close) {
  const std::size_t begin = text.find(open);
  const std::size_t end = begin == kNone ? kNone : text.find(close, begin + open.size());
  if (end == kNone) return std::nullopt;
  std::string inside = text.substr(begin + open.size(), end - begin - open.size());
  text.erase(begin, end + close.size() - begin);
  return inside;
}

bool replace_all(std::string& text, const std::string& old, const std::string& with) {
  const std::size_t first = text.find(old);
  for (std::size_t at = first; at != kNone; at = text.find(old, at + with.size()))
    text.replace(at, old.size(), with);
  return first != kNone;
}

std::string type_of(std::string declaration) {
  declaration.erase(declaration.find_last_not_of(" \n") + 1);
  const std::size_t mark = declaration.find_last_of("*&");
  return declaration.substr(0, mark != kNone ? mark + 1 : declaration.rfind(' '));
}

/// Gives the argument that the entry passes, and takes Metal's attribute off the declaration.
std::string add_parameter(std::string& declaration, Dialect dialect, HostSource& source) {
  int slot = static_cast<int>(source.parameters.size());
  if (dialect == Dialect::Metal) {
    if (cut(declaration, "[[threadgroup_position_in_grid", "]]")) return "mock_thread.group.x";
    if (cut(declaration, "[[thread_position_in_threadgroup", "]]")) return "mock_thread.lane.x";
    if (cut(declaration, "[[simdgroup_index_in_threadgroup", "]]"))
      return "mock_thread.lane.x / 32";
    if (cut(declaration, "[[thread_index_in_simdgroup", "]]")) return "mock_thread.lane.x % 32";
    if (cut(declaration, "[[threads_per_simdgroup", "]]")) return "32";
    const auto index = cut(declaration, "[[buffer(", ")]]");
    if (!index || !(has(declaration, "device ") || has(declaration, "constant "))) {
      throw CompileError{"a parameter lacks a buffer or an address space:" + declaration};
    }
    slot = std::atoi(index->c_str());
    if (slot > 30) throw CompileError{"the index of a buffer must be from 0 to 30"};
  }
  const std::string argument = "arguments[" + std::to_string(source.parameters.size()) + "]";
  const bool is_pointer = has(declaration, "*");
  source.parameters.push_back({slot, is_pointer});
  return is_pointer ? "(" + type_of(declaration) + ")" + argument : "*(Words*)" + argument;
}

std::string entry_for(const std::string& arguments) {
  return "\nstatic void mock_run(void* const* arguments) { ricci_kernel(" + arguments +
         "); }\n"
         "extern \"C\" const MockKernel mock_kernel = {mock_run, &mock_thread, "
         "__start_mock_shared, __stop_mock_shared, sizeof(Words)};\n";
}

}  // namespace

HostSource translate(const std::string& text, Dialect dialect) {
  const std::size_t name = text.find(kOpening);
  const std::size_t end = name == kNone ? kNone : text.find(") {", name);
  if (end == kNone) throw CompileError{"there is no ricci_kernel"};
  const std::size_t begin = name + kOpening.size();

  HostSource source;
  source.kernel = text.substr(0, begin);
  const bool is_cuda = dialect == Dialect::Cuda;
  if (is_cuda ? !cut(source.kernel, "extern \"C\" __global__", " ")
              : !has(source.kernel, "kernel void ")) {
    throw CompileError{"the driver would not find ricci_kernel by that name"};
  }
  const auto bound = is_cuda ? cut(source.kernel, "__launch_bounds__(", ")")
                             : cut(source.kernel, "[[max_total_threads_per_threadgroup(", ")]]");
  if (bound) source.most_threads = std::atoi(bound->c_str());
  for (const char* meeting : {"__syncthreads", "threadgroup_barrier", "_xor", "await_copies"}) {
    source.has_barrier = source.has_barrier || has(text, meeting);
  }

  std::istringstream list(text.substr(begin, end - begin));
  std::string arguments;
  for (std::string declaration; std::getline(list, declaration, ',');) {
    const char* separator = arguments.empty() ? "" : ",";
    arguments += separator + add_parameter(declaration, dialect, source);
    source.kernel += separator + declaration;
  }
  source.kernel += text.substr(end);
  // A host compiler needs one word for a declaration, and another for the address space of a
  // pointer.
  replace_all(source.kernel, "\n  threadgroup ", "\n  threadgroup_array ");
  source.has_launch_memory =
      replace_all(source.kernel, "extern __shared__ int4 shared[];",
                  "__shared__ char memory[" + std::to_string(kMostLaunchBytes) +
                      "] __attribute__((aligned(16))); int4* shared = (int4*)memory;");
  source.entry = entry_for(arguments);
  return source;
}

}  // namespace ricci::mock
