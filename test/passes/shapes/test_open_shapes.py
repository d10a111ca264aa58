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


def of_a_vector(body, more=""):
    return f"""!x = tensor<?xf32> !s = !tosa.shape<1>
    func.func @main(%x: !x {more}) -> !x {{
      %c0 = arith.constant 0 : index
      %c3 = arith.constant 3 : index
      %l = tensor.dim %x, %c0 : !x
      %is_long = arith.cmpi sgt, %l, %c3 : index
      %zero = tosa.const_shape {{values = dense<0> : tensor<1xindex>}} : () -> !s
      %three = tosa.const_shape {{values = dense<3> : tensor<1xindex>}} : () -> !s
      {body}
      return %r : !x
    }}"""


CUT_IF = """%r = "tosa.cond_if"(%c, %x) ({
    ^bb0(%a: !x):
      %start = tosa.const_shape {values = dense<0> : tensor<1xindex>} : () -> !s
      %size = tosa.const_shape {values = dense<3> : tensor<1xindex>} : () -> !s
      %cut = tosa.slice %a, %start, %size : (!x, !s, !s) -> tensor<3xf32>
      tosa.yield %cut : tensor<3xf32>
    }, {
    ^bb0(%a: !x):
      tosa.yield %a : !x
    }) : (tensor<i1>, !x) -> !x"""
AT_MOST_THREE = {
    "tosa": f"%c = tensor.from_elements %is_long : tensor<i1> {CUT_IF}",
    "tosa-compares": f"""%i = arith.index_cast %l : index to i32
    %t = tensor.from_elements %i : tensor<i32>
    %most = "tosa.const"() {{values = dense<3> : tensor<i32>}} : () -> tensor<i32>
    %c = tosa.greater %t, %most : (tensor<i32>, tensor<i32>) -> tensor<i1> {CUT_IF}""",
    "nested-scf": """%r = scf.if %is_long -> !x {
      %n = scf.if %is_long -> index { scf.yield %c3 : index } else { scf.yield %c0 : index }
      %cut = tensor.extract_slice %x[0] [%n] [1] : !x to !x
      scf.yield %cut : !x
    } else {
      scf.yield %x : !x
    }""",
}


@pytest.mark.parametrize("length", [2, 5])
@pytest.mark.parametrize("body", AT_MOST_THREE.values(), ids=AT_MOST_THREE)
def test_sizes_decide_a_branch(body, length):
    text, x = of_a_vector(body), np.arange(length, dtype="f")
    np.testing.assert_array_equal(tosa_py.compile(parse(text), threads=1)(x), x[:3])
    module = transformed(text, FixShapes(shapes={0: x.shape}))
    assert set(op_counts(module)) <= {
        *("builtin.module", "func.func", "func.return", "tosa.slice", "tosa.const_shape")
    }
    np.testing.assert_array_equal(results_of(module, [x])[0], x[:3])


def test_a_branch_stays_if_the_rounds_of_a_loop_differ():
    body = """%r = scf.for %i = %c0 to %l step %c3 iter_args(%a = %x) -> !x {
      %n = tensor.dim %a, %c0 : !x
      %is_short = arith.cmpi slt, %n, %c3 : index
      %next = scf.if %is_short -> !x {
        %twice = tosa.concat %a, %a {axis = 0 : i32} : (!x, !x) -> !x
        scf.yield %twice : !x
      } else {
        scf.yield %a : !x
      }
      scf.yield %next : !x
    }"""
    assert op_counts(transformed(of_a_vector(body), FixShapes(shapes={0: (1,)})))["scf.if"] == 1


def test_only_the_branch_that_runs_must_suit_the_shapes():
    network = tosa_py.compile(parse(of_a_vector(CUT_IF, ", %c: tensor<i1>")), threads=1)
    x = np.float32([4, 5])
    np.testing.assert_array_equal(network(x, np.array(False)), x)
    with pytest.raises(TosaPyError, match="leaves its input"):
        network(x, np.array(True))


def test_a_size_that_comes_to_minus_one_is_not_the_rest():
    body = """%length = tosa.dim %x {axis = 0 : i32} : (!x) -> !s
    %n = tosa.sub_shape %length, %three : (!s, !s) -> !s
    %r = tosa.slice %x, %zero, %n : (!x, !s, !s) -> !x"""
    network = tosa_py.compile(parse(of_a_vector(body)), threads=1)
    np.testing.assert_array_equal(network(np.float32([4, 5, 6, 7])), [4])
    with pytest.raises(TosaPyError, match="too small"):
        network(np.float32([4, 5]))


def test_the_check_takes_open_sizes_from_the_second_module():
    text = text_of(*CASES["rows"])
    comparison = tosa_py.compare(parse(text), transformed(text, FixShapes(shapes={0: (3, -1, 8)})))
    assert comparison, comparison
