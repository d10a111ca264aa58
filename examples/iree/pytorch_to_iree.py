"""PyTorch -> torch-mlir -> tosa-py -> IREE: compile, run, compare with PyTorch, and time.

Needs the `export` and `iree` extras:

    python examples/iree/pytorch_to_iree.py resnet18
"""

import argparse
import io
import statistics
import time

import iree.compiler.tools
import iree.runtime
import numpy as np

import tosa_py

#: Of the largest output.
TOLERANCE = 1e-3


def export(name, size):
    """A torchvision network as a live torch-mlir module, an input, and PyTorch's output for it."""
    import torch
    import torchvision
    from torch_mlir import fx

    torch.manual_seed(0)
    network = torchvision.models.get_model(name)
    image = torch.randn(1, 3, size, size)
    with torch.no_grad():
        # The weights are untrained. Fitting the batch norms keeps the outputs from vanishing.
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
        network(torch.randn(4, 3, size, size))
        expected = network.eval()(image)
    return fx.export_and_import(network, image, output_type="tosa"), image.numpy(), expected.numpy()


def compile_for_this_cpu(module):
    """The module's `main` as a Python function. IREE reads torch-mlir's bytecode, not its text."""
    bytecode = io.BytesIO()
    module.operation.write_bytecode(bytecode)
    program = iree.compiler.tools.compile_str(
        bytecode.getvalue(),
        input_type="tosa",
        target_backends=["llvm-cpu"],
        extra_args=["--iree-llvmcpu-target-cpu=host"],
    )
    loaded = iree.runtime.load_vm_flatbuffer(program, driver="local-sync")
    return lambda image: np.array(loaded.main(image).to_host())


def compare(module, image, expected, pipeline, runs):
    """Print the error and the time without and with the passes; say if both are close enough."""
    functions = {"without passes": compile_for_this_cpu(module)}
    for name, counts in tosa_py.run(module, pipeline).statistics.items():
        print(name, counts)
    functions["with passes"] = compile_for_this_cpu(module)

    # In turns, so that a change in the machine's load meets both alike.
    seconds = {label: [] for label in functions}
    for _ in range(runs):
        for label, function in functions.items():
            start = time.perf_counter()
            function(image)
            seconds[label].append(time.perf_counter() - start)
    errors = []
    for label, function in functions.items():
        errors.append(np.abs(function(image) - expected).max() / np.abs(expected).max())
        milliseconds = 1000 * statistics.median(seconds[label])
        print(f"{label}: {milliseconds:.1f} ms, differs from PyTorch by {errors[-1]:.1e}")
    return all(error <= TOLERANCE for error in errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("network", nargs="?", default="resnet18", help="a name from torchvision")
    parser.add_argument("--size", type=int, default=224, help="of the image (default: 224)")
    parser.add_argument("--pipeline", default="tosa-minimize-transposes")
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args()
    if not compare(*export(options.network, options.size), options.pipeline, options.runs):
        raise SystemExit("IREE's output differs from PyTorch's")


if __name__ == "__main__":
    main()
