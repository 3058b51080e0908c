#include "type_facts.hpp"

#include <unordered_map>
#include <utility>

namespace ricci::python {
namespace {

namespace nb = nanobind;

std::string name_of(nb::handle type) {
  const bool is_numpys = nb::getattr(type, "__module__", nb::none()).equal(nb::str("numpy"));
  return (is_numpys ? "numpy." : "") + std::string(nb::str(type.attr("__name__")).c_str());
}

TypeFacts examine(nb::handle type) {
  using enum TypeFacts::Scalar;
  TypeFacts facts = {name_of(type)};
  for (const nb::handle base : type.attr("__mro__")) {
    const std::string name = name_of(base);
    if (name == "numpy.bool" || name == "numpy.bool_") facts.scalar = Bool;
    if (name == "numpy.integer") facts.scalar = Integer;
    if (name == "numpy.floating") facts.scalar = Float;
  }
  return facts;
}

}  // namespace

const TypeFacts& type_of(nb::handle value) {
  constexpr std::size_t kMostKept = 256;
  // It holds the types, so that no other comes to lie at their addresses. The GIL guards it.
  using Known = std::unordered_map<PyObject*, std::pair<nb::object, TypeFacts>>;
  static Known& known = *new Known;
  const nb::handle type = value.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second.second;
  if (known.size() >= kMostKept) std::exchange(known, {}).clear();
  TypeFacts facts = examine(type);
  return known.try_emplace(type.ptr(), nb::borrow(type), std::move(facts)).first->second.second;
}

}  // namespace ricci::python
