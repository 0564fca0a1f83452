import pytest

from kindpull._testing.matching import matches


@pytest.mark.parametrize(
    ("found", "wanted", "loosely", "exactly"),
    [
        (None, [], True, True),
        (0, None, False, False),
        (False, None, False, False),
        (1, True, False, False),
        (None, False, False, False),
        ([1, 2], [2, 1], True, False),
        ([1], [1, 1], False, False),
        ([{"a": 1, "b": 2}, {"a": 1}], [{"a": 1}, {"b": 2}], True, False),
        ({"a": [1, 2], "b": 3}, {"a": [1, 2]}, True, True),
    ],
)
def test_what_matches(found, wanted, loosely, exactly):
    assert [matches(found, wanted, exact=each) for each in (False, True)] == [loosely, exactly]
