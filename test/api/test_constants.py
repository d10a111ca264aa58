"""Constants go to numpy and back unchanged."""

import gc

import numpy as np
import pytest

from support import parse
from support.inspecting import constants
from tosa_py import Builder

ELEMENTS = ["i1", "ui1", "i4", "i8", "ui8", "i48", "i64", "index", "bf16", "f16", "f8E4M3FN", "f64"]
ARRAYS = [
    np.array([[1, 0, -3], [2, 0, 1]] * 4),
    np.broadcast_to(1, (3, 7)),
    np.array(1),
    np.arange(6000).reshape(2, -1) % 5,
]


def holding(arrays, element, resource):
    """A module in which an op that is not dead reads a constant for each array."""
    module = parse("func.func @main() { return }")
    builder = Builder(module.body.operations[0].regions[0].blocks[0].operations[0])
    values = [builder.constant(array, element, resource=resource) for array in arrays]
    module.context.allow_unregistered_dialects = True
    builder.create("test.use", values, [])
    return module


@pytest.mark.parametrize("resource", [None, "weights"])
@pytest.mark.parametrize("element", ELEMENTS)
def test_round_trip(element, resource):
    for array, read in zip(ARRAYS, constants(holding(ARRAYS, element, resource)), strict=True):
        kept = array & 1 if element == "ui1" else array
        assert np.array_equal(read, kept.astype(read.dtype))


def test_tf32_is_not_read_past_its_end():
    module = parse("""func.func @main() -> tensor<2xtf32> {
      %0 = "tosa.const"() {values = dense<[1.0, 2.0]> : tensor<2xtf32>} : () -> tensor<2xtf32>
      return %0 : tensor<2xtf32>
    }""")
    assert constants(module) == [None]


def test_a_view_of_a_resource_keeps_its_context_alive():
    (view,) = constants(holding(ARRAYS[3:], "i32", "w"))
    gc.collect()
    assert np.array_equal(view, ARRAYS[3])
