#include "io/strangers.hpp"

#include <algorithm>
#include <array>

#include "core/check.hpp"
#include "io/bytes.hpp"

namespace ricci::io {
namespace {

using namespace std::string_view_literals;

struct Stranger {
  std::string_view magic;
  std::string_view what;
  std::string_view way_out;
  std::size_t offset = 0;
};

constexpr std::string_view kToPng = "convert it to PNG";
constexpr std::string_view kToArrays = "save its arrays as .npz or safetensors";
constexpr std::string_view kUnpack = "unpack it first";

constexpr auto kStrangers = std::to_array<Stranger>({
    {"\xFF\xD8\xFF", "a JPEG image", kToPng},
    {"GIF8", "a GIF image", kToPng},
    {"II*\0"sv, "a TIFF image", kToPng},
    {"MM\0*"sv, "a TIFF image", kToPng},
    {"WEBP", "a WebP image", kToPng, 8},
    {"ftyp", "a HEIF or AVIF image, or a video", kToPng, 4},
    {"version https://git-lfs", "a Git LFS pointer, and not the file that it stands for",
     "run git lfs pull, or download the file itself"},
    {"\x89HDF", "an HDF5 file", kToArrays},
    {"MATLAB", "a MATLAB file", kToArrays},
    {"GGUF", "a GGUF model", kToArrays},
    {"PAR1", "a Parquet table", kToArrays},
    {"BZh", "packed by bzip2", kUnpack},
    {"\xFD\x37zXZ", "packed by xz", kUnpack},
    {"\x28\xB5\x2F\xFD", "packed by zstd", kUnpack},
    {"ustar", "a tar archive", kUnpack, 257},
    {"\x80\x02\x8A\x0A\x6C\xFC\x9C", "a file of torch.save, which only Python's io.load_all reads",
     "from there, save the tensors as safetensors"},
});

bool is_text(std::string_view start) {
  // UTF-16 has zeros.
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) return true;
  return std::ranges::none_of(start, [](unsigned char byte) { return byte < '\t'; });
}

}  // namespace

std::string_view trimmed_text(std::string_view start) {
  if (start.starts_with("\xEF\xBB\xBF")) start.remove_prefix(3);
  return start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
}

void refuse_stranger(std::string_view start) {
  for (const auto& [magic, what, way_out, offset] : kStrangers) {
    if (start.substr(std::min(offset, start.size())).starts_with(magic))
      fail("it is {}\n  {}", what, way_out);
  }
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5)
    fail("it is a Python pickle, which Ricci never loads\n  save the tensors with numpy.save");
  if (start.starts_with("BM") && !is_text(start)) fail("it is a BMP image\n  {}", kToPng);
  const std::string_view text = is_text(start) ? trimmed_text(start) : "";
  if (text.starts_with('<'))
    fail("it is an HTML or XML page, as a failed download leaves\n  download the file itself");
  if (text.starts_with('{') || text.starts_with('['))
    fail("it is JSON, but no index of shards\n  {}", kToArrays);
  const bool is_column =
      !text.empty() && text.find_first_not_of("+-.eE0123456789 \r\n") == text.npos;
  if (is_column || text.substr(0, text.find_first_of("\r\n")).find_first_of(",;\t") != text.npos) {
    fail(
        "it is a table in text, such as CSV\n"
        "  read it with numpy.loadtxt or pandas.read_csv, and save the numbers as .npy");
  }
  fail("it starts with {}, which is not .npy, .npz, safetensors, PNG or IDX",
       in_quotes(start.substr(0, 9)));
}

}  // namespace ricci::io
