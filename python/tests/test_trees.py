"""Nested lists, tuples and dicts as the arguments and results of transforms."""

from collections import OrderedDict, defaultdict, namedtuple

import pytest

import ricci as rc

Pair = namedtuple("Pair", "left right")


def test_every_container_keeps_its_type_and_order():
    ordered = OrderedDict(a=rc.asarray(1.0), b=rc.asarray(2.0))
    ordered.move_to_end("a")
    tree = [ordered, Pair(rc.asarray(3.0), None), defaultdict(list, c=(rc.asarray(4.0),)), {}]

    def loss(given):
        return given[0]["a"] + 2 * given[0]["b"] + 3 * given[1].left + 4 * given[2]["c"][0]

    for slopes in (rc.grad(loss)(tree), rc.jit(rc.grad(loss))(tree)):
        assert list(map(type, slopes)) == [OrderedDict, Pair, defaultdict, dict]
        assert [(key, x.item()) for key, x in slopes[0].items()] == [("b", 2), ("a", 1)]
        assert (slopes[1].left.item(), slopes[1].right) == (3, None)
        assert slopes[2].default_factory is list
        assert slopes[2]["c"][0].item() == 4


def test_jit_tells_apart_trees_with_the_same_leaves():
    x = rc.ones(2)
    same = rc.jit(lambda given: given)
    trees = [[[x], x], [[x, x]], [x, [x]], ([x], x), {"a": x, "b": x}, {"b": x, "a": x}, Pair(x, x)]
    for tree in trees * 2:
        assert repr(same(tree)) == repr(tree)


def test_jit_tells_keywords_from_a_dict_among_the_arguments():
    x = rc.ones(2)
    count = rc.jit(lambda *args, **kwargs: (len(args), len(kwargs)))
    assert [count(x, a=x), count((x,), {"a": x}), count(x, {"a": x})] == [(1, 1), (2, 0), (2, 0)]


@pytest.mark.parametrize("transform", [rc.jit, rc.grad, rc.vmap])
def test_a_tree_that_holds_itself_is_refused(transform):
    tree = [rc.ones(2)]
    tree.append({"again": tree})
    with pytest.raises(RecursionError):
        transform(lambda given: given[0].sum())(tree)
