#include "backend/reference/sort.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/number.hpp"

namespace ricci::backend::reference {
namespace {

bool is_less(Value a, Value b, DType type) {
  if (!is_float(type)) return a.integer < b.integer;
  return std::isnan(b.real) ? !std::isnan(a.real) : a.real < b.real;
}

class RowInterpreter {
 public:
  RowInterpreter(const ir::Statement& statement, Environment environment, int index)
      : statement_(statement),
        environment_(std::move(environment)),
        address_(environment_, statement.target),
        body_(environment_, *statement.body),
        index_(index) {
    if (statement.filter) filter_.emplace(environment_, *statement.filter);
  }

  void sort(const ir::Sort& sort) {
    for_each_row([&] {
      std::vector<Value> values;
      std::vector<bool> passes;
      along_row([&](std::int64_t) {
        values.push_back(body_.value());
        passes.push_back(!filter_ || filter_->value().integer != 0);
      });
      std::vector<std::int64_t> order(values.size());
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, [&](std::int64_t a, std::int64_t b) {
        if (!passes[a] || !passes[b]) return passes[a] && !passes[b];
        if (sort.descending) std::swap(a, b);
        return is_less(values[a], values[b], statement_.body->type);
      });
      along_row([&](std::int64_t position) { store(order[position]); });
    });
  }

 private:
  /// Calls `visit` at each setting of the other indices, from `index` on.
  void for_each_row(const std::function<void()>& visit, int index = 0) {
    if (index == std::ssize(statement_.indices)) return visit();
    if (index == index_) return for_each_row(visit, index + 1);
    std::int64_t& position = environment_.point[index];
    for (position = 0; position < statement_.indices[index].extent; ++position) {
      for_each_row(visit, index + 1);
    }
  }

  void along_row(const std::function<void(std::int64_t)>& visit) {
    std::int64_t& position = environment_.point[index_];
    for (position = 0; position < statement_.indices[index_].extent; ++position) visit(position);
  }

  void store(Number value) {
    const int target = statement_.target.tensor;
    if (const auto offset = address_.offset()) {
      store_number(environment_.element(target, *offset), environment_.tensors[target].dtype,
                   value);
    }
  }

  const ir::Statement& statement_;
  Environment environment_;
  Evaluator address_;
  Evaluator body_;
  std::optional<Evaluator> filter_;
  int index_;
};

}  // namespace

void interpret_sort(const ir::Statement& statement, Environment environment) {
  if (environment.tensors[statement.target.tensor].layout.size() == 0) return;
  const ir::Sort& sort = *statement.sort();
  RowInterpreter(statement, std::move(environment), sort.index).sort(sort);
}

}  // namespace ricci::backend::reference
