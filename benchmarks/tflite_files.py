"""Run a quantized TensorFlow Lite file, and see what Vela leaves of it."""

from collections import Counter
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from integer_modules import Run, Sample

_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}


def tflite_runner(model: Path) -> Run:
    """It takes and returns what the float network does."""
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(str(model), experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()

    def write(tensor: dict, array: np.ndarray) -> None:
        scale, zero_point = tensor["quantization"]
        if scale:
            limits = np.iinfo(tensor["dtype"])
            array = np.clip(np.rint(array / scale) + zero_point, limits.min, limits.max)
        interpreter.set_tensor(tensor["index"], array.astype(tensor["dtype"]))

    def read(tensor: dict) -> np.ndarray:
        (scale, zero_point), array = tensor["quantization"], interpreter.get_tensor(tensor["index"])
        return (array.astype(np.float32) - zero_point) * scale if scale else array

    def run(sample: Sample) -> list[np.ndarray]:
        for tensor, array in zip(interpreter.get_input_details(), sample, strict=True):
            write(tensor, array)
        interpreter.invoke()
        return list(map(read, interpreter.get_output_details()))

    return run


def cpu_ops(compiled: bytes) -> Counter[str]:
    """Those of Vela's file that are no command stream."""
    model = schema.ModelT.InitFromPackedBuf(compiled)
    codes = (model.operatorCodes[op.opcodeIndex] for op in model.subgraphs[0].operators)
    return Counter(
        _NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
        for code in codes
        if code.customCode != b"ethos-u"
    )
