"""Run a model on LiteRT, which only ever loads in a child process."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tosa_py.frontends.tflite.isolation import isolated
from tosa_py.frontends.tflite.model import Model
from tosa_py.ir.constants import Array
from tosa_py.ir.types import Shape


class Runtime:
    """For the file as the user gave it, with these shapes for its inputs. Raises `Failure`."""

    def __init__(self, model: Model, input_shapes: Sequence[Shape]) -> None:
        self._content = model.content
        self._inputs = list(zip(model.inputs, input_shapes, strict=True))
        self._computed = [tensor for node in model.nodes for tensor in node.outputs]
        self._size = len(model.content) + 4 * sum(map(math.prod, input_shapes))

    def survey(self, wanted: Sequence[int]) -> tuple[dict[int, Shape], dict[int, Array]]:
        """The shape of each result, and the wanted tensors, which must not depend on the data."""

        def call() -> tuple[dict[int, Shape], dict[int, Array]]:
            interpreter = self._interpreter("BUILTIN_WITHOUT_DEFAULT_DELEGATES", keeps_all=True)
            if wanted:
                # Zeros are sound indices, and ones sound divisors.
                try:
                    self._invoke(interpreter, [np.zeros(shape, bool) for _, shape in self._inputs])
                except RuntimeError:
                    self._invoke(interpreter, [np.ones(shape, bool) for _, shape in self._inputs])
            details = interpreter.get_tensor_details()
            shapes = {each["index"]: tuple(each["shape"].tolist()) for each in details}
            return {x: shapes[x] for x in self._computed}, _tensors(interpreter, wanted)

        shapes, arrays = isolated(call, self._size)
        self._size += sum(map(math.prod, shapes.values()))
        return shapes, arrays

    def run(self, inputs: Sequence[Array], outputs: Sequence[int] | None) -> dict[int, Array]:
        """These outputs, or else the results of all nodes, from the reference kernels."""

        def call() -> dict[int, Array]:
            interpreter = self._interpreter("BUILTIN_REF", keeps_all=outputs is None)
            self._invoke(interpreter, inputs)
            return _tensors(interpreter, self._computed if outputs is None else outputs)

        return isolated(call, self._size)

    def _interpreter(self, kernels: str, keeps_all: bool) -> Any:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        warnings.simplefilter("ignore")
        interpreter = Interpreter(
            model_content=self._content,
            num_threads=1,
            experimental_op_resolver_type=OpResolverType[kernels],
            experimental_preserve_all_tensors=keeps_all,
        )
        for tensor, shape in self._inputs:
            interpreter.resize_tensor_input(tensor, shape)
        interpreter.allocate_tensors()
        return interpreter

    def _invoke(self, interpreter: Any, inputs: Sequence[Array]) -> None:
        for declared, array in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(declared["index"], array.astype(declared["dtype"]))
        interpreter.invoke()


def _tensors(interpreter: Any, indices: Iterable[int]) -> dict[int, Array]:
    return {index: np.asarray(interpreter.get_tensor(index)) for index in indices}
