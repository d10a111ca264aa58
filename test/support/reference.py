"""What a module gives on Arm's reference model, for the tests that need the numbers themselves.

To compare two modules, `tosa_py.compare` is enough.
"""

import importlib.util
import io
import json
import os
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
from mlir.dialects import quant

import tosa_py
from support.inspecting import (
    arguments,
    at_each,
    bits_of,
    dtype_of,
    element_of,
    exit_of,
    functions,
    marks,
    storage_of,
    symbol_name,
    update_type,
    walk,
)

_NARROWING = "narrow-f64,narrow-i64,arith-constant,simplify-cast,clamp-to-min-max"
_POWERS = tosa_py.PatternSet()


def _function(module, name):
    return next(each for each in functions(module.operation) if name in (None, symbol_name(each)))


def inputs_for(module, seed=0, dynamic_size=2, function=None):
    """Seeded arrays. Wide integers are small, since they may be indices."""
    random, arrays = np.random.default_rng(seed), []
    for argument in arguments(_function(module, function)):
        shape = [dynamic_size if dim < 0 else dim for dim in argument.type.shape]
        dtype, bits = dtype_of(element_of(argument)), bits_of(element_of(argument))
        if dtype.kind not in "iub":
            numbers = random.standard_normal(shape)
        elif bits > 16:
            numbers = random.integers(0, 32, shape)
        else:
            numbers = random.integers(0, 2**bits, shape) - (dtype.kind == "i") * 2 ** (bits - 1)
        arrays.append(np.asarray(numbers).astype(dtype))
    return arrays


def results_of(module, inputs, weights=None, function=None):
    """Call a function, by default the first, as its original was called before any pass."""
    function = _function(module, function)
    stored = tosa_py.load_weights(function, weights) if weights else {}
    given = iter(inputs)
    arrays = [
        stored[index] if index in stored else _given(np.asarray(next(given)), value, attributes)
        for index, (value, attributes) in enumerate(
            zip(arguments(function), marks(function, "arg"), strict=True)
        )
    ]
    outputs = _run(_plain_copy(module, symbol_name(function), arrays), arrays)
    returned = zip(outputs, exit_of(function).operands, marks(function, "res"), strict=True)
    return [_restored(*each) for each in returned]


def _original_dtype(value, attributes):
    original = attributes.get("tosa_py.element_type")
    return dtype_of(element_of(value) if original is None else storage_of(original.value))


def _order(array, attributes):
    return list(attributes.get("tosa_py.permutation", range(array.ndim)))


def _zero_point(attributes):
    return getattr(attributes.get("tosa_py.zero_point"), "value", 0)


def _given(array, value, attributes):
    if "tosa_py.scale" in attributes:
        limits = np.iinfo(_original_dtype(value, attributes))
        steps = np.rint(array * np.float32(1 / attributes["tosa_py.scale"].value))
        array = np.clip(steps + _zero_point(attributes), limits.min, limits.max).astype(np.int64)
    return array.transpose(_order(array, attributes))


def _restored(array, value, attributes):
    if (dtype := _original_dtype(value, attributes)).kind == "u":
        array = array.astype(dtype)
    array = array.transpose(np.argsort(_order(array, attributes)))
    if "tosa_py.scale" not in attributes:
        return array
    steps = array.astype(np.int64) - _zero_point(attributes)
    return np.multiply(steps, attributes["tosa_py.scale"].value, dtype=np.float32)


def _plain_copy(module, name, inputs):
    """One static `main` of TOSA 1.0, which is all that Arm's serializer takes."""
    copy = module.operation.clone(ip=False).operation
    for function in functions(copy):
        for key in ("sym_visibility", "arg_attrs", "res_attrs"):
            if key in function.attributes:
                del function.attributes[key]
    if any(op.name == "func.call" for op in walk(copy)):
        tosa_py.run(copy, "inline{default-pipeline=''}")
    for function in functions(copy):
        if symbol_name(function) != name:
            function.erase()
    (main,) = functions(copy)
    main.attributes["sym_name"] = tosa_py.Builder(main).attribute('"main"')
    _spell_out(main)
    _make_static(copy, inputs)
    with warnings.catch_warnings(action="ignore"):
        tosa_py.run(copy, f"tosa-legalize{{target=tosa-1.0 strict=false only={_NARROWING}}}")
    _POWERS.apply(copy)
    # A result that is also read, or is a constant, would get no file of its own.
    exit_ = exit_of(functions(copy)[0])
    for index, value in enumerate(exit_.operands):
        exit_.operands[index] = tosa_py.Builder(exit_).op("tosa.identity", [value], value.type)
    return copy


@_POWERS.pattern("tosa.pow")
def _multiplied_out(site):
    """The reference model refuses a negative base, even for a square or a cube."""
    base, exponent = site.operands[0], site.splat(site.operands[1])
    if exponent not in (2, 3) or base.type != site.result.type:
        return None
    square = site.builder.elementwise("tosa.mul", base, base)
    return square if exponent == 2 else site.builder.elementwise("tosa.mul", square, base)


def _tensors(function):
    ops = walk(function)
    blocks = [block for op in ops for region in op.regions for block in region]
    values = [x for block in blocks for x in block.arguments] + [
        x for op in ops for x in op.results
    ]
    return [value for value in values if hasattr(value.type, "element_type")]


def _signless(value):
    return element_of(value).removeprefix("u")


def _spell_out(main):
    """Without the `quant` dialect and unsigned types."""
    numbers = at_each(main, "tosa.const", lambda site: site.constant(site.result))
    for op in walk(main):
        if (new := _spelled(op, tosa_py.Builder(op), numbers)) is not None:
            op.result.replace_all_uses_with(new)
            numbers.pop(op, None)
            op.erase()
    build = tosa_py.Builder(main)
    for value in _tensors(main):
        if _signless(value) != str(value.type.element_type):
            value.set_type(build.tensor(_shape(value), _signless(value)))
    update_type(main)


def _shape(value):
    return [max(dim, -1) for dim in value.type.shape]


def _spelled(op, build, numbers):
    if op.name == "tosa.const" and _signless(op.result) != str(op.result.type.element_type):
        return build.op(
            "tosa.identity", [build.constant(numbers[op], _signless(op.result))], op.result.type
        )
    if op.name == "quant.scast":
        return build.op("tosa.identity", [op.operands[0]], op.result.type)
    if op.name in ("quant.qcast", "quant.dcast") or (
        op.name == "tosa.cast" and "u" in element_of(op.operands[0]) + element_of(op.result)
    ):
        return _cast_through_i32(op, build)
    return None


def _cast_through_i32(op, build):
    (x,), source, result = op.operands, element_of(op.operands[0]), element_of(op.result)
    rank = x.type.rank

    def apply(name, x, numbers):
        array = np.reshape(numbers, np.shape(numbers) or [1] * rank)
        return build.elementwise(f"tosa.{name}", x, build.constant(array, element_of(x)))

    scale, zero_point, low, high = 1, 0, 0, 2 ** bits_of(result) - 1
    if op.name != "tosa.cast":
        type_ = (op.result if op.name == "quant.qcast" else x).type.element_type
        low, high = type_.storage_type_min, type_.storage_type_max
        if isinstance(type_, quant.UniformQuantizedType):
            scale, zero_point = type_.scale, type_.zero_point
        else:
            dims = [-1 if axis == type_.quantized_dimension else 1 for axis in range(rank)]
            scale, zero_point = np.reshape(type_.scales, dims), np.reshape(type_.zero_points, dims)
    x = build.cast(apply("mul", x, 1 / scale) if op.name == "quant.qcast" else x, "i32")
    if source in ("ui8", "ui16"):
        x = apply("bitwise_and", x, 2 ** bits_of(source) - 1)
    if op.name == "quant.dcast":
        return apply("mul", build.cast(apply("sub", x, zero_point), result), scale)
    if "f" in source:
        for name, limit in (("maximum", low), ("minimum", high)):
            x = apply(name, x, np.clip(limit - zero_point, -(2**31), 2**31 - 1))
        x = apply("add", x, zero_point)
    return build.op("tosa.cast", [x], op.result.type)


def _make_static(module, inputs):
    (main,) = functions(module)
    if all(value.type.has_static_shape for value in _tensors(main)):
        return
    for argument, array in zip(arguments(main), inputs, strict=True):
        argument.set_type(tosa_py.Builder(main).tensor(array.shape, element_of(argument)))
    update_type(main)
    tosa_py.run(module, "tosa-infer-shapes", verify=False)
    (main,) = functions(module)
    for op in walk(main):
        if op.name == "tensor.cast":
            op.result.replace_all_uses_with(op.operands[0])
            op.erase()
        elif op.name in ("tosa.reshape", "tosa.slice"):
            # The reference model does not know -1 as a size.
            op.operands[len(op.operands) - 1] = tosa_py.Builder(op).shape(op.result.type.shape)
    update_type(main)


def _run(module, inputs):
    (main,) = functions(module)
    outputs = list(exit_of(main).operands)
    description = {"tosa_file": "module.tosa"}
    for key, name, count in (("ifm", "Input", len(inputs)), ("ofm", "Output", len(outputs))):
        description[f"{key}_name"] = [f"Tosa{name}_{index}" for index in range(count)]
        description[f"{key}_file"] = [f"{key}{index}.npy" for index in range(count)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tosa_py.write_module(module, folder / "module.tosa")
        (folder / "desc.json").write_text(json.dumps(description))
        for file, array, value in zip(
            description["ifm_file"], inputs, arguments(main), strict=True
        ):
            _save(folder / file, array.astype(dtype_of(element_of(value)), order="C"))
        (tools,) = importlib.util.find_spec("tosa_tools").submodule_search_locations
        done = subprocess.run(
            [f"{tools}/bin/tosa_reference_model", "--test_desc=desc.json", "--tosa_level=NONE"],
            cwd=folder,
            # Given a PATH, it starts gdb on an error. Its idle threads spin by default.
            env={"OMP_WAIT_POLICY": "passive", **os.environ, "PATH": os.devnull},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise tosa_py.TosaPyError(f"tosa_reference_model failed: {done.stderr or done.stdout}")
        files = [folder / file for file in description["ofm_file"]]
        return [_load(file, value) for file, value in zip(files, outputs, strict=True)]


def _save(path, array):
    """The reference model has its own names for the floats that numpy lacks."""
    header = np.lib.format.header_data_from_array_1_0(array)
    if array.dtype.type.__module__ != "numpy":
        header["descr"] = "|u1" if array.dtype.name == "float8_e5m2" else f"<V{array.itemsize}"
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        file.write(array.tobytes())


def _load(path, value):
    data, dtype = path.read_bytes(), dtype_of(element_of(value))
    if dtype.type.__module__ == "numpy":
        return np.load(io.BytesIO(data)).astype(dtype).reshape(value.type.shape)
    return np.frombuffer(data.partition(b"\n")[2], dtype).reshape(value.type.shape)
