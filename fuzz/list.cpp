// Any text is either refused or read as a list, and likewise as a number.
#include "ricci/io.hpp"

namespace {

template <typename Parse>
void parse_or_refuse(const Parse& parse, std::string_view text) {
  try {
    parse(text);
  } catch (const ricci::Error&) {
    // A refusal is a right answer.
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  parse_or_refuse(ricci::io::parse_list, text);
  parse_or_refuse(ricci::io::parse_number, text);
  return 0;
}
