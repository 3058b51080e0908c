#include "notation/contraction.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace ricci::notation {
namespace {

std::set<std::string> names_in(const Node& read) {
  std::set<std::string> names;
  for_each_node(read, [&](const Node& node) {
    if (node.kind == Kind::Name) names.insert(node.name);
  });
  return names;
}

void count_in_factors(const Node& node, std::map<std::string, int>& counts) {
  if (node.kind == Kind::Read) {
    for (const std::string& name : names_in(node)) ++counts[name];
  } else if (node.is_operator("*")) {
    for (const Node& factor : node.operands) count_in_factors(factor, counts);
  } else if (node.is_operator("/")) {
    count_in_factors(node.operands[0], counts);
  }
}

}  // namespace

bool is_contraction(const Statement& statement) {
  if (statement.reducer && statement.reducer->name != "+") return false;
  std::map<std::string, int> counts;
  count_in_factors(statement.body, counts);
  for (const std::string& kept : names_in(statement.target)) counts.erase(kept);
  return std::ranges::any_of(counts, [](const auto& entry) { return entry.second > 1; });
}

}  // namespace ricci::notation
