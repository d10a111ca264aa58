"""The CPU time of the checks: python benchmarks/checks.py [MOBILENET_V2_QDQ.mlirbc]

An import's check is timed beside the import, and the simulator beside Arm's reference model. It
needs the `export`, `onnx` and `vela` extras.
"""

import os
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import nn

import tosa_py
from tosa_py.check.reference_model import run_samples
from tosa_py.io.arm_tools import serialize
from tosa_py.vela.driver import run_vela
from tosa_py.vela.simulator.running import Simulator


def cpu_seconds(run: Callable[[], object]) -> float:
    """With that of child processes."""
    return min(timeit.repeat(run, timer=lambda: sum(os.times()[:4]), number=1, repeat=2))


def vgg16() -> nn.Module:
    layers, channels = [], 3
    for width, count in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
        for _ in range(count):
            layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU()]
            channels = width
        layers.append(nn.MaxPool2d(2))
    head = nn.Linear(512 * 49, 4096), nn.ReLU(), nn.Linear(4096, 4096), nn.ReLU()
    return nn.Sequential(*layers, nn.Flatten(), *head, nn.Linear(4096, 1000))


def networks() -> Iterator[tuple[str, nn.Module, torch.Tensor]]:
    torch.manual_seed(0)
    image, tokens = torch.randn(1, 3, 224, 224), torch.randint(30000, (1, 128))
    yield "ResNet-50", transformers.ResNetModel(transformers.ResNetConfig()).eval(), image
    yield "BERT-base", transformers.BertModel(transformers.BertConfig()).eval(), tokens
    yield "VGG-16", vgg16().eval(), image


def time_imports() -> None:
    print("| Network | From | Import, s | With its check, s | Added |\n|---|---|--:|--:|--:|")
    for name, network, x in networks():
        with tempfile.TemporaryDirectory() as folder:
            torch.onnx.export(network, (x,), file := Path(folder, "net.onnx"), verbose=False)
            ways = {
                "PyTorch": partial(tosa_py.from_torch, network, x),
                "ONNX": partial(tosa_py.from_onnx, file),
            }
            for source, way in ways.items():
                bare, checked = (cpu_seconds(partial(way, check=each)) for each in (False, True))
                cells = f"{bare:.1f} | {checked:.1f} | {checked / bare - 1:.0%}"
                print(f"| {name} | {source} | {cells} |", flush=True)


def time_simulator(model: Path) -> None:
    print("\n| Chip | Simulator, s | Reference model, s | Ratio |\n|---|--:|--:|--:|")
    for chip in ("ethos-u55-128", "ethos-u65-512", "ethos-u85-256"):
        module = tosa_py.read_module(model)
        tosa_py.run(module, tosa_py.Prepare(chip.rpartition("-")[0], integer_io=True))
        tflite = run_vela(serialize(module.operation), tosa_py.Board(chip)).tflite
        inputs = [np.random.default_rng(0).integers(-128, 128, (1, 3, 224, 224), np.int8)]
        ours = cpu_seconds(lambda tflite=tflite, inputs=inputs: Simulator(tflite).run(inputs))
        peer = cpu_seconds(partial(run_samples, module.operation, "main", [inputs]))
        print(f"| `{chip}` | {ours:.2f} | {peer:.2f} | {ours / peer:.2f} |", flush=True)


if __name__ == "__main__":
    time_imports()
    for each in sys.argv[1:]:
        time_simulator(Path(each))
