// NumPy's .npz: a zip archive with a member NAME.npy for each tensor.
#include <array>

#include "core/check.hpp"
#include "io/context.hpp"
#include "io/elements.hpp"
#include "io/formats.hpp"
#include "io/zip.hpp"

namespace ricci::io {
namespace {

constexpr std::string_view kSuffix = ".npy";

bool is_tensor(std::string_view name) {
  // macOS adds a twin of each file that it zips.
  return name.ends_with(kSuffix) && !name.starts_with("__MACOSX/");
}

}  // namespace

std::vector<Member> list_npz(const Input& input) {
  const std::vector<zip::Entry> entries = zip::read_directory(input);
  std::vector<Member> members;
  for (const zip::Entry& entry : entries) {
    if (entry.name.ends_with("/data.pkl")) {
      fail(
          "it is a file of torch.save, which only Python's io.load_all reads\n  from there, save "
          "the tensors as safetensors");
    }
    if (!is_tensor(entry.name)) continue;
    members.push_back({entry.name.substr(0, entry.name.size() - kSuffix.size()), [&input, entry] {
                         Stream stream = zip::open(input, entry);
                         return read_npy(stream);
                       }});
  }
  if (members.empty() && !entries.empty()) fail("it is a zip archive with no .npy file inside");
  return members;
}

void write_npz(std::span<const NamedTensor> tensors, bool compress, const Sink& sink) {
  zip::Writer writer(sink);
  for (const NamedTensor& named : tensors) {
    in_context("tensor " + in_quotes(named.name), [&] {
      const std::string header = npy_header(named.tensor);
      const Tensor dense = dense_on_host(named.tensor);
      const std::array<Bytes, 2> pieces = {as_bytes(header), bytes_of(dense)};
      writer.add(named.name + std::string(kSuffix), pieces, compress);
    });
  }
  writer.finish();
}

}  // namespace ricci::io
