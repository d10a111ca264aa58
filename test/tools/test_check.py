"""What the check computes for types that the reference model does not know."""

import numpy as np
import pytest

from support import parse, results_of
from support.internals import difference


def test_unsigned_casts_keep_their_meaning():
    module = parse("""
    func.func @main(%x: tensor<3xui8>, %y: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xui8>) {
      %0 = tosa.cast %x : (tensor<3xui8>) -> tensor<3xf32>
      %1 = tosa.cast %y : (tensor<3xf32>) -> tensor<3xui8>
      return %0, %1 : tensor<3xf32>, tensor<3xui8>
    }""")
    widened, narrowed = results_of(module, [np.uint8([0, 128, 255]), np.float32([-4, 200, 999])])
    assert widened.tolist() == [0, 128, 255]
    assert narrowed.tolist() == [0, 200, 255]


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
    assert results_of(module, [np.float32([-1.1, 70, 500])])[0].tolist() == expected


@pytest.mark.parametrize("element", ["bf16", "f8E4M3FN", "f8E5M2"])
def test_small_floats_go_in_and_out(element):
    type_ = f"tensor<2x{element}>"
    module = parse(f"func.func @main(%x: {type_}) -> {type_} {{ return %x : {type_} }}")
    assert results_of(module, [np.float32([-2, 0.5])])[0].tolist() == [-2, 0.5]


def test_a_negative_number_can_be_cubed():
    module = parse("""
    func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %three = "tosa.const"() <{values = dense<3.0> : tensor<1xf32>}> : () -> tensor<1xf32>
      %0 = tosa.pow %x, %three : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
      return %0 : tensor<2xf32>
    }""")
    assert results_of(module, [np.float32([-2, 3])])[0].tolist() == [-8, 27]


def test_nan_on_one_side_is_infinitely_far():
    assert difference(np.array([np.nan, 1]), np.array([np.nan, 1])).largest == 0
    assert not difference(np.array([0.0, 1]), np.array([np.nan, 1])).within(1e9, 0)


def test_integers_must_be_equal_by_default():
    assert not difference(np.array([10**9]), np.array([10**9 + 1])).within(None, 0)
