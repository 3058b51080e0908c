// Runs hand-written loop IR on the cpu device.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <vector>

#include "backend/device.hpp"
#include "plan/loop/operators.hpp"
#include "ricci/dtype.hpp"
#include "ricci/number.hpp"

namespace ricci::harness {

const plan::Target& host_target();

/// Compiles what `builder` holds, and runs one task.
void run(loop::Builder& builder, std::initializer_list<void*> buffers);

/// Writes a loop from 0 up to a count that the kernel does not know.
void repeat(loop::Builder& builder, std::int64_t count,
            const std::function<void(loop::Value)>& body);

struct Column {
  DType dtype;
  std::vector<Number> values;
};

using Map = std::function<loop::Value(std::span<const loop::Value>)>;

/// Applies `map` to the decoded rows of `columns`, `lanes` at a time, and encodes to `result`.
std::vector<Number> map_rows(const std::vector<Column>& columns, DType result, int lanes,
                             const Map& map);

/// Every pair of `values`, as two columns.
std::vector<Column> all_pairs(const Column& values);

/// Equal, with the sign of a zero; or both NaN.
bool is_identical(const Number& a, const Number& b);

/// Zeros, infinities, NaN, and values at and beside the ends of the types, in both signs.
Column special_values(DType dtype);

}  // namespace ricci::harness
