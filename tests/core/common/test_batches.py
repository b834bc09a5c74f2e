import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentv_core.common.batches import in_batches


@given(st.lists(st.integers()))
def test_every_item_comes_once_and_in_order(items):
    batches = list(in_batches(items))
    assert [item for batch in batches for item in batch] == items
    assert all(batches)


def test_an_error_comes_after_the_items_before_it():
    seen = []
    with pytest.raises(ZeroDivisionError):
        seen.extend(item for batch in in_batches(6 // n for n in (1, 2, 0)) for item in batch)
    assert seen == [6, 3]


def test_an_item_that_is_slow_to_make_is_not_held_with_the_next():
    def slowly():
        for number in range(3):
            time.sleep(0.01)
            yield number

    assert list(in_batches(slowly())) == [[0], [1], [2]]
