"""Weights that a pass does not change are never copied into Python."""

import tracemalloc

import numpy as np
import pytest

import tosa_py
from support import op_counts, parse, transformed
from support.inspecting import walk
from tosa_py import Builder

TEXT = """
func.func @main(%x: tensor<1x2x2048xf32>) -> tensor<1x2x2048xf32> {
  %w = "tosa.const"() <{values = dense<0.0> : tensor<1x2048x2048xf32>}>
    : () -> tensor<1x2048x2048xf32>
  %zp = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %0 = tosa.matmul %x, %w, %zp, %zp : (tensor<1x2x2048xf32>, tensor<1x2048x2048xf32>,
    tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2048xf32>
  %1 = tosa.transpose %0 {perms = array<i32: 0, 2, 1>}
    : (tensor<1x2x2048xf32>) -> tensor<1x2048x2xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 2, 1>}
    : (tensor<1x2048x2xf32>) -> tensor<1x2x2048xf32>
  return %2 : tensor<1x2x2048xf32>
}"""


@pytest.mark.parametrize("resource", [None, "weights"])
@pytest.mark.parametrize("pipeline", ["tosa-reduce-transposes", "tosa-minimize-transposes"])
def test_passing_through_allocates_little(pipeline, resource, tmp_path):
    # So that imports do not count.
    tosa_py.write_module(transformed(TEXT, pipeline), tmp_path / "out.mlirbc")
    module = parse(TEXT)
    splat = walk(module.operation)[2]
    weights = np.arange(2048 * 2048, dtype=np.float32).reshape(1, 2048, 2048)
    splat.result.replace_all_uses_with(Builder(splat).constant(weights, "f32", resource=resource))
    tracemalloc.start()
    tosa_py.run(module, pipeline)
    tosa_py.write_module(module, tmp_path / "out.mlirbc")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert op_counts(module)["tosa.transpose"] == 0
    assert peak < weights.nbytes / 10
