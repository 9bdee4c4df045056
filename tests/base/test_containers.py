from kosumi.base.containers import by_first, reachable


def test_groups_keep_their_order():
    groups = by_first(zip("bab", range(3), strict=True))
    assert list(groups.items()) == [("b", [0, 2]), ("a", [1])]


def test_a_walk_ends_in_a_circle_and_asks_once_of_each_node():
    edges = {1: [2, 3], 2: [3], 3: [1], 4: [1]}
    assert reachable([1], edges.pop) == {1, 2, 3}
    assert edges == {4: [1]}
