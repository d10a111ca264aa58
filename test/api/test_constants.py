"""Constants go to numpy and back unchanged."""

import numpy as np
import pytest

from support import parse
from support.internals import constant_array, read_raw
from tosa_py import Builder

ELEMENTS = ["i1", "ui1", "i4", "i8", "ui8", "i48", "i64", "index", "bf16", "f16", "f8E4M3FN", "f64"]
ARRAYS = [
    np.array([[1, 0, -3], [2, 0, 1]] * 4),
    np.broadcast_to(1, (3, 7)),
    np.array(1),
    np.arange(6000).reshape(2, -1) % 5,
]


@pytest.mark.parametrize("resource", [None, "weights"])
@pytest.mark.parametrize("element", ELEMENTS)
def test_round_trip(element, resource):
    module = parse("")
    builder = Builder(module.body, module.operation.location)
    for array in ARRAYS:
        read = constant_array(builder.constant(array, element, resource=resource))
        kept = array & 1 if element == "ui1" else array
        assert np.array_equal(read, kept.astype(read.dtype))


def test_tf32_is_not_read_past_its_end():
    module = parse("module attributes {test.data = dense<[1.0, 2.0]> : tensor<2xtf32>} {}")
    assert read_raw(module.operation.attributes["test.data"]) is None


def test_a_view_of_a_resource_keeps_its_context_alive():
    module = parse("")
    weights = Builder(module.body, module.operation.location).constant(
        ARRAYS[3], "i32", resource="w"
    )
    view = constant_array(weights)
    del module, weights
    assert np.array_equal(view, ARRAYS[3])
