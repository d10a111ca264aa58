"""Bring a model to a recent opset, and keep the meaning that ONNX's own upgrade would change."""

from __future__ import annotations

import numpy as np
import onnx
import onnx.version_converter
from onnx.inliner import inline_selected_functions

from tosa_py.frontends.onnx.editing import Editor, Node, Rule, attributes, opset_of
from tosa_py.frontends.onnx.resizing import OLD_ROUNDING
from tosa_py.frontends.source import ModelError
from tosa_py.io.processes import first_line

# torch-mlir knows many ops only in their later forms.
_LEAST_OPSET = 17
_FOUR_BIT_OPSET = 21
_FUNCTIONS = ("CenterCropPad", "GroupNormalization", "RMSNormalization", "RotaryEmbedding", "Swish")


def upgraded(model: onnx.ModelProto) -> onnx.ModelProto:
    version = opset_of(model)
    if version < 13:
        Editor(model).apply_in_branches_too({"Hardmax": _flat_hardmax})
    model = _converted(model, _LEAST_OPSET)
    rules: dict[str, Rule] = dict.fromkeys(("AveragePool", "MaxPool", "LpPool"), _floor_pool)
    if version < 11:
        rules["Resize"] = _corner_resize
    Editor(model).apply_in_branches_too(rules)
    return model


def expanded(model: onnx.ModelProto) -> onnx.ModelProto:
    """With the ops that torch-mlir lacks replaced by the bodies that ONNX defines for them."""
    nodes = [node for node in model.graph.node if node.op_type in _FUNCTIONS and not node.domain]
    if not nodes:
        return model
    # The inliner needs each attribute, and the type of each input.
    for node in nodes:
        known = onnx.defs.get_schema(node.op_type, opset_of(model)).attributes
        defaults = [known[name].default_value for name in known if name not in attributes(node)]
        node.attribute.extend(each for each in defaults if each.name)
    model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    model.graph.value_info.extend(
        onnx.helper.make_tensor_value_info(each.name, each.data_type, each.dims)
        for each in model.graph.initializer
    )
    kinds = [("", kind) for kind in _FUNCTIONS]
    return inline_selected_functions(model, kinds, inline_schema_functions=True)


def with_standard_quantizers(model: onnx.ModelProto) -> onnx.ModelProto:
    """ONNX Runtime writes its own Q and DQ for 4 and 16 bits, in the opsets that lack those."""
    # Before opset 13, the upgrade would change what other ops mean.
    if opset_of(model) >= 13 and any(map(_is_runtimes_quantizer, model.graph.node)):
        model = _converted(model, _FOUR_BIT_OPSET)
        for node in filter(_is_runtimes_quantizer, model.graph.node):
            node.domain = ""
    return model


def _is_runtimes_quantizer(node: Node) -> bool:
    return node.domain == "com.microsoft" and node.op_type in ("QuantizeLinear", "DequantizeLinear")


def _converted(model: onnx.ModelProto, least: int) -> onnx.ModelProto:
    if (version := opset_of(model)) >= least:
        return model
    try:
        return onnx.version_converter.convert_version(model, least)
    except (RuntimeError, onnx.version_converter.ConvertError) as error:
        reason = first_line(str(error).rpartition("failed: ")[2])
        raise ModelError(
            f"ONNX cannot upgrade this model from opset {version} ({reason}); export it "
            f"again with opset {least} or later"
        ) from None


def _flat_hardmax(edit: Editor, node: Node) -> str:
    """Before opset 13, it marks one element among all the axes from `axis` on."""
    x = node.input[0]
    rows = edit.op("Flatten", x, axis=attributes(node).get("axis", 1))
    return edit.op("Reshape", edit.op("Hardmax", rows, axis=1), edit.op("Shape", x))


def _corner_resize(edit: Editor, node: Node) -> str:
    """Before opset 11, a Resize or an Upsample reads at x / scale."""
    mode = attributes(node).get("mode", b"nearest").replace(b"bilinear", b"linear")
    places = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": OLD_ROUNDING}
    return edit.op("Resize", *node.input, mode=mode, **places)


def _floor_pool(edit: Editor, node: Node) -> str | None:
    """With `ceil_mode`, runtimes leave out a last window that starts in the padding.

    Shape inference counts it before opset 22. So if there can be one, more padding does instead.
    """
    options, x = attributes(node), node.input[0]
    if not options.pop("ceil_mode", 0) or any(node.output[1:]):
        return None
    if options.get("auto_pad", b"").startswith(b"SAME"):
        return edit.op(node.op_type, x, **options)
    kernel = np.array(options["kernel_shape"])
    reach = (kernel - 1) * options.get("dilations", 1)
    before, after = np.reshape(options.get("pads", [0, 0] * len(kernel)), (2, -1))
    needed = after + options.get("strides", 1) - 1
    if (needed <= reach).all():
        return None
    needed = np.minimum(needed, reach)
    if options.pop("count_include_pad", 0):
        # The model's padding counts towards an average, and the extra does not.
        after = np.minimum(after, needed)
        x = edit.op("Pad", x, np.array([0, 0, *before, 0, 0, *after], np.int64))
        before, needed = 0 * before, needed - after
    pads = [*before.tolist(), *needed.tolist()]
    return edit.op(node.op_type, x, **options | {"auto_pad": None, "pads": pads})
