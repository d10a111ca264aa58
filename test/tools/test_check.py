"""What the check computes for types that the reference model does not know."""

import numpy as np
import pytest

import tosa_py
from support import parse
from support.inspecting import dtype_of


def compared(module, inputs, *results, **options):
    """The check of a module against a runner that gives these results."""
    return tosa_py.compare(
        module, module, inputs=inputs, runner=lambda *_, **__: lambda *_: results, **options
    )


def assert_gives(module, inputs, *results):
    comparison = compared(module, inputs, *results, tolerance=0)
    assert comparison, comparison


def identity(type_):
    return parse(f"func.func @main(%x: {type_}) -> {type_} {{ return %x : {type_} }}")


def test_unsigned_casts_keep_their_meaning():
    module = parse("""
    func.func @main(%x: tensor<3xui8>, %y: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xui8>) {
      %0 = tosa.cast %x : (tensor<3xui8>) -> tensor<3xf32>
      %1 = tosa.cast %y : (tensor<3xf32>) -> tensor<3xui8>
      return %0, %1 : tensor<3xf32>, tensor<3xui8>
    }""")
    inputs = [np.uint8([0, 128, 255]), np.float32([-4, 200, 999])]
    assert_gives(module, inputs, np.float32([0, 128, 255]), np.uint8([0, 200, 255]))


@pytest.mark.parametrize(
    ("storage", "expected"), [("i8", [-1, 13.5, 13.5]), ("u8", [-1, 70, 77.5])]
)
def test_quant_casts_round_and_saturate(storage, expected):
    module = parse(f"""
    !q = tensor<?x!quant.uniform<{storage}:f32, 0.5:100>>
    func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {{
      %0 = quant.qcast %x : tensor<?xf32> to !q
      %1 = quant.dcast %0 : !q to tensor<?xf32>
      return %1 : tensor<?xf32>
    }}""")
    assert_gives(module, [np.float32([-1.1, 70, 500])], np.float32(expected))


@pytest.mark.parametrize("element", ["bf16", "f8E4M3FN", "f8E5M2"])
def test_small_floats_go_in_and_out(element):
    numbers = np.float32([-2, 0.5])
    assert_gives(identity(f"tensor<2x{element}>"), [numbers], numbers.astype(dtype_of(element)))


def test_a_negative_number_can_be_cubed():
    module = parse("""
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %three = "tosa.const"() <{values = dense<3.0> : tensor<1xf32>}> : () -> tensor<1xf32>
      %0 = tosa.pow %x, %three : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
      return %0 : tensor<2xf32>
    }""")
    assert_gives(module, [np.float32([-2, 3])], np.float32([-8, 27]))


def test_nan_on_one_side_is_infinitely_far():
    module, with_nan = identity("tensor<3xf32>"), np.float32([np.nan, 1, 2])
    assert_gives(module, [with_nan], with_nan)
    comparison = compared(module, [np.float32([0, 1, 2])], with_nan, tolerance=1e9)
    assert "largest difference inf (largest value 2): DIFFERENT" in str(comparison)


def test_integers_must_be_equal_by_default():
    numbers = np.int32([10**9, 5])
    comparison = compared(identity("tensor<2xi32>"), [numbers], numbers + np.int32([1, 0]))
    assert "largest difference 1 (largest value 1e+09): DIFFERENT" in str(comparison)


def test_a_failure_names_the_kind_of_input():
    text = """!t = tensor<64xf32>
    func.func @main(%x: !t) -> tensor<64xi8> {
      %0 = tosa.clamp %x {min_val = -128.0 : f32, max_val = 127.0 : f32} : (!t) -> !t
      %1 = tosa.cast %0 : (!t) -> tensor<64xi8>
      return %1 : tensor<64xi8>
    }"""
    before, after = parse(text), parse(text.replace("127.0", "20.0"))
    (line,) = tosa_py.compare(before, after).lines
    assert "fails on made-up floats that span the whole range of a Q, but passes on floats" in line
    assert "made-up" not in str(tosa_py.compare(before, after, inputs=[np.arange(64.0)]))
