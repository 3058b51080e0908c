// Tensors as text:
//
//   tensor(f32, shape=(2, 3), origin=(-1, 0), device=cpu)
//   [[ 1.0,  2.5, -3.0],
//    [40.0,  nan,  6.0]]
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "api/grad/trace.hpp"
#include "api/jit/recorder.hpp"
#include "api/tensor_impl.hpp"
#include "api/transfer.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/layout.hpp"
#include "ricci/tensor.hpp"

namespace ricci {
namespace {

constexpr std::int64_t kMostElements = 1000;
constexpr std::size_t kLineWidth = 80;
/// Stands for the positions of an axis that are left out.
constexpr std::int64_t kGap = -1;

using Positions = std::vector<std::int64_t>;

Positions ends_of(std::int64_t size, std::int64_t head, std::int64_t tail) {
  Positions positions;
  if (size <= head + tail) {
    head = size;
    tail = 0;
  }
  for (std::int64_t n = 0; n < head; ++n) positions.push_back(n);
  if (head < size) positions.push_back(kGap);
  for (std::int64_t n = tail; n > 0; --n) positions.push_back(size - n);
  return positions;
}

std::int64_t count_shown(const std::vector<Positions>& shown) {
  std::int64_t count = 1;
  for (const Positions& positions : shown) {
    count *= std::ssize(positions) - std::count(positions.begin(), positions.end(), kGap);
  }
  return count;
}

/// All of a small tensor, and three positions at each end of a large one's axes. If that is still
/// too many, the outer axes show one at each end, and then only their first.
std::vector<Positions> choose_positions(const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  const std::int64_t ends = tensor.size() <= kMostElements ? kMostElements : 3;
  std::vector<Positions> shown;
  for (const std::int64_t size : shape) shown.push_back(ends_of(size, ends, ends));
  for (const int tail : {1, 0}) {
    for (std::size_t axis = 0; axis + 1 < shape.size(); ++axis) {
      if (count_shown(shown) > kMostElements) shown[axis] = ends_of(shape[axis], 1, tail);
    }
  }
  return shown;
}

int significant_digits(DType dtype) {
  switch (dtype) {
    case DType::BF16:
      return 3;
    case DType::F16:
      return 4;
    case DType::F32:
      return 6;
    default:
      return 9;
  }
}

std::string format_float(double value, DType dtype) {
  if (std::isnan(value)) return "nan";
  const int digits = significant_digits(dtype);
  // Below 1e9 the whole part is never cut short, and nor is the first decimal.
  const bool one_decimal =
      value == std::trunc(value) || std::abs(value) >= std::pow(10, digits - 1);
  if (one_decimal && std::abs(value) < 1e9) return fmt::format("{:.1f}", value);
  std::string text = fmt::format("{:.{}g}", value, digits);
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return text;
}

std::string format_number(Number number, DType dtype) {
  if (const auto* value = std::get_if<double>(&number)) return format_float(*value, dtype);
  if (dtype == DType::U64)
    return fmt::to_string(static_cast<std::uint64_t>(std::get<std::int64_t>(number)));
  return std::visit([](auto value) { return fmt::to_string(value); }, number);
}

std::string format_element(const Tensor& tensor, std::int64_t distance) {
  if (!is_complex(tensor.dtype()))
    return format_number(read_element(tensor, distance), tensor.dtype());
  Layout pair = dense_layout({2});
  pair.offset = 2 * (tensor.impl().layout.offset + distance);
  const Tensor parts = make_tensor(tensor.impl().storage, real_type(tensor.dtype()), pair);
  const std::string imaginary = format_element(parts, 1);
  return fmt::format("{}{}{}j", format_element(parts, 0), imaginary.starts_with('-') ? "" : "+",
                     imaginary);
}

/// The elements in nested brackets, lined up on their decimal points.
class Table {
 public:
  explicit Table(const Tensor& tensor) : tensor_(tensor), shown_(choose_positions(tensor)) {
    collect(0, 0);
    align();
    write(0);
  }

  const std::string& text() const { return text_; }

 private:
  void collect(std::size_t axis, std::int64_t distance) {
    if (axis == shown_.size()) {
      cells_.push_back(format_element(tensor_, distance));
      return;
    }
    for (const std::int64_t position : shown_[axis]) {
      if (position != kGap) collect(axis + 1, distance + position * tensor_.strides()[axis]);
    }
  }

  /// Finds the padding that lines up the points of plain decimals, and the width of a cell.
  void align() {
    const auto places_of = [](const std::string& cell) -> std::size_t {
      const std::size_t point = cell.find('.');
      const bool plain =
          point != std::string::npos && cell.find_first_of("ej") == std::string::npos;
      return plain ? cell.size() - point : 0;
    };
    std::size_t places = 0;
    for (const std::string& cell : cells_) places = std::max(places, places_of(cell));
    for (const std::string& cell : cells_) {
      padding_.push_back(places_of(cell) > 0 ? places - places_of(cell) : 0);
      width_ = std::max(width_, cell.size() + padding_.back());
    }
  }

  void write(std::size_t axis) {
    if (axis == shown_.size()) {
      const std::size_t after = padding_[next_cell_];
      const std::string& cell = cells_[next_cell_++];
      text_.append(width_ - after - cell.size(), ' ').append(cell).append(after, ' ');
      return;
    }
    text_ += '[';
    for (const std::int64_t position : shown_[axis]) {
      if (position != 0) separate(axis);
      if (position == kGap) {
        text_ += "...";
      } else {
        write(axis + 1);
      }
    }
    text_ += ']';
  }

  /// Rows go on their own lines, with a blank line between matrices.
  void separate(std::size_t axis) {
    const std::size_t axes_inside = shown_.size() - 1 - axis;
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    if (axes_inside == 0 && column + width_ + 3 <= kLineWidth) {
      text_ += ", ";
    } else {
      text_ += axes_inside >= 2 ? ",\n\n" : ",\n";
      text_.append(axis + 1, ' ');
    }
  }

  const Tensor& tensor_;
  std::vector<Positions> shown_;
  std::vector<std::string> cells_;
  /// The spaces after each cell.
  std::vector<std::size_t> padding_;
  std::size_t width_ = 0;
  std::size_t next_cell_ = 0;
  std::string text_;
};

/// Each read from a GPU waits, so a tensor that is shown whole comes over in one piece.
Tensor readable(const Tensor& tensor) {
  const bool comes_whole = !tensor.device().has_host_memory() && tensor.is_contiguous() &&
                           tensor.size() <= kMostElements;
  return comes_whole ? tape::detached(tensor).to(Device()) : tensor;
}

std::string header(const Tensor& tensor) {
  const Shape& origin = tensor.origin();
  const bool shifted = origin != Shape(origin.size(), 0);
  return fmt::format("tensor({}, shape={}{}, device={})", to_string(tensor.dtype()),
                     format_dims(tensor.shape()), shifted ? ", origin=" + format_dims(origin) : "",
                     tensor.device().name());
}

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (capture::is_tracing() || tensor.impl().storage->is_placeholder())
    return header(tensor) + "\ntraced by jit, and so without values";
  if (!hidden::axes_of(tensor).empty())
    return "for each example of vmap:\n" + to_string(hidden::with_all_axes(tape::detached(tensor)));
  return header(tensor) + '\n' + (tensor.size() == 0 ? "[]" : Table(readable(tensor)).text());
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace ricci
