"""The rules for IREE, and IREE's named parameters."""

import subprocess
import sysconfig
from pathlib import Path

import iree.runtime
import numpy as np

import tosa_py
from support import (
    assert_no_difference,
    op_counts,
    parse,
    results_of,
    transformed,
)
from support.kernel_layers import Layers
from support.products import rewritten

IREE = "tosa-legalize{target=iree-cpu}"


def on_iree(module, *inputs, weights=None):
    """Its compiler cannot load beside `mlir`, so it runs as a command."""
    flags = ["--iree-input-type=tosa", "--iree-hal-target-backends=llvm-cpu"]
    command = [Path(sysconfig.get_path("scripts"), "iree-compile"), "-", *flags]
    program = subprocess.run(
        command,
        input=module.operation.get_asm(print_generic_op_form=True).encode(),
        capture_output=True,
    )
    assert program.returncode == 0, program.stderr.decode()
    config, index = iree.runtime.Config("local-sync"), iree.runtime.ParameterIndex()
    if weights:
        index.load(str(weights))
    instance = config.vm_instance
    modules = iree.runtime.load_vm_modules(
        iree.runtime.create_io_parameters_module(instance, index.create_provider(scope="model")),
        iree.runtime.create_hal_module(instance, config.device),
        iree.runtime.VmModule.copy_buffer(instance, program.stdout),
        config=config,
    )
    return np.array(modules[-1].main(*inputs).to_host())


def test_float_convolutions_become_matmuls():
    layers = Layers(0)
    text = layers.text(*(layers.layer("conv2d", "f32") for _ in range(12)))
    after = rewritten(text, IREE)
    assert op_counts(after)["tosa.matmul"] >= 10
    assert_no_difference(tosa_py.compare(parse(text), after, inputs=layers.inputs))


def test_dynamic_shapes_and_i64_compile_after_preparing():
    types = "(tensor<?xi64>) -> tensor<?xf32>"
    text = f"""func.func @main(%x: tensor<?xi64>) -> tensor<?xf32> {{
      %y = tosa.cast %x : {types}
      return %y : tensor<?xf32>
    }}"""
    module = transformed(text, "tosa-prepare{target=iree-cpu}")
    assert on_iree(module, np.int32([0, -7, 2**31 - 128])).tolist() == [0, -7, 2**31 - 128]


def test_iree_maps_a_weight_and_its_transpose_from_one_tensor(tmp_path):
    layers, file = Layers(0), tmp_path / "weights.safetensors"
    weights, zero = np.arange(12).reshape(1, 3, 4), layers.constant([0], "f32")
    x = layers.argument(np.arange(6, dtype=np.float32).reshape(1, 2, 3), "f32")
    for each, type_ in ((weights, "1x2x4"), (weights.transpose(0, 2, 1), "1x2x3")):
        x = layers.op(
            "matmul", [x, layers.constant(each, "f32"), zero, zero], f"tensor<{type_}xf32>"
        )
    module = parse(layers.text(x))
    (expected,) = results_of(module, layers.inputs)
    tosa_py.run(module, tosa_py.WeightsAsInputs(file=str(file), min_bytes=16, iree_parameters=True))
    assert op_counts(module)["util.global"] == 1
    assert np.array_equal(on_iree(module, *layers.inputs, weights=file), expected)
