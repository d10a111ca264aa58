"""No two live tensors of a compiled function share memory."""

import re

import numpy as np
import pytest

import tosa_py
from support import op_counts, parse, transformed


@pytest.mark.parametrize(("name", "combine"), [("sum", np.sum), ("max", np.max)])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 1, 0)])
def test_reductions_of_one_shape(name, combine, order):
    whole, kept, flat = "tensor<2x3x4xi32>", "tensor<2x1x4xi32>", "tensor<2x4xi32>"
    lines = [
        f"""%r{i} = tosa.reduce_{name} %x{i} {{axis = 1 : i32}} : ({whole}) -> {kept}
            %y{i} = tosa.reshape %r{i}, %shape : ({kept}, !tosa.shape<2>) -> {flat}"""
        for i in range(3)
    ]
    types = ", ".join([flat] * 3)
    module = parse(f"""func.func @main(%x0: {whole}, %x1: {whole}, %x2: {whole}) -> ({types}) {{
      %shape = tosa.const_shape {{values = dense<[2, 4]> : tensor<2xindex>}} : () -> !tosa.shape<2>
      {" ".join(lines)}
      return {", ".join(f"%y{i}" for i in order)} : {types} }}""")
    inputs = np.random.default_rng(0).integers(-99, 99, (3, 2, 3, 4), np.int32)
    expected = combine(inputs, axis=2)[list(order)]
    np.testing.assert_array_equal(tosa_py.compile(module)(*inputs), expected)


_READ_TWICE = """func.func @main(%x: tensor<9xf32>) -> (tensor<9xf32>, tensor<9xf32>) {
  %0 = tosa.sin %x : (tensor<9xf32>) -> tensor<9xf32>
  %1 = tosa.abs %0 : (tensor<9xf32>) -> tensor<9xf32>
  %2 = tosa.exp %1 : (tensor<9xf32>) -> tensor<9xf32>
  %3 = tosa.sub %x, %0 : (tensor<9xf32>, tensor<9xf32>) -> tensor<9xf32>
  return %2, %3 : tensor<9xf32>, tensor<9xf32> }"""


@pytest.mark.parametrize("is_merged", [False, True])
def test_a_tensor_lives_until_its_last_kernel(is_merged):
    module = transformed(_READ_TWICE, "tosa-x86-kernels,cse")
    assert op_counts(module)["bufferization.to_buffer"] == 3
    if is_merged:
        module = transformed(re.sub(r"tosa_py.kernel = \d+", "any = 0", str(module)), "cse")
        assert op_counts(module)["bufferization.to_buffer"] == 2
    x = np.arange(9, dtype=np.float32)
    expected = np.exp(abs(np.sin(x))), x - np.sin(x)
    np.testing.assert_allclose(tosa_py.compile(module)(x), expected, rtol=1e-5)
