"""Variants of a case with one node: other types, extreme values, fewer inputs, older opsets.

Each function yields a tag, which says how the variant differs, and a function that makes it.
"""

import zlib
from dataclasses import replace
from functools import cache, partial

import numpy as np
import onnx
from onnx import helper

from suites.onnx_cases import DTYPES, formal

# ONNX Runtime's LRN keeps a running sum, which large numbers ruin, and in f16 its AffineGrid is
# further from the exact result than ours. In an Attention, rounding decides between scores of 1e19.
_ILL_CONDITIONED = ("LRN", "AffineGrid", "Attention")

_OPTIONAL = onnx.defs.OpSchema.FormalParameterOption.Optional
_OLDEST_OPSET = 6
#: Inputs that were attributes in an older opset, if they had another name there.
_RENAMED = {"constant_value": "value", "K": "k"}
_INDICES = ("indices", "position_ids")


def variants(case):
    # A loop without its count would never end.
    is_quick = case.node.op_type != "Loop" and all(x.size < 10**5 for x in case.inputs.values())
    if len(case.template.graph.node) == 1 and is_quick:
        for kind in (_other_types, _fewer_inputs, _fewer_attributes, _negative, _live, _older):
            yield from kind(case, onnx.defs.get_schema(case.node.op_type, case.opset))


def _copy(case):
    template = onnx.ModelProto()
    template.CopyFrom(case.template)
    for each in template.graph.output:
        each.ClearField("type")
    return replace(
        case,
        template=template,
        inputs=dict(case.inputs),
        constants=dict(case.constants),
        expected=None,
    )


def _named_inputs(case, schema):
    """The name of each input that is given, and its parameter in the schema."""
    return [(x, formal(schema.inputs, at)) for at, x in enumerate(case.node.input) if x]


def _set(case, name, array):
    (case.inputs if name in case.inputs else case.constants)[name] = np.asarray(array)


def _set_attribute(case, name, value):
    kept = [each for each in case.node.attribute if each.name != name]
    del case.node.attribute[:]
    case.node.attribute.extend(
        kept + [helper.make_attribute(name, x) for x in [value] if x is not None]
    )


def _spelled(dtype):
    return (
        f"tensor({onnx.TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(dtype)).lower()})"
    )


def _other_types(case, schema):
    for constraint in schema.type_constraints:
        variable = constraint.type_param_str
        names = [name for name, each in _named_inputs(case, schema) if each.type_str == variable]
        for dtype in DTYPES if names else ():
            if _spelled(dtype) not in constraint.allowed_type_strs:
                continue
            targets = [None] if case.node.op_type != "Cast" else DTYPES
            for target in targets:
                tag = f"{variable}={dtype}" + ("" if target is None else f",to={target}")
                make = partial(_retyped, case, names, dtype, target)
                if target is not None or case.arrays[names[0]].dtype != dtype:
                    yield tag, partial(make, _converted)
                if names[0] in case.inputs and schema.name not in _ILL_CONDITIONED:
                    yield f"{tag},extreme", partial(make, _extreme)


def _retyped(case, names, dtype, target, fill):
    case = _copy(case)
    for name in names:
        random = np.random.default_rng(zlib.crc32(f"{case.name} {name}".encode()))
        make = fill if name in case.inputs else _converted
        _set(case, name, make(case.arrays[name], dtype, random))
    if target is not None:
        _set_attribute(case, "to", helper.np_dtype_to_tensor_dtype(target))
        # ONNX leaves open what becomes of a float that the integer cannot hold.
        if dtype.kind == "f" and target.kind in "iu":
            limits, (array,) = np.iinfo(target), case.inputs.values()
            fitted = np.clip(
                np.nan_to_num(array.astype(float)), limits.min * 0.99, limits.max * 0.99
            )
            _set(case, names[0], np.nan_to_num(fitted.astype(dtype)))
    return case


def _converted(array, dtype, random):
    if dtype.kind == "b":
        return array > np.median(array.astype(float) if array.size else 0)
    if dtype.kind in "iu" and array.dtype.kind == "f":
        finite = np.clip(np.nan_to_num(array), -100, 100)
        # Away from 0, so that a divisor stays one.
        array = np.copysign(
            np.ceil(np.abs(finite * (9 if np.abs(finite).max(initial=0) < 4 else 1))), finite
        )
    if dtype.kind == "u" and array.dtype.kind != "b":
        array = np.abs(array)
    return array.astype(dtype)


def _extreme(array, dtype, random):
    """Half the elements lie at the ends of the type, or where formulas overflow or cancel."""
    if dtype.kind == "b":
        return random.random(array.shape) < 0.5
    if dtype.kind == "f":
        sizes = [0, 1e-6, 0.5, 2.5, 20, 100, 1000] + [2.0**33] * (dtype.itemsize > 2)
        ends = np.array(sizes + [-each for each in sizes], dtype)
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        ends = np.array([low or 1, low + 1, high // 2 + 1, high // 3, high - 1, high], dtype)
    is_kept = random.random(array.shape) < 0.5
    return np.where(is_kept, _converted(array, dtype, random), random.choice(ends, array.shape))


def _without_input(case, name):
    case = _copy(case)
    names = ["" if each == name else each for each in case.node.input]
    while names and not names[-1]:
        names.pop()
    case.node.input[:] = names
    case.inputs.pop(name, None)
    case.constants.pop(name, None)
    return case


def _fewer_inputs(case, schema):
    for name, parameter in _named_inputs(case, schema):
        if parameter.option == _OPTIONAL:
            yield f"no {parameter.name}", partial(_without_input, case, name)


def _with(case, name, value):
    case = _copy(case)
    (_set if name in case.arrays else _set_attribute)(case, name, value)
    return case


def _fewer_attributes(case, schema):
    for each in case.node.attribute:
        if not schema.attributes[each.name].required:
            yield f"no {each.name}", partial(_with, case, each.name, None)


def _negative(case, schema):
    given = {parameter.name: name for name, parameter in _named_inputs(case, schema)}
    options = {each.name: helper.get_attribute_value(each) for each in case.node.attribute}
    shape = next((case.arrays[name].shape for name in given.values()), ())
    if options.get("axis", -1) >= 0:
        yield "negative axis", partial(_with, case, "axis", options["axis"] - len(shape))
    for role in given.keys() & {"axes", "axis", "indices", "pads"}:
        array = case.arrays[given[role]]
        if role == "pads":
            changed = np.where(np.arange(array.size) % 3 == 0, array, -np.minimum(array, 1))
        elif role != "indices":
            changed = np.where(array < 0, array, array - len(shape))
        elif case.node.op_type.endswith("ND"):
            changed = array - shape[options.get("batch_dims", 0) :][: array.shape[-1]]
        elif case.node.op_type == "OneHot":
            changed = array - case.arrays[given["depth"]]
        else:
            changed = np.where(array < 0, array, array - shape[options.get("axis", 0)])
        yield f"negative {role}", partial(_with, case, given[role], changed.astype(array.dtype))


def _with_live(case, name, make):
    case = _copy(make(case))
    case.inputs[name] = case.constants.pop(name)
    return case


def _live(case, schema):
    """A parameter as an input of the model."""
    for name, parameter in _named_inputs(case, schema):
        is_index = parameter.name in _INDICES
        if name in case.constants and (is_index or case.constants[name].dtype.kind == "f"):
            yield f"live {parameter.name}", partial(_with_live, case, name, _copy)
            if is_index and (make := dict(_negative(case, schema)).get("negative indices")):
                yield (
                    "live negative indices",
                    partial(_with_live, case, name, lambda _, make=make: make()),
                )


@cache
def _history():
    schemas = {}
    for each in onnx.defs.get_all_schemas_with_history():
        if not each.domain and not each.deprecated:
            schemas.setdefault(each.name, []).append(each)
    return schemas


def _older(case, schema):
    for old in _history().get(schema.name, ()):
        version = max(old.since_version, _OLDEST_OPSET)
        is_current = onnx.defs.get_schema(schema.name, version).since_version == old.since_version
        if is_current and old.since_version < schema.since_version:
            yield f"opset {version}", partial(_in_opset, case, schema, old, version)


def _in_opset(case, schema, old, version):
    """Attributes that did not exist go, and inputs that were attributes become those."""
    case = _copy(case)
    case.template.opset_import[0].version = version
    for name in [each.name for each in case.node.attribute if each.name not in old.attributes]:
        _set_attribute(case, name, None)
    given = _named_inputs(case, schema)
    if [each.name for each in old.inputs] == [each.name for each in schema.inputs]:
        return case
    by_role = {parameter.name: name for name, parameter in given}
    for name, parameter in given:
        attribute = old.attributes.get(_RENAMED.get(parameter.name, parameter.name))
        if attribute is not None and np.size(case.constants.get(name, ())):
            array = case.constants[name]
            is_list = attribute.type.name.endswith("S")
            _set_attribute(
                case, attribute.name, array.ravel().tolist() if is_list else array.item()
            )
    names = [
        by_role.get(each.name, "" if at else case.node.input[0])
        for at, each in enumerate(old.inputs)
    ]
    for name in set(case.node.input) - {*names, ""}:
        case = _without_input(case, name)
    case.node.input[:] = names[: max(at for at, name in enumerate(names) if name) + 1]
    return case
