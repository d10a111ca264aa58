"""Run a partitioned module: python examples/run_partitioned.py parts.mlir

The CPU runs the ops of `main` with numpy. Each call runs the file NAME.tosa in the current folder,
on Arm's reference model in the place of the NPU.
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

import tosa_py
from tosa_py.evaluate import evaluate_op


def run_on_device(name, inputs, results):
    """On a board, this is where you invoke what Vela made of NAME.tosa."""
    if not Path(f"{name}.tosa").exists():
        sys.exit(f"{name}.tosa is missing; write it with --function={name} --emit-tosa")
    with tempfile.TemporaryDirectory() as folder:
        test = {"tosa_file": str(Path(f"{name}.tosa").resolve())}
        for side, word, count in (("ifm", "Input", len(inputs)), ("ofm", "Output", len(results))):
            test[f"{side}_name"] = [f"Tosa{word}_{index}" for index in range(count)]
            test[f"{side}_file"] = [f"{side}{index}.npy" for index in range(count)]
        for file, array in zip(test["ifm_file"], inputs, strict=True):
            np.save(Path(folder, file), array)
        Path(folder, "test.json").write_text(json.dumps(test))
        model = Path(sysconfig.get_path("scripts"), "tosa_reference_model")
        subprocess.run(
            [model, "--test_desc", "test.json"], cwd=folder, check=True, capture_output=True
        )
        return [np.load(Path(folder, file)) for file in test["ofm_file"]]


def run(main, inputs):
    block = main.regions[0].blocks[0]
    values = dict(zip(block.arguments, inputs, strict=True))
    *ops, exit_ = (view.operation for view in block.operations)
    for op in ops:
        operands = [values[each] for each in op.operands]
        if op.name == "func.call":
            outputs = run_on_device(op.attributes["callee"].value, operands, op.results)
        else:
            outputs = evaluate_op(op, operands)
        values.update(zip(op.results, outputs, strict=True))
    return [values[each] for each in exit_.operands]


if __name__ == "__main__":
    module = tosa_py.read_module(sys.argv[1])
    ids = np.array([[2, 0]], np.int32)
    print(run(module.body.operations[0], [ids])[0].tolist())
