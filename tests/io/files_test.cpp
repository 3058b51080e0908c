// The formats themselves are compared with their own libraries in tests/cli.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <numeric>

#include "ricci/io.hpp"

namespace ricci::io {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array kWritable = {Format::Npy, Format::Npz, Format::Safetensors, Format::Png};

Tensor counting(const Shape& shape) {
  std::vector<std::uint16_t> values(empty(shape).size());
  std::iota(values.begin(), values.end(), 250);
  return from_vector(values, shape);
}

std::vector<std::byte> encode_one(const Tensor& tensor, Format format, bool compress = false) {
  return encode(std::array{NamedTensor{"x", tensor}}, format, {.compress = compress});
}

TEST(Encoding, KeepsTheValuesOfAnyView) {
  const Tensor x = counting({4, 6});
  const std::array views = {x.transpose(),
                            x.flip(),
                            x.index({Slice{.start = 1}, Slice{.step = -2}}),
                            x.slice(0, {.start = 2}),
                            x.index({1}).broadcast_to({3, 6}),
                            x.windows(1, 3, 2),
                            x.with_origin({-1, 5}),
                            x.to("reference").transpose()};
  for (const Format format : kWritable) {
    for (const Tensor& view : views) {
      const Tensor read = decode(encode_one(view, format)).at(0).tensor;
      EXPECT_EQ(read.dtype(), view.dtype());
      EXPECT_EQ(read.shape(), view.shape());
      EXPECT_EQ(read.to_vector<int>(), view.to_vector<int>()) << view;
    }
  }
}

TEST(Encoding, CutShortAnywhereIsRefused) {
  for (const Format format : kWritable) {
    const std::vector<std::byte> bytes = encode_one(counting({3, 5}), format, true);
    for (std::size_t length = 0; length < bytes.size(); ++length) {
      EXPECT_THROW(decode(std::span(bytes).first(length)), Error) << length;
      EXPECT_THROW(decode(std::span(bytes).first(length), format), Error) << length;
    }
  }
}

TEST(Encoding, WithChecksumsNeverGivesOtherValuesAfterDamage) {
  const Tensor x = counting({3, 5});
  for (const Format format : {Format::Npz, Format::Png}) {
    const std::vector<std::byte> bytes = encode_one(x, format, true);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      std::vector<std::byte> damaged = bytes;
      damaged[at] ^= std::byte{0x10};
      try {
        const std::vector<NamedTensor> read = decode(damaged);
        ASSERT_EQ(read.size(), 1U) << at;
        EXPECT_EQ(read[0].tensor.to_vector<int>(), x.to_vector<int>()) << at;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), HasSubstr("cannot decode"));
      }
    }
  }
}

TEST(Encoding, HoldsNoTensorOrMoreThanZipCountsIn16Bits) {
  const Tensor x = counting({});
  std::vector<NamedTensor> many(70'000, {"", x});
  for (const Format format : {Format::Npz, Format::Safetensors}) {
    EXPECT_TRUE(decode(encode({}, format)).empty());
    const std::vector<NamedTensor> read = decode(encode(many, format));
    ASSERT_EQ(read.size(), many.size());
    EXPECT_EQ(read.back().name, "arr_69999");
  }
}

TEST(Encoding, RefusesNamesThatCouldNotBeReadBack) {
  const auto refusal = [](const std::string& second, Format format, const char* reason) {
    const std::array tensors = {NamedTensor{"x", {}}, NamedTensor{second, {}}};
    EXPECT_THAT([&] { encode(tensors, format); }, ThrowsMessage<Error>(HasSubstr(reason)));
  };
  refusal("x", Format::Npz, "two tensors");
  refusal("\xff", Format::Safetensors, "UTF-8");
  refusal(std::string(70'000, 'n'), Format::Npz, "at most 65535");
  refusal("__metadata__", Format::Safetensors, "for itself");
}

class Files : public testing::Test {
 protected:
  Files() {
    std::string pattern = fs::temp_directory_path() / "ricci-XXXXXX";
    folder_ = ::mkdtemp(pattern.data());
  }
  ~Files() override { fs::remove_all(folder_); }

  std::ptrdiff_t file_count() const {
    return std::distance(fs::directory_iterator(folder_), fs::directory_iterator());
  }

  fs::path folder_;
};

TEST_F(Files, AnArchiveGivesItsTensorsByName) {
  const fs::path path = folder_ / "a.npz";
  save(path, std::array{NamedTensor{"b", counting({1})}, NamedTensor{"a", counting({2})}});
  EXPECT_THAT(names(path), ElementsAre("b", "a"));
  EXPECT_EQ(load_all(path).at(1).name, "a");
  EXPECT_THAT(load(path, "a").to_vector<int>(), ElementsAre(250, 251));
  EXPECT_THAT([&] { load(path); }, ThrowsMessage<Error>(HasSubstr("'b', 'a'")));
}

TEST_F(Files, ReplacingKeepsLinksAndPermissions) {
  const fs::path target = folder_ / "target.npy";
  fs::create_symlink("target.npy", folder_ / "link.npy");
  save(folder_ / "link.npy", counting({1}));
  const fs::perms permissions = fs::perms::owner_all | fs::perms::group_write;
  fs::permissions(target, permissions);
  save(folder_ / "link.npy", counting({2}));
  EXPECT_EQ(load(target).size(), 2);
  EXPECT_EQ(fs::status(target).permissions(), permissions);
  EXPECT_EQ(file_count(), 2);
}

TEST_F(Files, NoneIsReplacedUnlessAllCanBe) {
  save(folder_ / "first.npy", counting({1}));
  fs::create_directory(folder_ / "folder.npy");
  ASSERT_EQ(::mkfifo((folder_ / "pipe.npy").c_str(), 0600), 0);
  fs::create_symlink("loop.npy", folder_ / "loop.npy");
  for (const char* second : {"folder.npy", "pipe.npy", "loop.npy", "vector.png", "none/x.npy"}) {
    const std::vector<NamedTensor> tensors = {{"x", counting({2})}};
    const std::array files = {OutputFile{folder_ / "first.npy", tensors},
                              OutputFile{folder_ / second, tensors}};
    EXPECT_THAT([&] { save(files); }, ThrowsMessage<Error>(HasSubstr(second)));
    EXPECT_EQ(load(folder_ / "first.npy").size(), 1);
    EXPECT_EQ(file_count(), 4);
  }
}

}  // namespace
}  // namespace ricci::io
