"""The simulator against TFLite Micro, what it makes of a wrong stream, and Vela's driver."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from tflite_micro.python.tflite_micro import runtime

import tosa_py
from support import MODELS, load_model, model_io, parse
from support.device_writer import Writer
from support.inspecting import flatbuffer
from support.tflite_ops import OneOp
from support.vela import ACCELERATORS, CHIPS, compiled, on_chip
from tosa_py.vela import chips
from tosa_py.vela.driver import run_vela
from tosa_py.vela.simulator import weights
from tosa_py.vela.simulator.running import Simulator

OPS = [
    *("conv_2d", "depthwise_conv_2d", "transpose_conv", "fully_connected", "batch_matmul"),
    *("max_pool_2d", "average_pool_2d", "mean", "softmax", "logistic", "leaky_relu", "abs"),
    *(
        "add",
        "sub",
        "mul",
        "maximum",
        "minimum",
        "quantize",
        "transpose",
        "resize_nearest_neighbor",
    ),
]


def on_micro(network, inputs):
    interpreter = runtime.Interpreter.from_bytes(network, arena_size=1 << 22)
    for index, array in enumerate(inputs):
        interpreter.set_input(array, index)
    interpreter.invoke()
    return interpreter.get_output(0)


def simulator_of(network, chip):
    return Simulator(compiled(network, chip).tflite)


def steps_apart(network, inputs, chip):
    simulator = simulator_of(network, chip)
    (result,) = simulator.run(inputs)
    assert simulator.doubts == set()
    return np.abs(result.ravel().astype(int) - on_micro(network, inputs).ravel())


@pytest.mark.parametrize("dtype", ["int8", "int16"])
@pytest.mark.parametrize("name", OPS)
def test_one_op(name, dtype):
    """Every chip has its own order of weights. For the other ops, one of each product will do."""
    for seed, chip in enumerate(CHIPS if "conv_2d" in name else ACCELERATORS.values()):
        op = OneOp(name, dtype, seed)
        if dtype == "int16" and name == "logistic":
            with pytest.raises(tosa_py.TosaPyError, match="does not know the activation"):
                steps_apart(op.flatbuffer(), op.inputs, chip)
        elif dtype == "int16" and name == "batch_matmul" and "u85" not in chip:
            with pytest.raises(tosa_py.TosaPyError, match="ops for the CPU"):
                steps_apart(op.flatbuffer(), op.inputs, chip)
        else:
            apart = steps_apart(op.flatbuffer(), op.inputs, chip)
            # Vela works out the scale of a product in f32, and TensorFlow Lite in f64.
            assert apart.max() <= (name == "mul") and apart.mean() < 0.002, chip


@pytest.mark.parametrize("dtype", ["int8", "int16"])
def test_sparse_weights(dtype):
    formats = []
    with mock.patch.object(weights, "_reordered", wraps=weights._reordered) as reordered:
        for seed, chip in enumerate([each for each in CHIPS if "u85" in each] * 4):
            op = OneOp("conv_2d", dtype, seed, is_sparse=True)
            assert not steps_apart(op.flatbuffer(), op.inputs, chip).any(), chip
            formats.append(reordered.call_args.args[0].is_sparse)
    assert sum(formats) >= 5


@pytest.mark.parametrize(
    ("opcode", "word", "message"),
    [
        (0x4000, None, "reads bytes that nothing has written|reads out of bounds"),
        (0x4010, None, "writes out of bounds"),
        (0x4020, None, "reads out of bounds, .* of the constants"),
        (0x011F, 0x0000011F, "it writes from .* of the constants"),
        (0x0120, 0x00070120, "its stream of weights is too short"),
        (0x0002, 0x00000004, "does not know the command 0x0004"),
        (0x0002, 0x00070005, "does not know the pool 7"),
        (0x0002, 0x00000011, "does not write all of result 0"),
    ],
)
def test_a_changed_stream_is_refused(opcode, word, message):
    """`word` replaces the command; without one, its address moves far up."""
    op = OneOp("conv_2d", "int8", 3)
    simulator = simulator_of(op.flatbuffer(), "ethos-u55-128")
    commands, at = simulator.program.commands, 0
    while at < len(commands):
        own = commands[at] & 0xFFFF
        if own == opcode:
            commands[at + (word is None)] = word or commands[at + 1] + (1 << 16)
        at += 2 if own & 0x4000 else 1
    with pytest.raises(tosa_py.TosaPyError, match=message):
        simulator.run(op.inputs)


@pytest.mark.models
@pytest.mark.parametrize(
    "name", ["ad01_int8", "kws_ref_model", "pretrainedResnet_quant", "vww_96_int8"]
)
def test_trained_tflite_models(name):
    network = (MODELS.parent / "tflite" / f"{name}.tflite").read_bytes()
    shape = runtime.Interpreter.from_bytes(network).get_input_details(0)["shape"]
    x = np.random.default_rng(0).integers(-128, 128, shape, np.int8)
    assert [chip for chip in CHIPS if steps_apart(network, [x], chip).any()] == []


@pytest.mark.models
@pytest.mark.parametrize("path", sorted(MODELS.parent.glob("faults/vela/*.mlir")))
def test_known_faults(path):
    target = f"ethos-{path.name[:3]}"
    assert "DIFFERENT" in str(on_chip(path, path, ACCELERATORS[target]))
    module = tosa_py.read_module(path)
    tosa_py.run(module, tosa_py.Prepare(target=target, integer_io=True))
    assert on_chip(module, module, ACCELERATORS[target])


@pytest.mark.models
@pytest.mark.parametrize(
    "board",
    [
        tosa_py.Board("ethos-u55-128", optimise="Size"),
        tosa_py.Board("ethos-u85-1024", "Ethos_U85_SYS_DRAM_Mid", "Dedicated_Sram_256KB"),
    ],
)
def test_a_large_network_in_stripes(board):
    module, (x, _) = load_model("mobilenet_v2"), model_io("mobilenet_v2")
    target = board.chip.rpartition("-")[0]
    tosa_py.run(module, tosa_py.Prepare(target=target, integer_io=True, calibration=[x]))
    assert on_chip(module, module, board, samples=1)


def test_a_refusal_is_one_message():
    w = Writer()
    network = flatbuffer(parse(w.text(w.reduce("argmax", w.argument([1, 999]), 1))))
    with pytest.raises(tosa_py.TosaPyError, match="Vela refuses the network for ethos-u55-32\n"):
        run_vela(network, tosa_py.Board("ethos-u55-32"))
    with pytest.raises(tosa_py.TosaPyError, match=r"did not finish .* within 0.01 s"):
        run_vela(network, tosa_py.Board("ethos-u55-32"), seconds=0.01)
    board = tosa_py.Board("ethos-u85-128", "Ethos_U85_SYS_DRAM_Mid", "Shared_Sram", "Arm/vela.ini")
    assert run_vela(network, board).tflite
    for change, message in [
        ({"memory_mode": "None_Such"}, "(?s)refuses its options.*None_Such"),
        ({"memory_mode": None}, "needs both"),
        ({"optimise": "size"}, "Performance or Size"),
    ]:
        with pytest.raises(tosa_py.TosaPyError, match=message):
            run_vela(network, replace(board, **change))
    assert run_vela(network, tosa_py.Board("ethos-u85-128")).estimates["cycles_total"] > 0


def test_the_tests_know_every_chip():
    assert list(chips.CHIPS) == CHIPS
