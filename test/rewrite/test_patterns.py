"""Pattern sets, the matcher, and the traps of MLIR's greedy driver."""

import pytest

import tosa_py
from support import op_counts, parse
from tosa_py import Decline, PatternSet, Report, TosaPyError


def chain(*names, dead=""):
    """Unary ops, each on the last one's result. The dead one reads the first's."""
    lines = [f"%{at + 1} = tosa.{name} %{at} : (!t) -> !t" for at, name in enumerate(names)]
    lines += [f"%dead = tosa.{dead} %1 : (!t) -> !t"] * bool(dead)
    head = "!t = tensor<4xf32> func.func @main(%0: !t) -> !t {"
    return parse("\n".join([head, *lines, f"return %{len(names)} : !t }}"]))


def names(module):
    (function,) = module.body.operations
    return [op.name.removeprefix("tosa.") for op in function.regions[0].blocks[0].operations][:-1]


def turn(old, new):
    patterns = PatternSet()

    @patterns.pattern(f"tosa.{old}", name=f"{old}-to-{new}")
    def rule(site):
        return site.builder.elementwise(f"tosa.{new}", *site.operands)

    return patterns


def only(op, function):
    patterns = PatternSet()
    patterns.pattern(op, name="mine")(function)
    return patterns


def test_sets_add_up_in_order_and_run_as_a_pass():
    first, module = turn("abs", "exp"), chain("abs")
    both = first + turn("abs", "sin") + turn("exp", "log") + first
    result = tosa_py.run(module, both.as_pass("mine")())
    assert result.statistics == {"mine": {"abs-to-exp": 1, "abs-to-sin": 0, "exp-to-log": 1}}
    assert names(module) == ["log"]
    assert not both.apply(module)
    with pytest.raises(TosaPyError, match="two rules are named 'abs-to-exp'"):
        first + turn("abs", "exp")


def test_an_op_is_carried_through_a_long_function_in_linear_work():
    calls = []

    def hoist(site):
        calls.append(1)
        floor = site.match(site.operands[0], "tosa.floor", one_use=True)
        return floor.clone([site.clone(floor.operands)])

    module = chain(*["floor"] * 400, "identity")
    assert only("tosa.identity", hoist).apply(module)
    assert names(module) == ["identity", *["floor"] * 400]
    assert len(calls) < 410


def test_patterns_that_never_end_are_named():
    with pytest.raises(TosaPyError, match=r"rules '\S+' -> '\S+' -> '\S+' form a cycle"):
        (turn("abs", "exp") + turn("exp", "abs")).apply(chain("abs"))

    def doubled(site):
        return site.clone([site.clone(site.operands)])

    with pytest.raises(TosaPyError, match="rules 'mine' -> 'mine' form a cycle"):
        only("tosa.abs", doubled).apply(chain("abs"))


def test_dead_ops_are_no_users():
    seen = []

    def look(site):
        seen.append([user.name for user in site.users(site.operands[0])])

    def skip_exp(site):
        return site.clone(site.match(site.operands[0], "tosa.exp").operands)

    only("tosa.sin", look).apply(chain("abs", "sin", dead="cos"))
    patterns = only("tosa.sin", look)
    patterns.pattern("tosa.sin")(skip_exp)
    patterns.apply(chain("abs", "exp", "sin"))
    assert len(seen) > 2
    assert all(each == ["tosa.sin"] for each in seen)


def test_a_decline_is_said_once_at_the_op_at_fault():
    def shy(site):
        site.builder.cast(site.operands[0], "i8")
        raise Decline("not after this", op=site.producer(site.operands[0]).op)

    module, report = chain("exp", "sin", "abs"), Report("test")
    (only("tosa.sin", shy) + turn("abs", "log")).apply(module, report)
    assert names(module) == ["exp", "sin", "log"]
    said = [(each.position.line, each.message) for each in report.remarks]
    assert said == [(2, "mine leaves tosa.sin: not after this")]


def test_only_evaluate_looks_through_arithmetic():
    seen = []

    def look(site):
        (value,) = site.operands
        seen.append((site.constant(value), site.evaluate(value).tolist()))

    module = parse("""func.func @main() -> tensor<2xf32> {
      %0 = "tosa.const"() <{values = dense<[3, -4]> : tensor<2xi8>}> : () -> tensor<2xi8>
      %1 = tosa.cast %0 : (tensor<2xi8>) -> tensor<2xf32>
      %2 = tosa.abs %1 : (tensor<2xf32>) -> tensor<2xf32>
      return %2 : tensor<2xf32>
    }""")
    only("tosa.abs", look).apply(module)
    assert seen == [(None, [3, -4])]


def test_nothing_is_folded():
    module = parse("""!q = tensor<4x!quant.uniform<i8:f32, 0.5>>
    func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
      %0 = quant.qcast %x : tensor<4xf32> to !q
      %1 = quant.dcast %0 : !q to tensor<4xf32>
      %2 = tosa.abs %1 : (tensor<4xf32>) -> tensor<4xf32>
      return %2 : tensor<4xf32>
    }""")
    turn("abs", "exp").apply(module)
    assert names(module) == ["quant.qcast", "quant.dcast", "exp"]


@pytest.mark.parametrize(("numbers", "is_gone"), [("[0, 0, 0]", True), ("[0, 1, 0]", False)])
@pytest.mark.parametrize("inputs", ["%x, %c", "%c, %x"])
def test_a_constant_is_matched_on_either_side(numbers, is_gone, inputs):
    def add_zero(site):
        x, _ = site.require_constant_operand()
        site.require(0 in map(site.splat, site.operands), "it adds something")
        site.require(site.require_static_shape(x) == site.shape(site.result), "it broadcasts")
        return x

    module = parse(f"""!t = tensor<3xi32>
    func.func @main(%x: !t) -> !t {{
      %c = "tosa.const"() <{{values = dense<{numbers}> : !t}}> : () -> !t
      %y = tosa.add {inputs} : (!t, !t) -> !t
      return %y : !t
    }}""")
    assert only("tosa.add", add_zero).apply(module) == is_gone
    assert op_counts(module)["tosa.const"] == (not is_gone)
