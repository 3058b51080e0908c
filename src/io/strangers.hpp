// Files that people take for tensors, but that Ricci does not read.
#pragma once

#include <cstddef>
#include <string_view>

namespace ricci::io {

constexpr std::size_t kBytesToTellStrangers = 512;

/// Says what a file that starts like this is, and the way out.
[[noreturn]] void refuse_stranger(std::string_view start);

/// Without a byte-order mark, and without the white space that follows it.
std::string_view trimmed_text(std::string_view start);

}  // namespace ricci::io
