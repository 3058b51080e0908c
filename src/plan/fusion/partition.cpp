#include "plan/fusion/partition.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "ir/rewrite/cycles.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

constexpr int kNever = std::numeric_limits<int>::max();
/// These bound the time to plan one part.
constexpr std::size_t kMostJoined = 12;
constexpr int kLongestHold = 40;
constexpr double kManyTimes = 8;
/// A smaller table is quickly stored and read again.
constexpr double kLeastTableBytes = 8 << 20;

/// Whether it goes over each of its operands many times, as a product of matrices does. Its time
/// then hardly depends on where they lie.
bool is_heavy(const Statement& statement) {
  const auto is_reused = [&](const ExprPtr& read) {
    return reuse_of(statement, read->access) > kManyTimes;
  };
  return count_points(statement, reduced_indices(statement)) > kManyTimes &&
         std::ranges::any_of(ir::nodes_of({statement.body}), [&](const ExprPtr& node) {
           return node->op == ir::Op::Read && is_reused(node) &&
                  (indices_of(node->access) & reduced_indices(statement)) != 0;
         });
}

/// Whether no statement of another call may share a part with it.
bool stands_apart(const Statement& statement) {
  return statement.check() || statement.scatters() || goes_in_order(statement);
}

class Partitioner {
 public:
  Partitioner(const ir::Program& program, const Target& target)
      : program_(program),
        statements_(program.statements),
        target_(target),
        is_intermediate_(find_intermediates(program)) {
    for (const Statement& statement : statements_) reads_.push_back(reads_of(statement));
  }

  /// Goes backwards, so that the parts after a stretch are known when its turn comes.
  std::vector<std::vector<int>> run() {
    const std::vector<bool> continues = find_stretches();
    for (int end = static_cast<int>(statements_.size()); end > 0;) {
      int first = end - 1;
      while (continues[first]) --first;
      place(first, end, home_of(first, end));
      end = first;
    }
    std::vector<std::vector<int>> parts;
    for (auto& [position, part] : parts_) parts.push_back(std::move(part));
    return parts;
  }

 private:
  /// The parts that use some memory, by the position of their last statement.
  struct Users {
    int first_reader = kNever;
    int last_reader = -1;
    int first_writer = kNever;
    bool is_read_heavily = false;
  };

  Users& users_of(int tensor) { return users_[memory_of(program_.tensors[tensor])]; }
  bool writes_argument(const Statement& statement) const {
    return program_.tensors[statement.target.tensor].argument >= 0;
  }

  /// One of what may be very many copies that put a tensor together.
  bool fills_piece(const Statement& statement) const {
    const ir::TensorInfo& target = program_.tensors[statement.target.tensor];
    return !reduces(statement) && !statement.scatters() && target.is_rewritten &&
           target.argument < 0 && !makes_whole_target(statement, target);
  }

  /// By tensor, whether it is far larger than all that it is computed from, as a table of pairs is.
  std::vector<bool> find_tables() const {
    std::vector<double> sources;
    for (const ir::TensorInfo& tensor : program_.tensors) sources.push_back(bytes_of(tensor));
    std::vector<bool> is_table(sources.size());
    for (std::size_t n = 0; n < statements_.size(); ++n) {
      const int target = statements_[n].target.tensor;
      if (!is_intermediate_[target]) continue;
      double greatest = 0;
      for (const ExprPtr& read : reads_[n])
        greatest = std::max(greatest, sources[read->access.tensor]);
      is_table[target] = sources[target] > std::max(kManyTimes * greatest, kLeastTableBytes);
      if (is_table[target]) sources[target] = greatest;
    }
    return is_table;
  }

  /// Whether each statement stays with the one before: within a call, a loop, or the life of a
  /// table.
  std::vector<bool> find_stretches() const {
    const int count = static_cast<int>(statements_.size());
    std::vector<bool> continues(count);
    std::vector<int> last_read(program_.tensors.size());
    for (int n = 0; n < count; ++n) {
      for (const ExprPtr& read : reads_[n]) last_read[read->access.tensor] = n;
      continues[n] = n > 0 && statements_[n].call == statements_[n - 1].call &&
                     !goes_in_order(statements_[n]) && !goes_in_order(statements_[n - 1]) &&
                     statements_[n].strip == statements_[n - 1].strip &&
                     (statements_[n].strip > 0 || !fills_piece(statements_[n - 1]));
    }
    const std::vector<ir::Cycle> cycles = find_cycles(statements_);
    for (int n = 0; n < count; ++n) continues[n] = continues[n] || cycles[n].first < n;
    if (target_.interprets) return continues;
    const std::vector<bool> is_table = find_tables();
    for (int n = 0, start = 0; n < count; ++n) {
      if (!continues[n]) start = n;
      const int tensor = statements_[n].target.tensor;
      const int last = last_read[tensor];
      if (!is_table[tensor] || last - start > kLongestHold ||
          statements_[last].strip != statements_[n].strip ||
          std::any_of(&statements_[n], &statements_[last] + 1, stands_apart)) {
        continue;
      }
      std::fill(continues.begin() + n + 1, continues.begin() + last + 1, true);
    }
    return continues;
  }

  int first_dependent(int first, int end) {
    int found = kNever;
    for (int n = first; n < end; ++n) {
      const Users& of_target = users_of(statements_[n].target.tensor);
      found = std::min({found, of_target.first_reader, of_target.first_writer});
      // A call that fails must find the writes before it done.
      if (writes_argument(statements_[n])) found = std::min(found, first_check_);
      for (const ExprPtr& read : reads_[n])
        found = std::min(found, users_of(read->access.tensor).first_writer);
    }
    return found;
  }

  bool can_join(int first, int end, int home) const {
    if (home == kNever || target_.interprets || statements_[home].strip != statements_[first].strip)
      return false;
    const std::vector<int>& part = parts_.at(home);
    const auto is_apart = [&](int n) { return stands_apart(statements_[n]); };
    const auto stays = [](const Statement& each) { return stands_apart(each) || is_heavy(each); };
    return part.size() + (end - first) <= kMostJoined && std::ranges::none_of(part, is_apart) &&
           std::none_of(&statements_[first], &statements_[end - 1] + 1, stays);
  }

  /// A stretch moves down into the part that alone reads what it makes, or else into a near one
  /// that reads the same intermediate. Otherwise it starts a part.
  int home_of(int first, int end) {
    const int dependent = first_dependent(first, end);
    // To move far would keep the inputs alive all that way.
    const auto is_near = [&](int home) { return home - end < static_cast<int>(kMostJoined); };
    int sibling = kNever;
    for (int n = first; n < end; ++n) {
      const int target = statements_[n].target.tensor;
      const Users& users = users_of(target);
      if (is_intermediate_[target] && users.first_reader == dependent &&
          users.last_reader == dependent && !users.is_read_heavily && is_near(dependent) &&
          can_join(first, end, dependent)) {
        return dependent;
      }
      for (const ExprPtr& read : reads_[n]) {
        const Users& others = users_of(read->access.tensor);
        if (is_intermediate_[read->access.tensor] && !others.is_read_heavily &&
            others.first_reader == others.last_reader &&
            reuse_of(statements_[n], read->access) <= 1) {
          sibling = std::min(sibling, others.first_reader);
        }
      }
    }
    return sibling <= dependent && is_near(sibling) && can_join(first, end, sibling) ? sibling
                                                                                     : end - 1;
  }

  void place(int first, int end, int home) {
    std::vector<int>& part = parts_[home];
    for (int n = end - 1; n >= first; --n) {
      part.insert(part.begin(), n);
      if (statements_[n].check()) first_check_ = home;
      int& first_writer = users_of(statements_[n].target.tensor).first_writer;
      first_writer = std::min(first_writer, home);
      const bool is_costly = is_heavy(statements_[n]);
      for (const ExprPtr& read : reads_[n]) {
        Users& users = users_of(read->access.tensor);
        users.first_reader = std::min(users.first_reader, home);
        users.last_reader = std::max(users.last_reader, home);
        users.is_read_heavily = users.is_read_heavily || is_costly;
      }
    }
  }

  const ir::Program& program_;
  const std::vector<Statement>& statements_;
  const Target& target_;
  std::vector<bool> is_intermediate_;
  std::vector<std::vector<ExprPtr>> reads_;
  std::map<int, Users> users_;
  std::map<int, std::vector<int>> parts_;
  int first_check_ = kNever;
};

}  // namespace

std::vector<std::vector<int>> partition(const ir::Program& program, const Target& target) {
  return Partitioner(program, target).run();
}

}  // namespace ricci::plan
