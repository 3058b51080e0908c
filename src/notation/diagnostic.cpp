#include "notation/diagnostic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "notation/unicode.hpp"
#include "ricci/error.hpp"

namespace ricci::notation {
namespace {

/// A longer line is shown only around its first caret.
constexpr std::size_t kShownBytes = 160;

struct Line {
  Place place;
  int number = 1;
};

Line line_around(std::string_view text, std::size_t position) {
  Line line{{0, text.size()}};
  for (std::size_t at = 0; at < text.size();) {
    const Character character = character_at(text, at);
    if (is_line_break(character.code)) {
      if (at >= position) return {{line.place.begin, at}, line.number};
      if (text.substr(at, 2) != "\r\n") ++line.number;
      line.place.begin = at + character.bytes;
    }
    at += character.bytes;
  }
  return line;
}

Place shown_part(std::string_view text, Place line, std::size_t caret) {
  if (line.end - line.begin <= kShownBytes) return line;
  std::size_t begin = caret - std::min(caret - line.begin, kShownBytes / 2);
  const auto continues_character = [&] { return (text[begin] & 0xC0) == 0x80; };
  while (begin < caret && continues_character()) ++begin;
  return {begin, std::min(line.end, begin + kShownBytes)};
}

/// Two lines: the text, and the carets. `carets` is sorted, and its first lies on `line`.
std::string echo(std::string_view text, Place line, std::span<const std::size_t> carets) {
  const Place shown = shown_part(text, line, carets.front());
  std::string source = shown.begin > line.begin ? "... " : "";
  std::size_t column = source.size();
  std::string marks;
  for (std::size_t at = shown.begin;;) {
    if (std::ranges::binary_search(carets, at)) {
      marks.resize(column, ' ');
      marks += '^';
    }
    if (at >= shown.end) break;
    const Character character = character_at(text, at);
    const int width = character.valid ? width_of(character.code) : -1;
    if (width >= 0) {
      source += text.substr(at, character.bytes);
    } else {
      source += character.valid && is_space(character.code) ? ' ' : '?';
    }
    column += width >= 0 ? width : 1;
    at += character.bytes;
  }
  return fmt::format("\n  {}{}\n  {}", source, shown.end < line.end ? " ..." : "", marks);
}

/// Edits from `a` to `b`, where a swap of neighbours is one, and case does not count.
std::size_t distance(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) {
    return std::tolower(x) == std::tolower(y);
  };
  std::vector<std::size_t> earlier(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    earlier = previous;
    previous = row;
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = previous[j - 1] + (same(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({replace, previous[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], earlier[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string render(std::string_view text, const Diagnostic& diagnostic) {
  std::vector<std::size_t> carets;
  carets.reserve(diagnostic.places.size());
  for (const Place& place : diagnostic.places) carets.push_back(place.begin);
  std::ranges::sort(carets);

  std::string message = diagnostic.headline;
  for (auto next = carets.begin(); next != carets.end();) {
    const Line line = line_around(text, *next);
    if (next == carets.begin() && line.number > 1) {
      message += fmt::format(" (line {})", line.number);
    }
    message += echo(text, line.place, {next, carets.end()});
    next = std::upper_bound(next, carets.end(), line.place.end);
  }
  for (const std::string& note : diagnostic.notes) {
    if (!note.empty()) message += "\n  " + note;
  }
  return message;
}

std::string without_echo(std::string_view message) {
  std::string kept;
  std::size_t last_line = 0;
  for (std::size_t begin = 0, end = 0; begin < message.size(); begin = end) {
    end = std::min(message.find('\n', begin + 1), message.size());
    const std::string_view line = message.substr(begin, end - begin);
    if (line.ends_with('^') && line.find_first_not_of("\n ^") == std::string_view::npos) {
      kept.resize(last_line);
    } else {
      last_line = kept.size();
      kept += line;
    }
  }
  return kept;
}

void refuse(std::string_view text, const Diagnostic& diagnostic) {
  throw Error(render(text, diagnostic));
}

std::string suggestion(std::string_view name, std::span<const std::string> candidates) {
  constexpr std::size_t kLongestName = 64;
  if (name.size() > kLongestName) return {};
  const std::string* nearest = nullptr;
  std::size_t least = name.size() / 3 + 1;
  for (const std::string& candidate : candidates) {
    if (candidate == name || candidate.size() > kLongestName) continue;
    if (const std::size_t edits = distance(name, candidate); edits < least) {
      least = edits;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? fmt::format("did you mean {}?", *nearest) : "";
}

std::string listed(std::span<const std::string> items) {
  std::string list;
  for (std::size_t n = 0; n < items.size(); ++n) {
    if (n > 0) list += n + 1 == items.size() ? " and " : ", ";
    list += items[n];
  }
  return list;
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

}  // namespace ricci::notation
