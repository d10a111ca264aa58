"""Each module runs with open shapes on this CPU, and with fixed ones on the reference model."""

import numpy as np
import pytest

import tosa_py
from support import op_counts, parse, results_of, transformed
from tosa_py import FixShapes, TosaPyError

X = np.arange(48, dtype="f").reshape(2, 3, 8)
HEAD = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %b = tensor.dim %x, %c0 : !x
  %l = tensor.dim %x, %c1 : !x
  %tb = tosa.dim %x {axis = 0 : i32} : (!x) -> !s
  %tl = tosa.dim %x {axis = 1 : i32} : (!x) -> !s
  %one = tosa.const_shape {values = dense<1> : tensor<1xindex>} : () -> !s
"""
# A loop that runs no round sends the whole function to numpy.
LOOP = """
  %no = "tosa.const"() {values = dense<false> : tensor<i1>} : () -> tensor<i1>
  %y = "tosa.while_loop"(%r) ({
  ^bb0(%a: !r):
    tosa.yield %no : tensor<i1>
  }, {
  ^bb0(%a: !r):
    tosa.yield %a : !r
  }) : (!r) -> !r
"""
CASES = {
    "heads": (
        "%r = tensor.expand_shape %x [[0], [1], [2, 3]] output_shape [%b, %l, 2, 4] : !x into !r",
        lambda x: x.reshape(*x.shape[:2], 2, 4),
    ),
    "rows": (
        "%r = tensor.collapse_shape %x [[0, 1], [2]] : !x into !r",
        lambda x: x.reshape(-1, 8),
    ),
    "tile": (
        """%n = tosa.div_ceil_shape %tl, %tb : (!s, !s) -> !s
        %s = tosa.concat_shape %one, %n, %one : (!s, !s, !s) -> !tosa.shape<3>
        %r = tosa.tile %x, %s : (!x, !tosa.shape<3>) -> !r""",
        lambda x: np.tile(x, (1, -(-x.shape[1] // len(x)), 1)),
    ),
    "last-token": (
        """%at = arith.subi %l, %c1 : index
        %r = tensor.extract_slice %x[0, %at, 0] [%b, 1, 8] [1, 1, 1] : !x to !r""",
        lambda x: x[:, -1],
    ),
    "every-other": (
        """%n = arith.ceildivsi %l, %c2 : index
        %three = arith.addi %c1, %c2 : index
        %r = tensor.extract_slice %x[0, 0, 1] [%b, %n, %three] [1, 2, 3] : !x to tensor<?x?x?xf32>
        """,
        lambda x: x[:, ::2, 1::3],
    ),
    "reshape": (
        """%n = arith.muli %l, %c2 : index
        %four = arith.addi %c2, %c2 : index
        %s = tensor.from_elements %n, %b, %four : tensor<3xindex>
        %r = tensor.reshape %x(%s) : (!x, tensor<3xindex>) -> !r""",
        lambda x: x.reshape(-1, len(x), 4),
    ),
    "length-as-number": (
        """%i = arith.index_cast %l : index to i64
        %f = arith.sitofp %i : i64 to f32
        %t = tensor.from_elements %f : tensor<1x1x1xf32>
        %r = tosa.add %x, %t : (!x, tensor<1x1x1xf32>) -> !r""",
        lambda x: x + x.shape[1],
    ),
}


def text_of(body, expected, loop=""):
    dims = "".join("?x" for _ in expected(X).shape)
    if "to !r" in body:
        dims = {4: "?x?x2x4x", 2: "?x8x"}[expected(X).ndim]
    return f"""!x = tensor<?x?x8xf32> !r = tensor<{dims}f32> !s = !tosa.shape<1>
    func.func @main(%x: !x) -> !r {{ {HEAD} {body} {loop}
      return {"%y" if loop else "%r"} : !r
    }}"""


@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_fixed_shapes_give_plain_tosa(body, expected):
    module = transformed(text_of(body, expected), FixShapes(shapes={0: X.shape}))
    assert "?" not in str(module)
    assert {name.partition(".")[0] for name in op_counts(module)} == {"builtin", "func", "tosa"}
    np.testing.assert_array_equal(results_of(module, [X])[0], expected(X))


@pytest.mark.parametrize("loop", ["", LOOP], ids=["jit", "numpy"])
@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_a_cpu_takes_any_shape(body, expected, loop):
    module = transformed(text_of(body, expected, loop), tosa_py.Prepare(target="host"))
    network = tosa_py.compile(module, threads=1)
    for x in (X, X.reshape(1, 6, 8)):
        np.testing.assert_array_equal(network(x), expected(x))


NAMED = """func.func @main(%a: tensor<?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32>
    attributes {tf.entry_function = {inputs = "ids:0,mask"}} {
  return %b : tensor<?x?xf32>
}"""


def test_an_argument_goes_by_its_name_and_a_size_may_stay_open():
    module = transformed(NAMED, "tosa-fix-shapes{shapes=ids:0=5,mask=?x7}")
    assert "(%arg0: tensor<5xf32>, %arg1: tensor<?x7xf32>) -> tensor<?x7xf32>" in str(module)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({"masks": (1, 1)}, r"no argument 'masks'; it has 0 \(ids:0\), 1 \(mask\)"),
        ({"mask": (1, 1), 1: (1, 2)}, "two shapes"),
        ({1: (2**40, 2**40)}, "too large"),
        ({0: (-2,)}, "with sizes from 1"),
    ],
)
def test_a_wrong_shape_changes_nothing(shapes, message):
    module = parse(NAMED)
    before = str(module)
    with pytest.raises(TosaPyError, match=message):
        tosa_py.run(module, FixShapes(shapes=shapes))
    assert str(module) == before
