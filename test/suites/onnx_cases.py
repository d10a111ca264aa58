"""The backend tests that ship in `onnx`, as cases whose parameters are constants."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
GROUPS = ("node", "pytorch-converted", "pytorch-operator", "simple")
INTEGERS = [np.dtype(f"{sign}{size}") for sign in "iu" for size in (1, 2, 4, 8)]
DTYPES = [np.dtype(bool), *INTEGERS, *map(np.dtype, ("f2", "f4", "f8"))]

_BEYOND_TOSA = re.compile(r"training|_sce_|nllloss|bernoulli|_expanded|gradient|sequence_")
#: Inputs of these names, as the op's schema has them, vary from run to run in a real model.
_DATA = {"A", "B", "X", "Y", "Z", "K", "V", "data_0", "inputs", "Inputs", "condition", "updates"}
_WITH_WEIGHTS = re.compile(r"Conv|Norm|LSTM|GRU|RNN|Gemm|TopK|Compress")
_ONLY_PARAMETERS = re.compile(r"ConstantOfShape|Range|Window|MelWeightMatrix")


@dataclass(frozen=True)
class Case:
    name: str
    #: Its graph has only nodes and the names of outputs; the arrays below give the rest.
    template: onnx.ModelProto
    inputs: dict
    constants: dict = field(default_factory=dict)
    #: None for a variant, whose results a runtime has to give.
    expected: list | None = None

    @property
    def node(self):
        return self.template.graph.node[0]

    @property
    def opset(self):
        return next(each.version for each in self.template.opset_import if not each.domain)

    @property
    def arrays(self):
        return self.inputs | self.constants

    def model(self):
        model = onnx.ModelProto()
        model.CopyFrom(self.template)
        for name, array in self.inputs.items():
            element = helper.np_dtype_to_tensor_dtype(array.dtype)
            model.graph.input.append(helper.make_tensor_value_info(name, element, array.shape))
        for name, array in self.constants.items():
            model.graph.initializer.append(numpy_helper.from_array(array, name))
        return model


def formal(parameters, index):
    """The last of a schema's parameters stands for all the variadic ones."""
    return parameters[min(index, len(parameters) - 1)]


def shipped_cases():
    folders = (folder for group in GROUPS for folder in sorted((DATA / group).iterdir()))
    cases = (_read(folder) for folder in folders if not _BEYOND_TOSA.search(folder.name))
    return [case for case in cases if case is not None]


def _read(folder):
    """None for a case with strings, sequences, empty tensors or types that numpy lacks."""
    model = onnx.load(folder / "model.onnx")
    graph, elements = model.graph, set(map(helper.np_dtype_to_tensor_dtype, DTYPES))
    if any(x.type.tensor_type.elem_type not in elements for x in (*graph.input, *graph.output)):
        return None
    if any(node.domain for node in graph.node):
        return None

    def stored(role, index):
        return numpy_helper.to_array(
            onnx.load_tensor(folder / "test_data_set_0" / f"{role}_{index}.pb")
        )

    constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
    names = [each.name for each in graph.input if each.name not in constants]
    given = {name: stored("input", index) for index, name in enumerate(names)}
    expected = [stored("output", index) for index in range(len(graph.output))]
    inputs = {name: given[name] for name in names if _is_data(model, name, name == names[0])}
    if not all(array.size for array in (*inputs.values(), *expected)):
        return None
    constants |= {name: given[name] for name in names if name not in inputs}
    for each in ("input", "initializer", "value_info"):
        graph.ClearField(each)
    model.ir_version = max(model.ir_version, 4)
    name = f"{folder.parent.name}/{folder.name}"
    return Case(name, model, inputs, constants, expected)


def _is_data(model, name, is_first):
    node = next((each for each in model.graph.node if name in each.input), None)
    if node is None or _ONLY_PARAMETERS.search(node.op_type):
        return False
    if is_first or _WITH_WEIGHTS.search(node.op_type):
        return is_first
    parameters = onnx.defs.get_schema(node.op_type).inputs
    return formal(parameters, list(node.input).index(name)).name in _DATA
