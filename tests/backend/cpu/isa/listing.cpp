#include "backend/cpu/isa/listing.hpp"

#include <map>
#include <regex>
#include <sstream>

namespace ricci::test {
namespace {

void add_instruction(Listing& listing, const std::string& line) {
  // Apple puts the shape after the instruction, and others after the register.
  static const std::regex vector(R"(\t(v(fn?m|add|mul|sub|min|max|div)\w*p[sd]\s)"
                                 R"(|f(ml|add|mul|sub|abd|min|max|div)\w*(\.\d[sd]|\sv\d)))");
  static const std::regex scalar(R"(\t(v(fn?m|add|mul|sub|min|max|div|sqrt|cvt|u?comi)\w*s[sd]\s)"
                                 R"(|f(?!mov)\w+\s[hsd]\d))");
  static const std::regex lane(
      R"(\t(v(pinsr|pextr|insertps|extractps|p?gather|p?scatter))"
      R"(|(ld1|st1)\b.*\[\d+\]|[us]?mov\b.*\s[wx]\d.*\]|mov\b.*\], [wx]\d))");
  static const std::regex stack(R"((16|32|64)-byte (Folded )?(Spill|Reload))");
  const auto starts = [&](const std::regex& pattern) {
    return std::regex_search(line, pattern, std::regex_constants::match_continuous) ? 1 : 0;
  };
  listing.text += line + "\n";
  listing.vector_arithmetic += starts(vector);
  listing.scalar_arithmetic += starts(scalar);
  listing.lane_moves += starts(lane);
  if (line.starts_with("\tcall") || line.starts_with("\tbl\t") || line.starts_with("\tblr\t")) {
    ++listing.calls;
  }
  // A pair of AArch64's general registers has 16 bytes too.
  if (line.find("-byte") != line.npos && line.find("p\tx") == line.npos &&
      std::regex_search(line, stack)) {
    ++(line.ends_with("Spill") ? listing.spills : listing.reloads);
  }
}

bool is_instruction(const std::string& line) {
  return line.size() > 1 && line[0] == '\t' && line[1] >= 'a' && line[1] <= 'z';
}

}  // namespace

Listing read_all(const std::string& assembly) {
  Listing all;
  std::istringstream lines(assembly);
  for (std::string line; std::getline(lines, line);) {
    if (is_instruction(line)) add_instruction(all, line);
  }
  return all;
}

std::vector<Listing> read_innermost_loops(const std::string& assembly) {
  // A loop's blocks may lie anywhere, but a comment on each names the first.
  std::map<std::string, std::string> code;
  std::vector<std::string> innermost;
  std::string header;
  std::istringstream lines(assembly);
  for (std::string line; std::getline(lines, line);) {
    const auto label = [&](char end) {
      const std::size_t start = line.find("BB");
      return line.substr(start, line.find(end, start) - start);
    };
    if (line.starts_with(".LBB") || line.starts_with("LBB")) header = label(':');
    if (line.find("%bb.") != line.npos) header.clear();
    if (const std::size_t at = line.find("in Loop: Header="); at != line.npos) {
      line.erase(0, at);
      header = label(' ');
    }
    if (line.find("Inner Loop Header") != line.npos) innermost.push_back(header);
    code[header] += line + "\n";
  }
  std::vector<Listing> loops;
  loops.reserve(innermost.size());
  for (const std::string& each : innermost) loops.push_back(read_all(code[each]));
  return loops;
}

}  // namespace ricci::test
