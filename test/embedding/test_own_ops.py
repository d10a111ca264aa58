"""A plugin's own ops: what they compute, their integer forms, remedies and tuning rules."""

import numpy as np
import pytest

import tosa_py
from support import assert_same_results, op_counts, parse, transformed
from support.processes import isolated
from tosa_py import TosaPyError, option

X = np.linspace(-3, 3, 32, dtype="f").reshape(4, 8)


def custom(name):
    return {"domain_name": "acme", "operator_name": name, "implementation_attrs": ""}


def network(name, shape="4x8", after="tosa.identity %0 : (!t) -> !t"):
    attributes = ", ".join(f'{key} = "{value}"' for key, value in custom(name).items())
    return f"""!t = tensor<{shape}xf32>
    func.func @main(%x: !t) -> !t {{
      %0 = tosa.custom %x {{{attributes}}} : (!t) -> !t
      %c = "tosa.const"() {{values = dense<[[0., 1., 0., 1., 2., 0., 1., 0.]]> : !c}} : () -> !c
      %1 = {after}
      return %1 : !t
    }}""".replace("!c", "tensor<1x8xf32>")


def tanh(op, build):
    return build.elementwise("tosa.tanh", op.operands[0])


@isolated
def test_one_decomposition_serves_the_check_the_jit_and_open_shapes():
    tosa_py.decomposition("acme.tanh")(tanh)
    module = parse(network("tanh", "?x8"))
    np.testing.assert_allclose(tosa_py.compile(module)(X), np.tanh(X), atol=1e-6)
    assert tosa_py.compare(module, module, runner=tosa_py.compile)
    assert not tosa_py.compare(module, parse(network("tanh", "?x8", "tosa.abs %0 : (!t) -> !t")))
    tosa_py.run(module, tosa_py.FixShapes(shapes={0: (4, 8)}))
    assert "?" not in str(module)
    assert op_counts(module)["tosa.custom"] == 1


@isolated
def test_an_op_of_another_dialect_with_two_results_in_a_callee():
    text = """!t = tensor<4x8xf32>
    func.func private @inner(%x: !t) -> (!t, !t) {
      %0:2 = "acme.both"(%x) : (!t) -> (!t, !t)
      return %0#0, %0#1 : !t, !t
    }
    func.func @main(%x: !t) -> (!t, !t) {
      %0:2 = call @inner(%x) : (!t) -> (!t, !t)
      return %0#0, %0#1 : !t, !t
    }"""
    module = parse(text, allow_unregistered=True)
    with pytest.raises(TosaPyError):
        tosa_py.compile(module)
    tosa_py.decomposition("acme.both")(lambda op, build: [op.operands[0], tanh(op, build)])
    np.testing.assert_allclose(tosa_py.compile(module)(X), [X, np.tanh(X)], atol=1e-6)
    assert tosa_py.compare(module, module)


@isolated
def test_an_op_of_another_dialect_gets_its_shapes_and_sees_its_constants():
    text = """func.func @main(%x: tensor<?x8xf32>) -> tensor<?x?xf32> {
      %order = "tosa.const"() {values = dense<[1, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
      %0 = "acme.permute"(%x, %order) : (tensor<?x8xf32>, tensor<2xi32>) -> tensor<?x?xf32>
      return %0 : tensor<?x?xf32>
    }"""

    @tosa_py.decomposition("acme.permute")
    def permute(op, build):
        order = np.array(op.operands[1].owner.attributes["values"])
        return build.transpose(op.operands[0], order.tolist())

    module = parse(text, allow_unregistered=True)
    tosa_py.run(module, tosa_py.FixShapes(shapes={0: X.shape}))
    assert "?" not in str(module)
    np.testing.assert_array_equal(tosa_py.compile(module)(X), X.T)
    tosa_py.run(module, tosa_py.Quantize(calibration=[X]))


@pytest.mark.parametrize(
    "use",
    [
        tosa_py.compile,
        lambda module: tosa_py.compare(module, module),
        lambda module: tosa_py.run(module, tosa_py.Quantize(calibration=[X])),
    ],
)
def test_without_a_decomposition_the_message_says_how_to_give_one(use):
    with pytest.raises(TosaPyError, match=r"test.mlir:3:.*decomposition\('acme.unknown'\)"):
        use(parse(network("unknown")))


@isolated
def test_a_broken_decomposition_is_an_error_at_the_op():
    faults = {
        "ZeroDivisionError": lambda op, build: 1 / 0,
        "SystemExit": lambda op, build: exit(0),
        "one value for each result": lambda op, build: None,
        "returned tensor<4x8xi8>": lambda op, build: build.cast(op.operands[0], "i8"),
        "built an invalid op": lambda op, build: build.op("tosa.add", [], op.result.type),
        "uses a result": lambda op, build: op.result,
        "leads back": lambda op, b: b.op(op.name, op.operands, op.result.type, **custom("6")),
    }
    for index, (message, function) in enumerate(faults.items()):
        tosa_py.decomposition(f"acme.{index}")(function)
        with pytest.raises(TosaPyError, match=f"test.mlir:3:.*acme.{index} .*{message}"):
            tosa_py.compile(parse(network(str(index))))


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda: tosa_py.decomposition("tosa.custom"), "domain_name, a dot"),
        (lambda: tosa_py.integer_form("gelu"), "domain_name, a dot"),
        (lambda: tosa_py.integer_form("acme.gelu", error=-1), "number of steps"),
        (lambda: tosa_py.remedy("tosa.add", around="chanels"), "did you mean 'channels'"),
        (lambda: tosa_py.tuning("add"), "@tuning"),
        (lambda: tosa_py.PatternSet().as_pass("mine", limit=3), r"limit=option\("),
    ],
)
def test_a_wrong_registration_is_refused(register, message):
    with pytest.raises(TosaPyError, match=message):
        register()


def tanh_by_table(site, inputs, result):
    (x,), build = inputs, site.builder
    site.require(x.element == result.element == "i8", "the table has 8 bits")
    reals = np.tanh((np.arange(-128, 128) - x.zero_point) * x.scale)
    entries = np.clip(np.rint(reals / result.scale) + result.zero_point, -128, 127)
    return build.op("tosa.table", [x.value, build.constant(entries, "i8")], x.value.type)


def quantized(name, **options):
    module = parse(network(name, **options))
    tosa_py.run(module, tosa_py.Quantize(calibration=[X]))
    return module


@isolated
def test_an_integer_form_takes_the_place_of_the_float_op():
    tosa_py.decomposition("acme.tanh")(tanh)
    tosa_py.integer_form("acme.tanh", error=0.5)(tanh_by_table)
    clamp = "clamp %0 {min_val = 0.0 : f32, max_val = 0.5 : f32} : (!t)"
    for after in ("identity %0 : (!t)", clamp, "add %0, %c : (!t, !c)"):
        before = quantized("tanh", after=f"tosa.{after} -> !t")
        lowered = transformed(str(before), tosa_py.QdqToInteger(integer_io=True, strict=True))
        assert (op_counts(lowered)["tosa.custom"], op_counts(lowered)["tosa.table"]) == (0, 1)
        assert_same_results(before, lowered, [X], tolerance=None, steps=1)


@isolated
def test_an_integer_form_that_declines_or_is_broken_changes_nothing():
    faults = {
        "stays in float.*not today": lambda site, inputs, result: tosa_py.Decline("not today"),
        "failed: KeyError": lambda site, inputs, result: {}[0],
        "expected a value of tensor<4x8xi8>": lambda site, inputs, result: site.operands[0],
        "could be off by 3 steps": tanh_by_table,
    }
    for index, (message, function) in enumerate(faults.items()):
        tosa_py.decomposition(f"acme.{index}")(tanh)
        tosa_py.integer_form(f"acme.{index}", error=3)(function)
        module = quantized(str(index))
        text = str(module)
        with pytest.raises(TosaPyError, match=f"test.mlir:[35]:.*{message}"):
            tosa_py.run(module, tosa_py.QdqToInteger(strict=True))
        assert str(module) == text


DOUBLING = """!t = tensor<4x8xi32>
func.func @main(%x: !t) -> !t {
  %0 = tosa.add %x, %x : (!t, !t) -> !t
  return %0 : !t
}"""


@isolated
def test_a_tuning_rule_runs_for_its_target_and_keeps_the_module_legal():
    tosa_py.register_target({"name": "shifter"})
    no_shift = {"unsupported-ops": ["tosa.logical_left_shift"]}
    tosa_py.register_target({"name": "no-shifter", "parent": "shifter", "runs": no_shift})

    @tosa_py.tuning("tosa.add", target="shifter")
    def double_by_shift(site):
        x, other = site.operands
        site.require(x == other, "the operands differ")
        one = site.builder.constant([[1]], "i32")
        return site.builder.elementwise("tosa.logical_left_shift", x, one)

    for target, shifts in (("shifter", 1), ("no-shifter", 0), ("generic", 0)):
        tuned = transformed(DOUBLING, f"tosa-tune{{target={target}}}")
        assert op_counts(tuned)["tosa.logical_left_shift"] == shifts
        assert_same_results(parse(DOUBLING), tuned)
    assert not op_counts(transformed(DOUBLING, "tosa-prepare{target=shifter}"))["tosa.add"]


@isolated
def test_a_remedy_sees_only_a_stuck_op_and_may_return_a_decline():
    tosa_py.register_target({"name": "narrow", "limits": {"n": {"require": {"channels": 4}}}})

    @tosa_py.remedy("tosa.add", around="channels", target="narrow")
    def hopeless(site, stuck):
        return tosa_py.Decline("nothing helps")

    for text, remarks in ((DOUBLING, 1), (DOUBLING.replace("4x8", "8x4"), 0)):
        result = tosa_py.run(parse(text), tosa_py.Legalize(target="narrow"))
        assert sum("nothing helps" in each.message for each in result.remarks) == remarks


@isolated
def test_a_pass_from_patterns_takes_options_and_a_target():
    patterns, seen = tosa_py.PatternSet(), []

    @patterns.pattern("tosa.add")
    def look(site):
        seen.append((site.options.most_bytes, site.options.names, site.target.name))

    options = {"most_bytes": option(8, "A limit."), "names": option((), "Some names.")}
    look_pass = tosa_py.register_pass(patterns.as_pass("look", **options))
    tosa_py.run(parse(DOUBLING), [look_pass(), "look{most-bytes=3 names=a,b target=ethos-u55}"])
    assert seen == [(8, (), "generic"), (3, ("a", "b"), "ethos-u55")]
