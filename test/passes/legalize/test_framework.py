"""How rules are chosen, and what happens when one misbehaves."""

import re

import pytest

import tosa_py
from support import op_counts, parse
from support.processes import isolated
from tosa_py import Decline, Legalize, TosaPyError, legalization

ABS = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = tosa.abs %x : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}"""


def turn(old, new, **options):
    @legalization(f"tosa.{old}", name=f"{old}-to-{new}", **options)
    def rule(site):
        return site.builder.op(f"tosa.{new}", site.operands, site.result_types[0])


def outcome(**options):
    module = parse(ABS)
    tosa_py.run(module, Legalize(**options))
    (name,) = (name for name in op_counts(module) if name.startswith("tosa."))
    return name.removeprefix("tosa.")


def failure(**options):
    """The error's text. The module must still be valid, with no op added."""
    module = parse(ABS)
    with pytest.raises(TosaPyError) as raised:
        tosa_py.run(module, Legalize(**options))
    assert module.operation.verify()
    assert op_counts(module).total() == op_counts(parse(ABS)).total()
    return str(raised.value)


@isolated
def test_the_most_specific_target_wins_then_the_priority():
    turn("abs", "exp", priority=9)
    turn("abs", "log", target="tosa-1.0")
    turn("abs", "sin", target="tosa-1.0", priority=1)
    turn("abs", "cos", target="ethos-u55", priority=-5)
    assert [outcome(target=t) for t in ("host", "ethos-u85", "ethos-u55")] == ["exp", "sin", "cos"]
    assert outcome(target="ethos-u55", skip=("abs-to-cos", "abs-to-sin")) == "log"
    assert outcome(target="ethos-u55", only=("abs-to-exp",)) == "exp"


@isolated
def test_rules_of_one_rank_take_turns_by_name():
    turn("abs", "log")
    turn("abs", "exp")
    legalization("tosa.abs", name="a-shy-one")(lambda site: None)
    assert outcome() == "exp"


@isolated
def test_replacements_are_legalized_and_a_cycle_is_named():
    turn("abs", "exp")
    turn("exp", "log")
    assert outcome() == "log"
    turn("log", "exp")
    assert re.search("rules ('(exp-to-log|log-to-exp)'( -> )?){3} form a cycle", failure())


@isolated
def test_only_the_returned_op_of_a_replacement_stands_for_the_result():
    turn("exp", "log")

    @legalization("tosa.abs")
    def two_ops(site):
        return site.builder.elementwise(
            "tosa.sin", site.builder.elementwise("tosa.exp", *site.operands)
        )

    module = parse(ABS)
    tosa_py.run(module, "tosa-legalize")
    assert re.search(r"%0 = tosa.log %arg0.*%1 = tosa.sin %0.*return %1", str(module), re.DOTALL)


@isolated
def test_a_decline_leaves_nothing_and_passes_the_op_on():
    turn("abs", "exp")

    @legalization("tosa.abs", priority=1)
    def shy(site):
        site.builder.cast(site.operands[0], "i8")
        raise Decline("not today")

    assert outcome() == "exp"
    result = tosa_py.run(parse(ABS), "tosa-legalize")
    assert result.statistics["tosa-legalize"] == {"shy": 0, "abs-to-exp": 1}
    assert [each.message for each in result.remarks] == ["shy leaves tosa.abs: not today"]


@pytest.mark.parametrize(
    ("misbehave", "message"),
    [
        (lambda site, x: 1 / 0, "failed on tosa.exp: ZeroDivisionError"),
        (lambda site, x: x, "returned tensor<4xi8> for result 0"),
        (lambda site, x: [x, x], "returned 2 values for the 1"),
        (lambda site, x: "x", "returned str"),
        (lambda site, x: site.op.result, "uses a result of the tosa.exp"),
        (
            lambda site, x: site.builder.op("tosa.add", [x], site.result_types[0]),
            "built an invalid",
        ),
    ],
)
@isolated
def test_a_faulty_rule_is_named_and_leaves_nothing(misbehave, message):
    turn("abs", "exp")

    @legalization("tosa.exp")
    def faulty(site):
        return misbehave(site, site.builder.cast(site.operands[0], "i8"))

    assert f"rule 'faulty' {message}" in failure()


@isolated
def test_a_rule_gets_rewritten_operands_and_may_have_several_results():
    turn("abs", "exp")
    seen = []

    @legalization("tosa.custom")
    def swap(site):
        seen.append((site.operands[0].owner.name, site.attribute("operator_name")))
        return site.operands[::-1]

    module = parse("""!t = tensor<4xf32>
    func.func @main(%x: !t) -> (!t, !t) {
      %a = tosa.abs %x : (!t) -> !t
      %r:2 = tosa.custom %a, %x {domain_name = "d", implementation_attrs = "",
                                 operator_name = "swap"} : (!t, !t) -> (!t, !t)
      return %r#0, %r#1 : !t, !t
    }""")
    tosa_py.run(module, "tosa-legalize")
    assert seen == [("tosa.exp", "swap")]
    assert "return %arg0, %0" in str(module)


@isolated
def test_wide_types_from_a_rule_are_narrowed():
    @legalization("tosa.abs")
    def in_f64(site):
        wide = site.builder.cast(site.operands[0], "f64")
        return site.builder.cast(site.builder.elementwise("tosa.exp", wide), "f32")

    assert outcome(target="tosa-1.0") == "exp"


@isolated
def test_a_failing_condition_is_named():
    turn("abs", "exp", when=lambda target: target.capability("x-lanes").value > 4)
    assert "the condition of rule 'abs-to-exp' fails for target generic: TypeError" in failure()


@isolated
def test_a_misspelt_op_gets_a_note():
    turn("abz", "exp")
    turn("abs", "log")
    (report,) = tosa_py.run(parse(ABS), Legalize()).reports
    assert [each.message for each in report.messages] == [
        "tosa-legalize: rule 'abz-to-exp' names tosa.abz, but there is no such op",
    ]


def test_unknown_rules_are_refused_with_the_valid_ones():
    assert re.search("its rules are .*narrow-f64", failure(target="tosa-1.0", only=("vni",)))
    assert "the rules are narrow-f64, " in failure(skip=("vni",))
