"""The algebra of views against numpy, on seeded chains of transposes and reshapes."""

import random

import numpy as np
import pytest

from tosa_py.passes.transposes import views
from tosa_py.passes.transposes.permutations import permute

SHAPE = (2, 2, 4, 2, 2)
DATA = np.arange(64).reshape(SHAPE)
SHAPES = [SHAPE, (4, 4, 4), (2, 16, 2), (8, 8), (2, 1, 4, 8), (4, 2, 2, 4)]


def random_view(pick):
    """A view of DATA, and the array that it stands for."""
    view, array = views.whole(SHAPE), DATA
    for _ in range(pick.randint(1, 2)):
        order, shape = tuple(pick.sample(range(array.ndim), array.ndim)), pick.choice(SHAPES)
        view = views.regroup(permute(view, order), shape)
        array = array.transpose(order).reshape(shape)
    return view, array


@pytest.mark.parametrize("seed", range(4))
def test_gather_gives_the_data_of_a_view(seed):
    pick = random.Random(seed)
    for _ in range(25):
        view, array = random_view(pick)
        dims, perms = views.gather(view)
        gathered = DATA.reshape(dims).transpose(perms).reshape(views.shape_of(view))
        np.testing.assert_array_equal(gathered, array)


@pytest.mark.parametrize("seed", range(4))
def test_detour_leads_from_one_view_to_another(seed):
    pick = random.Random(seed)
    for _ in range(50):
        (source, given), (wanted, expected) = random_view(pick), random_view(pick)
        start, order = views.detour(views.memory_order(source), wanted)
        moved = given.reshape(views.shape_of(start)).transpose(order)
        np.testing.assert_array_equal(moved.ravel(), expected.ravel())
