"""Sharing, loading and inlining weights, and the file's promises."""

import hashlib
import json
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import support
import tosa_py
from support import parse, results_of, transformed
from support.inspecting import constants, walk
from support.qdq import Encoding, Graph
from tosa_py import TosaPyError

VERSION_KEY = "tosa_py.weights_version"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "weights.safetensors"


def share(file, min_bytes=2):
    return tosa_py.WeightsAsInputs(file=str(file), min_bytes=min_bytes)


def inline(file):
    return tosa_py.InlineWeights(file=str(file))


def keys_in(file):
    with safetensors.safe_open(file, "numpy") as opened:
        return set(opened.keys())


def returning(*arrays):
    """A function that returns these f32 arrays, each a resource named for its place."""
    graph, blobs = Graph(), []
    constants = [graph.constant(np.zeros(np.shape(array))) for array in arrays]
    for index, (array, constant) in enumerate(zip(arrays, constants, strict=True)):
        data = f"dense_resource<w{index}> : {constant.type}"
        graph.lines[index] = (
            f'%{index} = "tosa.const"() <{{values = {data}}}> : () -> {constant.type}'
        )
        blobs.append(f'w{index}: "0x04000000{np.float32(array).tobytes().hex()}"')
    resources = f"{{-# dialect_resources: {{ builtin: {{ {', '.join(blobs)} }} }} #-}}"
    return graph.text(*constants) + resources


def constant(data, element, result=None):
    type_ = f"tensor<3x{result or element}>"
    return (
        f"func.func @main() -> {type_} {{\n"
        f'  %0 = "tosa.const"() <{{values = {data} : tensor<3x{element}>}}> : () -> {type_}\n'
        f"  return %0 : {type_}\n}}\n"
    )


@pytest.mark.parametrize(
    ("element", "result", "numbers", "stored"),
    [
        ("f64", None, [0.5, -1.0, 2.0], "F64"),
        ("f16", None, [0.5, -1.0, 2.0], "F16"),
        ("bf16", None, [0.5, -1.0, 2.0], "BF16"),
        ("f8E4M3FN", None, [0.5, -1.0, 2.0], "F8_E4M3"),
        ("f8E5M2", None, [0.5, -1.0, 2.0], "F8_E5M2"),
        ("f4E2M1FN", None, [0.5, -1.0, 2.0], "U8"),
        ("f8E8M0FNU", None, [0.5, 1.0, 2.0], "U8"),
        ("i1", None, [1, 0, 1], "BOOL"),
        ("i4", None, [-8, 7, -1], "I8"),
        ("ui8", None, [255, 0, 1], "U8"),
        ("i16", None, [-300, 0, 1], "I16"),
        ("i48", None, [-(2**47), 2**47 - 1, -1], "I64"),
        ("i64", None, [-(2**62), 0, 1], "I64"),
        ("i8", "!quant.uniform<i8:f32, 0.5:3>", [-128, 0, 127], "I8"),
        ("ui8", "!quant.uniform<u8:f32:0, {0.5, 1.0, 2.0}>", [255, 0, 128], "U8"),
        ("ui4", "!quant.uniform<u4:f32, 0.5>", [15, 0, 8], "U8"),
    ],
)
def test_every_element_type(element, result, numbers, stored, file):
    text = constant(f"dense<{numbers}>", element, result)
    module = transformed(text, share(file))
    (array,) = tosa_py.load_weights(module, file).values()
    assert array.astype(np.float64).tolist() == numbers
    with safetensors.safe_open(file, "numpy") as opened:
        assert [opened.get_slice(key).get_dtype() for key in keys_in(file)] == [stored]
    tosa_py.run(module, inline(file))
    assert str(module) == str(parse(text))


@pytest.mark.parametrize(
    ("element", "blob"),
    [
        ("bf16", "02000000803F0040C17F"),
        ("i1", "01000000010001"),
        ("!quant.uniform<i8:f32, 0.5>", "01000000010203"),
        ("i4", "0100000008070F"),
        ("i48", "02000000" + "FF" * 6 + "01" * 12),
        ("f32", "04000000" + "0100C07F" + "00000080" + "0100807F"),  # NaNs and -0
    ],
)
def test_resources_come_back_bit_for_bit(element, blob, file):
    text = constant("dense_resource<w>", element)
    text += f'{{-# dialect_resources: {{ builtin: {{ w: "0x{blob}" }} }} #-}}'
    shared = str(transformed(text, share(file)))
    assert "dense_resource" not in shared
    assert str(transformed(shared, inline(file))) == str(parse(text))


def test_the_format_is_as_documented(file):
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    transformed(returning(array), share(file))
    key = hashlib.sha256(b"2x3xf32\n" + array.tobytes()).hexdigest()[:32]
    np.testing.assert_equal(safetensors.numpy.load_file(file), {key: array})
    with safetensors.safe_open(file, "numpy") as opened:
        assert opened.metadata() == {"tosa_py.weights_version": "1"}


def test_two_modules_share_equal_content_and_not_names(file):
    one = transformed(returning([1, 2], [3, 4]), share(file))
    other = transformed(returning([5, 6], [1, 2]), share(file))
    assert len(keys_in(file)) == 3
    first, second = (tosa_py.load_weights(module, file) for module in (one, other))
    np.testing.assert_equal([first, second], [{0: [1, 2], 1: [3, 4]}, {0: [5, 6], 1: [1, 2]}])
    assert first[0] is second[1]
    assert isinstance(first[0], np.memmap)
    assert not first[0].flags.writeable


def test_the_file_does_not_depend_on_the_order_of_modules(tmp_path):
    texts = [returning([1, 2]), constant("dense<[1, 2, 3]>", "i8"), returning([3, 4, 5])]
    for name, order in (("a", texts), ("b", texts[::-1])):
        modules = [transformed(text, share(tmp_path / name)) for text in order]
        assert all(tosa_py.load_weights(each, tmp_path / name)[0].flags.aligned for each in modules)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_arrays_outlive_a_replacement_of_the_file(file):
    arrays = tosa_py.load_weights(transformed(returning([1, 2]), share(file)), file)
    module = transformed(returning([7, 8, 9]), share(file))
    assert arrays[0].tolist() == [1, 2]
    assert tosa_py.load_weights(module, file)[0].tolist() == [7, 8, 9]


def test_an_inlined_module_needs_the_file_no_more(file):
    module = transformed(returning([1, 2]), [share(file), inline(file)])
    file.unlink()
    assert [each.tolist() for each in constants(module)] == [[1, 2]]


def test_wrong_content_is_an_error_everywhere(file):
    module = transformed(returning([1, 2], [3, 4]), share(file))
    file.write_bytes(file.read_bytes().replace(np.float32(4).tobytes(), np.float32(5).tobytes()))
    unshared = parse(returning([3, 4]))
    before = str(module), str(unshared)
    wrong = r"weight '\w{32}' in '.*weights.safetensors' has the wrong content"
    with pytest.raises(TosaPyError, match=f"argument 1 of @main: {wrong}"):
        tosa_py.load_weights(module, file)
    assert tosa_py.load_weights(module, file, verify=False)[1].tolist() == [3, 5]
    for each, pass_ in ((module, inline(file)), (unshared, share(file))):
        with pytest.raises(TosaPyError, match=wrong):
            tosa_py.run(each, pass_)
    assert (str(module), str(unshared)) == before


def with_header(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def with_entry(data=b"1234", **fields):
    entry = {"dtype": "F32", "shape": [1], "data_offsets": [0, 4], **fields}
    return with_header({"__metadata__": {VERSION_KEY: "1"}, "w": entry}, data)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\xff" * 20, "no safetensors header"),
        (b"\0", "no safetensors header"),
        (with_header(b"[" * 100_000), "not JSON"),
        (with_header(b"\xff"), "not JSON"),
        (with_header([]), f"no {VERSION_KEY}"),
        (safetensors.numpy.save({"w": np.zeros(2)}), f"no {VERSION_KEY}"),
        (with_header({"__metadata__": {VERSION_KEY: "2"}}), "format version '2'"),
        (with_entry(b"12"), "lists 4 bytes of data, and it has 2"),
        (with_entry(shape=[2]), "malformed"),
        (with_entry(shape=[-1, -1]), "malformed"),
        (with_entry(dtype=["F32"]), "malformed"),
        (with_entry(b"12345678", data_offsets=[4, 8]), "leaves a gap"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_and_kept(content, message, file):
    file.write_bytes(content)
    for pass_ in (share(file), inline(file)):
        with pytest.raises(TosaPyError, match=f"weights.safetensors.*{message}"):
            transformed(returning([1, 2]), pass_)
    assert file.read_bytes() == content


def test_an_empty_file_is_filled_and_a_link_is_followed(file, tmp_path):
    file.touch()
    (tmp_path / "link").symlink_to(file)
    transformed(returning([1, 2]), share(tmp_path / "link"))
    assert len(keys_in(file)) == 1


@pytest.mark.parametrize("spelling", ["{file}/", "{file}/.", "{folder}/gone/../{name}", "{link}"])
def test_a_path_that_only_resolves_to_the_file_loses_nothing(spelling, file, tmp_path):
    transformed(returning([1, 2]), share(file))
    before, link = file.read_bytes(), tmp_path / "link"
    link.symlink_to(f"gone/../{file.name}")
    path = spelling.format(file=file, folder=tmp_path, name=file.name, link=link)
    with pytest.raises(TosaPyError, match="cannot write"):
        transformed(returning([3, 4]), share(path))
    assert file.read_bytes() == before


def test_a_descriptor_is_not_written_in_place(file):
    transformed(returning([1, 2]), share(file))
    with file.open("rb") as opened, pytest.raises(TosaPyError, match="atomically"):
        transformed(returning([3, 4]), share(f"/dev/fd/{opened.fileno()}"))
    assert len(keys_in(file)) == 1


def test_equal_bytes_of_another_type_or_shape_have_their_own_key(file):
    numbers = np.float32([1, 2, 3, 4])
    graph = Graph()
    forms = [(numbers, "f32"), (numbers.reshape(2, 2), "f32"), (numbers.view(np.int32), "i32")]
    text = graph.text(*(graph.constant(*form) for form in forms))
    arrays = tosa_py.load_weights(transformed(text, share(file)), file).values()
    for array, (expected, _) in zip(arrays, forms, strict=True):
        np.testing.assert_array_equal(array, expected, strict=True)


@pytest.mark.parametrize("at_run_time", [False, True])
def test_only_a_constant_zero_point_holds_back_what_it_comes_from(at_run_time, file):
    graph = Graph()
    x, weight = graph.argument((1, 2, 2), "i8"), graph.constant([[[1, 2], [3, 4]]], "i8")
    source = graph.op("bitwise_and", x, weight) if at_run_time else weight
    zero_point = graph.slice(graph.reshape(source, [4]), [0], [1])
    text = graph.text(graph.op("matmul", x, x, zero_point, zero_point, element="i32"))
    assert len(tosa_py.load_weights(transformed(text, share(file)), file)) == at_run_time


@pytest.mark.parametrize("name", ["negate", "rescale"])
def test_every_operand_that_must_be_constant_stays(name, file):
    graph = Graph()
    elements, attributes = ["i8", "i8"], ""
    if name == "rescale":
        elements = ["i16", "i8", "i8", "i8"]
        flags = ("scale32", "per_channel", "input_unsigned", "output_unsigned")
        attributes = "".join(f"{flag} = false, " for flag in flags)
        attributes += "rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>"
    # A constant of one element is a splat, and would stay for that reason.
    required = [graph.slice(graph.constant([3, 4], element), [0], [1]) for element in elements]
    result = graph.op(name, graph.constant([1, 2], "i8"), *required, attributes=attributes)
    (array,) = tosa_py.load_weights(transformed(graph.text(result), share(file)), file).values()
    assert array.tolist() == [1, 2]


def test_a_module_never_spans_two_files(file, tmp_path):
    module = transformed(returning([1, 2], [3, 4, 5]), share(file, min_bytes=12))
    with pytest.raises(TosaPyError, match="already takes weight"):
        tosa_py.run(module, share(tmp_path / "other"))
    tosa_py.run(module, share(file))
    assert len(tosa_py.load_weights(module, file)) == 2


def test_runs_at_once_lose_nothing(file, tmp_path):
    for index in range(2):
        (tmp_path / f"{index}.mlir").write_text(
            "\n// -----\n".join(returning([index, step]) for step in range(40))
        )
    flags = ["--split-input-file", f"--tosa-weights-as-inputs=file={file} min-bytes=2"]
    with ThreadPoolExecutor() as pool:
        runs = pool.map(
            lambda path: support.command("tosa-py-opt", path, *flags), tmp_path.glob("*.mlir")
        )
    assert [run.returncode for run in runs] == [0, 0]
    assert len(keys_in(file)) == 80


@pytest.mark.parametrize("on_limit", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "kill"])
def test_a_write_that_is_cut_short_loses_nothing(on_limit, file):
    """Past the limit on a file's size, a write fails, or kills a process that lets it."""
    transformed(returning([1, 2]), share(file))
    before = file.read_bytes()
    program = (
        "import resource, signal, sys, tosa_py\n"
        "module = tosa_py.read_module('-')\n"
        f"signal.signal(signal.SIGXFSZ, signal.{on_limit})\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))\n"
        "tosa_py.run(module, tosa_py.WeightsAsInputs(file=sys.argv[1]))"
    )
    text = returning(np.arange(1000))
    command = [sys.executable, "-B", "-c", program, file]
    run = subprocess.run(command, input=text, text=True, capture_output=True)
    if on_limit == "SIG_DFL":
        assert run.returncode == -signal.SIGXFSZ
    else:
        assert f"cannot write '{file}'" in run.stderr
    assert file.read_bytes() == before
    transformed(text, share(file))
    assert len(keys_in(file)) == 2


def test_weights_are_not_copied(file):
    module = parse(returning([1, 2]))
    builder = tosa_py.Builder(walk(module.operation)[-1])
    for name in ("w", None):
        builder.constant(np.arange(2**21) + (name is None), "f32", resource=name)
    transformed(returning([1, 2]), share(file))
    tracemalloc.start()
    try:
        tosa_py.run(module, [share(file), inline(file)])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert file.stat().st_size > 2**24 > 8 * peak


def test_naming_a_function(file):
    other = constant("dense<[4, 5, 6]>", "i8").replace("@main", "@other")
    module = transformed(constant("dense<[1, 2, 3]>", "i8") + other, share(file))
    assert tosa_py.load_weights(module, file, function="other")[0].tolist() == [4, 5, 6]
    with pytest.raises(TosaPyError, match=r"several functions \(@main, @other\)"):
        tosa_py.load_weights(module, file)
    with pytest.raises(TosaPyError, match="no function @third"):
        tosa_py.load_weights(module, file, function="third")


def test_a_permuted_weight_is_loaded_and_inlined_permuted(file):
    array = np.arange(24).reshape(2, 3, 4)
    text = str(transformed(returning(array), share(file))).replace("2x3x4", "3x4x2")
    text = text.replace(
        "tosa_py.weight =", "tosa_py.permutation = array<i32: 1, 2, 0>, tosa_py.weight ="
    )
    np.testing.assert_equal(tosa_py.load_weights(parse(text), file)[0], array.transpose(1, 2, 0))
    (result,) = results_of(transformed(text, inline(file)), [])
    np.testing.assert_equal(result, array.transpose(1, 2, 0))


@pytest.mark.parametrize("origin", ["{position = 99}", '{position = "a", op = "tosa.abs"}', "3"])
def test_the_origin_is_only_a_hint(origin, file):
    graph = Graph()
    text = graph.text(graph.op("abs", graph.constant([1, -2])))
    shared = str(transformed(text, share(file)))
    assert "{position = 0 : i32}" in shared
    module = transformed(shared.replace("{position = 0 : i32}", origin), inline(file))
    support.assert_same_results(parse(text), module)


def test_a_call_that_passes_something_else_is_not_inlined(file):
    text = str(transformed(returning([1, 2]), share(file))).rstrip().removesuffix("}")
    text += """func.func @caller(%x: tensor<2xf32>) {
      %0 = call @main(%x) : (tensor<2xf32>) -> tensor<2xf32>
      return
    }}"""
    with pytest.raises(TosaPyError, match="operand 0 of this call is not weight"):
        transformed(text, inline(file))


@pytest.mark.parametrize("outcome", ["generic", "ethos-u85", "ethos-u85 policy=all"])
def test_sharing_and_stripping_commute(outcome, file):
    graph = Graph()
    x = graph.pair(graph.argument((2, 3)), Encoding(0.05, 3))
    encoding = Encoding([0.1, 0.2], [1, 2], axis=0)
    weights = graph.dequantize(graph.constant([[1, 2, 3], [4, 5, 6]], "i8"), encoding)
    rounded = graph.pair(graph.constant([[1, 2, 3], [4, 5, 9]]), Encoding(0.3))
    text = graph.text(graph.op("add", x, weights), rounded)
    strip = f"tosa-adaptive-qdq{{target={outcome}}}"
    for pipeline in ([share(file), strip], [strip, share(file)]):
        module = transformed(text, pipeline)
        assert len(tosa_py.load_weights(module, file)) == 2
        tosa_py.run(module, inline(file))
        assert support.op_counts(module) == support.op_counts(transformed(text, strip))


DECODERS = ("decoder_prefill", "decoder_decode")


def growth_when_shared(folder, before=(), after=()):
    """The size of the decoders' common file over that of the smaller of their own."""
    for name in DECODERS:
        module = support.load_model(name)
        tosa_py.run(module, before)
        for each in (name, "both"):
            copy = module.operation.clone(ip=False)
            tosa_py.run(copy, [share(folder / each, 1024), *after])
        inputs = [support.model_io(name)[0]]
        np.testing.assert_equal(
            results_of(copy, inputs, str(folder / "both")), results_of(module, inputs)
        )
    return (folder / "both").stat().st_size / min((folder / n).stat().st_size for n in DECODERS)


@pytest.mark.models
def test_the_decoders_share_a_file(tmp_path):
    assert growth_when_shared(tmp_path) <= 1.05
    for name in DECODERS:
        module = support.load_model(name)
        original = str(module)
        tosa_py.run(module, share(tmp_path / "both", 1024))
        is_equal = str(transformed(str(module), inline(tmp_path / "both"))) == original
        assert is_equal


@pytest.mark.models
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([], ["tosa-minimize-transposes"]),
        (["tosa-minimize-transposes{swap-matmul=false}"], []),
        (["tosa-minimize-transposes"], []),
    ],
    ids=["share first", "no swap", "swap first"],
)
def test_the_decoders_with_the_transpose_pass(before, after, tmp_path):
    assert growth_when_shared(tmp_path, before, after) <= 1.05
