// Walks over nested lists, tuples and dicts. Every call of a transform makes several, and in Python
// they would take longer than a small program does.
#include "binding.hpp"

namespace ricci::python {
namespace {

bool is_branch(nb::handle node) {
  return nb::isinstance<nb::tuple>(node) || nb::isinstance<nb::list>(node) ||
         nb::isinstance<nb::dict>(node);
}

/// Turns a tree that holds itself into Python's RecursionError.
class Deeper {
 public:
  Deeper() {
    if (Py_EnterRecursiveCall(" in a nested list, tuple or dict") != 0) throw nb::python_error();
  }
  ~Deeper() { Py_LeaveRecursiveCall(); }
  Deeper(const Deeper&) = delete;
  Deeper& operator=(const Deeper&) = delete;
};

/// A subclass, such as OrderedDict, may have an order of its own.
nb::tuple children_of(nb::handle branch) {
  return nb::tuple(nb::isinstance<nb::dict>(branch) ? branch.attr("values")() : nb::borrow(branch));
}

template <typename Change>
nb::object map_leaves(nb::handle node, const Change& change) {
  if (!is_branch(node)) return node.is_none() ? nb::none() : change(node);
  const Deeper deeper;
  if (PyDict_CheckExact(node.ptr())) {
    nb::dict made;
    made.update(node);
    for (const auto [key, child] : made) made[key] = map_leaves(child, change);
    return made;
  }
  nb::list items;
  for (const nb::handle child : children_of(node)) items.append(map_leaves(child, change));
  if (PyList_CheckExact(node.ptr())) return items;
  if (PyTuple_CheckExact(node.ptr())) return nb::tuple(items);
  return nb::module_::import_("ricci._tree").attr("subclass_like")(node, items);
}

nb::object strip(nb::handle tree, nb::handle marker) {
  nb::list leaves;
  const nb::object skeleton = map_leaves(tree, [&](nb::handle leaf) {
    leaves.append(leaf);
    return nb::borrow(marker);
  });
  return nb::make_tuple(leaves, skeleton);
}

nb::object refill(nb::handle skeleton, nb::handle given) {
  const nb::tuple leaves(given);
  std::size_t next = 0;
  return map_leaves(skeleton, [&](nb::handle) -> nb::object {
    if (next == leaves.size()) throw nb::index_error("a tree has more leaves than were given");
    return leaves[next++];
  });
}

void add_outline(nb::handle node, nb::list& tensors, nb::handle describe, nb::list& outline) {
  if (node.type().is(nb::type<Tensor>())) {
    tensors.append(node);
    outline.append(nb::none());
  } else if (is_branch(node)) {
    const Deeper deeper;
    const nb::tuple children = children_of(node);
    outline.append(node.type());
    outline.append(nb::isinstance<nb::dict>(node) ? nb::object(nb::tuple(node))
                                                  : nb::int_(children.size()));
    for (const nb::handle child : children) add_outline(child, tensors, describe, outline);
  } else {
    outline.append(describe(node));
  }
}

/// Is equal for trees of one structure. A tensor is added to `tensors` and counts as None, and any
/// other leaf counts as what `describe` gives for it.
nb::object outline_of(nb::handle tree, nb::list tensors, nb::handle describe) {
  nb::list outline;
  add_outline(tree, tensors, describe, outline);
  return nb::tuple(outline);
}

}  // namespace

void bind_trees(nb::module_& module) {
  module.def("_strip", strip, "tree"_a, "marker"_a);
  module.def("_refill", refill, "skeleton"_a, "leaves"_a);
  module.def("_outline", outline_of, "tree"_a, "tensors"_a, "describe"_a);
}

}  // namespace ricci::python
