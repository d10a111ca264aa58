"""The IREE example after its export, which needs PyTorch; the stored output is PyTorch's."""

import importlib
import runpy
import sys

import numpy as np

import tosa_py

package, example, model, arrays = sys.argv[1:]
compare = runpy.run_path(example)["compare"]
module = tosa_py.read_module(model, importlib.import_module(f"{package}.ir").Context())
with np.load(arrays) as stored:
    assert compare(module, stored["input0"], stored["output0"], "tosa-minimize-transposes", runs=1)
