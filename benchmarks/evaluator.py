"""Time the numpy evaluator beside PyTorch, both on one thread. Exits with 1 past ten times.

python benchmarks/export_models.py models
python benchmarks/evaluator.py models
"""

import argparse
import lzma
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torchvision
from threadpoolctl import threadpool_limits

import tosa_py
from tosa_py.evaluate import Interpreter
from tosa_py.ir.graph import functions
from tosa_py.ir.signature import arguments
from tosa_py.ir.types import shape_of

# Plain convolutions and pools; depthwise convolutions; those with layer norms and erf.
NETWORKS = ("resnet18", "mobilenet_v2", "convnext_tiny")
TARGET = 10


def cpu_seconds(run: Callable[[], object]) -> float:
    return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=3))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path, help="a folder of .mlirbc or .mlirbc.xz files")
    folder, ratios = parser.parse_args().models, []
    torch.set_num_threads(1)
    print("| Network | tosa-py, ms | PyTorch, ms | Ratio |\n|---|--:|--:|--:|")
    for name in NETWORKS:
        path = next(folder.glob(f"{name}.mlirbc*"), None)
        if path is None:
            sys.exit(f"no {name}.mlirbc in {folder}")
        data = path.read_bytes()
        with tempfile.NamedTemporaryFile(suffix=".mlirbc") as file:
            Path(file.name).write_bytes(lzma.decompress(data) if path.suffix == ".xz" else data)
            module = tosa_py.read_module(file.name)
        (function,) = functions(module.operation)
        image = np.random.default_rng(0).random(shape_of(arguments(function)[0]), np.float32)
        network = torchvision.models.get_model(name).eval()
        with threadpool_limits(1), torch.inference_mode():
            ours = cpu_seconds(partial(Interpreter(function).run, [image]))
            theirs = cpu_seconds(partial(network, torch.from_numpy(image)))
        ratios.append(ours / theirs)
        print(f"| {name} | {ours * 1000:.0f} | {theirs * 1000:.0f} | {ratios[-1]:.1f} |")
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
