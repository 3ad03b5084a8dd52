from flatpack import flatten


def test_nested_lists():
    assert flatten([1, [2, [3]], 4]) == [1, 2, 3, 4]


def test_tuples():
    assert flatten([(1, 2), (3,)]) == [1, 2, 3]


def test_strings_stay_whole():
    assert flatten(["ab", ["cd"]]) == ["ab", "cd"]
