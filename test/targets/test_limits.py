"""Limits in target files, and what the passes and the report make of them."""

import re

import pytest

import tosa_py
from support import ROOT, assert_same_results, command, op_counts, parse, transformed
from support.device_writer import Writer

MANUAL = (ROOT / "docs/targets.md").read_text()


def report(text, target):
    reports = tosa_py.run(parse(text), tosa_py.Prepare(target=target, strict=False)).reports
    return [each.message for report in reports for each in report.messages]


def convolution(stride=1):
    w = Writer()
    x, weights = w.argument([1, 9, 9, 2]), w.random([4, 3, 3, 2], "i8")
    return w.text(w.convolution("conv2d", x, weights, [stride] * 2, [0] * 4))


def test_the_device_of_the_manual_gets_its_rewrite(tmp_path):
    file = tmp_path / "kestrel.toml"
    file.write_text(re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[0])
    after = parse(text := convolution(3))
    result = tosa_py.run(after, tosa_py.Prepare(target=file, strict=True))
    assert result.statistics["tosa-legalize"]["stride-to-channels"] == 1
    assert_same_results(parse(text), after)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("attribute.stride = [2, 4]", "with stride = 1: t takes only 2 or 4"),
        ("operand0.dim3 = { min = 8 }", "with operand0.dim3 = 2: t takes at least 8"),
        ("operand1.values = { min = -8, max = 6 }", "with operand1.values = 7: t takes at most 6"),
        ("operand0.constant = true", "with operand0.constant = false: t takes only true"),
        ("result.type = 'i48'", "with result.type = i32: t takes only i48"),
        ("axis-length = 1", None),
    ],
)
def test_a_condition_on_attributes_shapes_or_constants(condition, message, tmp_path):
    (tmp_path / "t.toml").write_text(
        f"[limits.a]\nops = ['tosa.conv2d']\nadvice = 'ask'\nrequire.{condition}"
    )
    expected = [f"cannot run tosa.conv2d {message}; ask"] if message else []
    assert report(convolution(), tmp_path / "t.toml") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "\n[limits.a]\nrequire.strid = 1",
            ":2:1: error: in limit 'a': unknown fact 'strid'; did you mean 'stride'",
        ),
        ("[limits.a]\nrequire.stride = 'two'", "'stride' takes a number"),
        ("[limits.a]\nrequire.stride = { min = 3, max = 2 }", "'stride' takes a number"),
        ("[limits.a]\nwhen.stride = 1", "it needs a 'require'"),
        ("[limits.a]\nops = 'tosa.add'", "'ops' takes a list"),
        ("[limits.a]\nrequire.result-type = 'float32'", "takes element types such as"),
        ("[limits.a]\nrequire.operand1.type = ['i8', 'i61']", "not 'i61'"),
        ("[limits.a]\nrequire.attribute.acc_type = 'int32'", "not 'int32'"),
        ("[limits.a]\nrequire.attribute.mode = 'nearest'", "takes NEAREST_NEIGHBOR or BILINEAR"),
        ("[limits.a]\nrequire.attribute.kernel = '2x2'", "takes numbers, not '2x2'"),
        ("[limits.a]\nrequire.attribute.round = 'true'", "takes true or false"),
        ("[limits.a]\nrequire.stride-pair = '2,2'", "takes pairs such as"),
        ("[limits.a]\nrequire.readers = 'rescale'", "takes op names such as"),
        ("[limits.a]\nrequire.producer = 'tosa.conv2'", "did you mean 'tosa.conv2d'"),
        ("[limits.a]\nops = ['toza.add']\nrequire.rank = 1", "did you mean 'tosa.add'"),
        ("[limits.a]\nrequire.attribute.pads = 0", "which no TOSA op has; did you mean 'pad'"),
        (
            "[limits.a]\nops = ['tosa.transpose_conv2d']\nrequire.attribute.pad = 0",
            "which none of its ops has; did you mean 'out_pad'",
        ),
        ("limits.a = false", "the parent has no limit 'a' to lift"),
    ],
)
def test_a_wrong_limit_is_explained(content, message, tmp_path):
    (tmp_path / "t.toml").write_text(content)
    with pytest.raises(tosa_py.TosaPyError, match=re.escape(message)):
        report("", tmp_path / "t.toml")


def test_a_child_lifts_a_limit(tmp_path):
    w = Writer()
    text = w.text(w.reduce("argmax", w.argument([1, 1000]), 1))
    (message,) = report(text, "ethos-u65")
    assert "argmax over 1,000 values: ethos-u65 takes at most 127; partition=true" in message
    (tmp_path / "t.toml").write_text("parent = 'ethos-u55'\nlimits.argmax = false")
    assert report(text, tmp_path / "t.toml") == []


def test_an_op_that_may_run_wrongly_is_refused_or_left_to_the_cpu():
    w = Writer()
    text = w.text(w.pool("max_pool2d", w.argument([1, 258, 2, 1]), [257, 2], [1, 1], [0] * 4))
    with pytest.raises(tosa_py.TosaPyError, match=r"kernel 257 high.*may be wrong"):
        transformed(text, tosa_py.Prepare(target="ethos-u55"))
    assert "kernel 257 high" in report(text, "ethos-u55")[0]
    assert "tosa_py.device" not in str(
        transformed(text, tosa_py.Prepare(target="ethos-u55", partition=True))
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (
            lambda w: w.pool("max_pool2d", w.argument([1, 2, 8194, 1]), [2, 8193], [1, 1], [0] * 4),
            "at most 8,192",
        ),
        (
            lambda w: w.resize(
                w.argument([1, 2, 2, 1]), "BILINEAR", [4096, 2048] * 2, [0, 0], [0, 0]
            ),
            "1 to 2,048",
        ),
        (lambda w: w.rescale(w.argument([4]), "i8", 32), "shifts by 2 to 62"),
    ],
)
def test_the_specification_and_its_level(build, message):
    w = Writer()
    (found,) = report(w.text(build(w)), "tosa-1.0")
    assert message in found


def test_a_pattern_does_not_break_what_runs():
    patterns = tosa_py.PatternSet()

    @patterns.pattern("tosa.maximum")
    def to_or(site):
        return site.builder.op("tosa.bitwise_or", site.operands, site.result.type)

    w = Writer()
    text = w.text(w.op("maximum", [w.argument([4], "i32")] * 2, [4]))
    u55, u85 = (
        tosa_py.register_target({"name": f"my-{n}", "parent": f"ethos-{n}"}) for n in ("u55", "u85")
    )
    assert not patterns.apply(parse(text), target=u55)
    assert patterns.apply(parse(text), target=u85)


@pytest.mark.parametrize(("target", "stays"), [("ethos-u55", 1), ("ethos-u85", 0)])
def test_the_planner_keeps_an_argmax_on_its_axis(target, stays):
    w = Writer()
    text = w.text(w.reduce("argmax", w.transpose(w.argument([1, 5, 4, 4]), [0, 2, 3, 1]), 3))
    assert (
        op_counts(transformed(text, tosa_py.MinimizeTransposes(target=target)))["tosa.transpose"]
        == stays
    )


@pytest.mark.parametrize(("target", "moved"), [("ethos-u55", "i32"), ("ethos-u85", "i8")])
def test_the_planner_makes_no_transpose_that_the_target_lacks(target, moved, tmp_path):
    file = tmp_path / "t.toml"
    lacks = ["tosa.transpose:i8"] * (moved == "i32")
    file.write_text(f"parent = '{target}'\nruns.unsupported-ops = {lacks}")
    w = Writer()
    text = w.text(w.transpose(w.cast(w.argument([3, 2]), "i32"), [1, 0]))
    after = transformed(text, tosa_py.MinimizeTransposes(target=file))
    assert re.search(r"tosa.transpose .*x(\w+)>$", str(after), re.MULTILINE)[1] == moved


FLOAT = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = tosa.floor %x : (tensor<4xf32>) -> tensor<4xf32>
  %b = tosa.exp %a : (tensor<4xf32>) -> tensor<4xf32>
  return %b : tensor<4xf32>
}"""


def test_a_float_model_is_told_once_to_quantize():
    (message,) = report(FLOAT, "ethos-u85")
    assert "quantize" in message
    with pytest.raises(tosa_py.TosaPyError) as raised:
        tosa_py.run(parse(FLOAT), tosa_py.Prepare(target="ethos-u85", integer_io=True, strict=True))
    assert [each.message for each in raised.value.diagnostics] == [message]


@pytest.mark.parametrize("text", [FLOAT, convolution()], ids=["refused", "compiled"])
def test_a_flatbuffer_that_will_be_refused_gets_a_warning(text, tmp_path):
    flags = "--tosa-prepare=target=ethos-u55 strict=false", "-o", tmp_path / "m.tosa"
    done = command("tosa-py-opt", *flags, input=text)
    assert done.returncode == 0
    assert ("will refuse this file" in done.stderr) == (text == FLOAT)
