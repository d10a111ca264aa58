"""What `cpu.py` compares with: ONNX Runtime, IREE, and the CPU's own peak."""

import functools
import logging
import subprocess
import sysconfig
import time
import warnings
from pathlib import Path

import numpy as np
from mlir import ir

import tosa_py
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import block_ops, blocks, functions
from tosa_py.passes.cpu.code import Code
from tosa_py.passes.cpu.cpus import cpu_with
from tosa_py.targets.machine import cpu_features


def write_int8_onnx(name: str, path: Path) -> None:
    """The torchvision network, quantized by ONNX Runtime to u8 × i8, its fastest form on x86."""
    import torch
    import torchvision
    from onnxruntime import quantization

    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.manual_seed(0)
    image, network = torch.randn(1, 3, 224, 224), torchvision.models.get_model(name)
    with torch.no_grad():
        for layer in network.modules():
            # Equal tensors would be exported once, behind `Identity` nodes that block fusion.
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.bias.normal_()
    floats = path.with_suffix(".float.onnx")
    torch.onnx.export(network.eval(), image, floats, input_names=["x"], dynamo=False)

    class Samples(quantization.CalibrationDataReader):
        get_next = functools.partial(next, iter([{"x": image.numpy()}]), None)

    kinds = quantization.QuantType
    quantization.quantize_static(
        floats, path, Samples(), activation_type=kinds.QUInt8, weight_type=kinds.QInt8
    )


def on_onnx_runtime(path: Path, threads: int):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    # Its threads may spin during a run, but not while the others are timed.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options)
    return lambda x: session.run(None, {"x": x})[0]


def compile_with_iree(source: Path) -> Path | None:
    """None if IREE refuses it. Its compiler cannot load beside `mlir`, so it runs as a command."""
    program = source.with_suffix(".vmfb")
    flags = [
        *("--iree-input-type=tosa", "--iree-hal-target-device=local"),
        *("--iree-hal-local-target-device-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=host"),
    ]
    command = [Path(sysconfig.get_path("scripts"), "iree-compile"), source, *flags, "-o", program]
    return None if subprocess.run(command, capture_output=True).returncode else program


def on_iree(program: Path, threads: int):
    import iree.runtime

    iree.runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
    driver = "local-sync" if threads == 1 else "local-task"
    loaded = iree.runtime.load_vm_flatbuffer(program.read_bytes(), driver=driver)
    return lambda x: np.array(loaded.main(x).to_host())


def peak_products_per_second() -> float:
    """Of one core, in a loop of nothing but the kernels' dot-product step on registers."""
    # Too few independent sums wait for each other, and too many spill.
    return max(map(_products_per_second, (8, 9, 10, 11, 12)))


def _products_per_second(chains: int) -> float:
    cpu, steps = cpu_with(cpu_features().value or ()), 200_000
    dot = cpu.bytes or cpu.words
    type_ = f"tensor<{chains}xi32>"
    with ir.Context():
        module = ir.Module.parse(
            f"func.func @main(%x: {type_}) -> {type_} {{ return %x : {type_} }}"
        )
    (block,) = blocks(functions(module.operation)[0])
    (exit_,), (x,) = block_ops(block), block.arguments
    code = Code(Builder(exit_), None)
    i32, vector = code.type("i32"), code.type("i32", dot.lanes)
    seeds = [
        code.builder.op("tensor.extract", [x, code.index(i).value], i32) for i in range(chains)
    ]
    start = [code.builder.op("vector.broadcast", [each], vector) for each in seeds]
    weights = code.bitcast(start[0], dot.element)

    def step(_, totals):
        return [dot.step(code, each, code.bitcast(each, dot.element), weights) for each in totals]

    add = code.builder.attribute("#vector.kind<add>")
    totals = code.fold(steps, start, step)
    sums = [code.builder.op("vector.reduction", [each], i32, kind=add) for each in totals]
    exit_.operands[0] = code.builder.op("tensor.from_elements", sums, x.type)
    loop, seconds = tosa_py.compile(module, threads=1), []
    for _ in range(200):
        began = time.thread_time()
        loop(np.arange(1, chains + 1, dtype=np.int32))
        seconds.append(time.thread_time() - began)
    return steps * chains * dot.lanes * dot.group / min(seconds)
