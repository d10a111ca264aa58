"""Where the tensors of an ONNX model may come from."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import tosa_py
from support.onnx_models import model_of, on_cpu

NUMBERS = np.float32([3, 5, 7])


def external(location):
    tensor = numpy_helper.from_array(NUMBERS, "w")
    onnx.external_data_helper.set_external_data(tensor, str(location))
    tensor.ClearField("raw_data")
    return tensor


def sparse(tensor):
    return helper.make_sparse_tensor(tensor, numpy_helper.from_array(np.arange(3)), [3])


def adding(*nodes):
    """x + w, where the nodes give w."""
    model = model_of("", "float[3] x")
    model.graph.node.extend([*nodes, helper.make_node("Add", ["x", "w"], ["y"])])
    return model


def as_initializer(tensor):
    model = adding()
    model.graph.initializer.append(tensor)
    return model


def as_sparse_initializer(tensor):
    model = adding()
    model.graph.sparse_initializer.append(sparse(tensor))
    return model


def as_attribute(tensor):
    return adding(helper.make_node("Constant", [], ["w"], value=tensor))


def as_sparse_attribute(tensor):
    return adding(helper.make_node("Constant", [], ["w"], sparse_value=sparse(tensor)))


def in_a_branch(tensor):
    tensor.name = "inner"
    result = helper.make_tensor_value_info("chosen", tensor.data_type, [3])
    copy = helper.make_node("Identity", ["inner"], ["chosen"])
    branch = helper.make_graph([copy], "branch", [], [result], [tensor])
    yes = helper.make_node("Constant", [], ["yes"], value=numpy_helper.from_array(np.array(True)))
    return adding(
        yes, helper.make_node("If", ["yes"], ["w"], then_branch=branch, else_branch=branch)
    )


def as_default_of_a_function(tensor):
    constant = helper.make_node("Constant", [], ["w"])
    constant.attribute.add(name="value", type=onnx.AttributeProto.TENSOR, ref_attr_name="given")
    model = adding(helper.make_node("Weights", [], ["w"], domain="custom"))
    function = helper.make_function("custom", "Weights", [], ["w"], [constant], model.opset_import)
    function.attribute_proto.append(helper.make_attribute("given", tensor))
    model.functions.append(function)
    return model


every_place = pytest.mark.parametrize(
    "holding",
    [
        *(as_initializer, as_sparse_initializer, as_attribute, as_sparse_attribute),
        *(in_a_branch, as_default_of_a_function),
    ],
)


@pytest.fixture
def path(tmp_path):
    """For a model in a folder of its own. The data lies beside it, and in the folder above."""
    (tmp_path / "model").mkdir()
    NUMBERS.tofile(tmp_path / "outside.bin")
    NUMBERS.tofile(tmp_path / "model" / "inside.bin")
    (tmp_path / "model" / "link.bin").symlink_to("../outside.bin")
    (tmp_path / "model" / "up").symlink_to("..")
    return tmp_path / "model" / "m.onnx"


@every_place
def test_data_beside_the_model_is_read(holding, path):
    path.write_bytes(holding(external("inside.bin")).SerializeToString())
    assert on_cpu(tosa_py.from_onnx(path), np.ones(3, np.float32))[0].tolist() == [4, 6, 8]


@every_place
@pytest.mark.parametrize(
    "location", ["../outside.bin", "{}/outside.bin", "link.bin", "up/outside.bin"]
)
def test_data_outside_its_folder_is_not(holding, location, path, tmp_path):
    path.write_bytes(holding(external(location.format(tmp_path))).SerializeToString())
    with pytest.raises(tosa_py.TosaPyError, match="outside the model's folder"):
        tosa_py.from_onnx(path)


@every_place
def test_a_model_in_memory_has_no_folder(holding, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    with pytest.raises(tosa_py.TosaPyError, match="a ModelProto has no folder"):
        tosa_py.from_onnx(holding(external("inside.bin")))
