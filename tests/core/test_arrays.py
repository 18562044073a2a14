import numpy as np
import pytest

from tasks.arrays import distinct_columns, equal_pairs, index_in, stable_order


@pytest.mark.parametrize("shape", [(1, 9), (3, 200), (4, 1), (2, 0)])
def test_distinct_columns_are_numpys(shape):
    table = np.random.default_rng(0).integers(-2, 3, shape)
    np.testing.assert_array_equal(distinct_columns(table), np.unique(table, axis=1))


def test_equal_pairs_are_all_found_in_order():
    left, right = np.random.default_rng(0).integers(0, 25, (2, 40))
    np.testing.assert_array_equal(equal_pairs(left, right), np.nonzero(left[:, None] == right))


@pytest.mark.parametrize(("least", "step"), [(0, 1), (-9, 1), (0, 2**56)])
def test_small_and_large_numbers_are_sorted_and_found_alike(least, step):
    numbers = least + np.random.default_rng(0).integers(0, 60, 90) * step
    assert stable_order(numbers).tolist() == sorted(range(90), key=numbers.__getitem__)
    ordered, wanted = np.unique(numbers), least + np.arange(-5, 70) * step
    places = {number: at for at, number in enumerate(ordered)}
    assert index_in(ordered, wanted).tolist() == [places.get(each, -1) for each in wanted]
