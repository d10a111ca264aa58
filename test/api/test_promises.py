"""What a released manual shows keeps working: names, keywords, flags and ways to call them."""

import ast
import inspect
import re
import tomllib
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
import pytest

import tosa_py
from support import ROOT, command, op_counts, parse
from support.processes import isolated

PROMISED = tomllib.loads((Path(__file__).with_name("Inputs") / "promised.toml").read_text())
PAIR = (ROOT / "test/tools/Inputs/pair.mlir").read_text()
SQUARE = """!t = tensor<2xf32>
func.func @main(%x: !t) -> !t {
  %two = "tosa.const"() {values = dense<2.0> : !t} : () -> !t
  %y = tosa.pow %x, %two : (!t, !t) -> !t
  return %y : !t
}"""


@pytest.mark.parametrize("form", PROMISED["calls"])
def test_a_call_binds_as_it_is_written(form):
    """Its arguments bind to the same parameters by position and by name."""
    path, _, rest = form.partition("(")
    shown = ast.parse(f"def f({rest}: ...").body[0].args
    signature = inspect.signature(reduce(getattr, path.split("."), tosa_py))
    owner = ["self"] * ("." in path)
    names = [*owner, *(each.arg for each in shown.args)]
    keywords = {each.arg: each.arg for each in shown.kwonlyargs}
    bound = signature.bind(*names, *["one", "more"] * bool(shown.vararg), **keywords)
    assert [bound.arguments.get(name) for name in names] == names
    signature.bind(**{name: name for name in names})
    optional = [*shown.args[len(shown.args) - len(shown.defaults) :], *shown.kwonlyargs]
    for each, default in zip(optional, shown.defaults + shown.kw_defaults, strict=True):
        assert signature.parameters[each.arg].default == ast.literal_eval(default)


def test_members():
    found = {}

    def missing(thing):
        (kind,) = (
            name for name in PROMISED["members"] if isinstance(thing, getattr(tosa_py, name))
        )
        found[kind] = [
            name for name in PROMISED["members"][kind].split() if not hasattr(thing, name)
        ]

    patterns = tosa_py.PatternSet()

    @patterns.pattern("tosa.pow")
    def look(site):
        for each in (site, site.builder, site.target):
            missing(each)
        assert site.clone(site.operands, site.result.type, note=1).owner.name == "tosa.pow"
        return tosa_py.Decline("only looking", op=site.producer(site.operands[1]).op)

    result = tosa_py.run(
        parse(SQUARE), (patterns + tosa_py.PatternSet()).as_pass("look", "Look.")()
    )
    with pytest.raises(tosa_py.TosaPyError) as raised:
        tosa_py.run(parse(SQUARE), "nonsense")
    for each in (result, result.reports[0], result.remarks[0], raised.value):
        missing(each)
    assert found == {kind: [] for kind in PROMISED["members"]}
    severity, message, position, notes = result.remarks[0]
    assert (severity, list(notes)) == ("remark", [])
    assert message.endswith("only looking")
    assert (Path(position.file).name, position.line, position.column) == ("test.mlir", 3, 10)


@pytest.mark.filterwarnings("ignore::tosa_py.TosaPyWarning")
@pytest.mark.parametrize("name", PROMISED["passes"])
def test_a_pass_takes_its_options_and_gives_its_statistics(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("samples.npz", input0=np.random.default_rng(0).random((4, 1, 3, 32, 32), np.float32))
    promise = PROMISED["passes"][name]
    options = promise.get("options", {})
    words = {
        key: ",".join(v) if isinstance(v, list) else str(v).lower() for key, v in options.items()
    }
    steps = [f"{name}{{{' '.join(f'{key}={word}' for key, word in words.items())}}}"]
    if "class" in promise:
        keywords = {key.replace("-", "_"): value for key, value in options.items()}
        steps.append(getattr(tosa_py, promise["class"])(**keywords))
    for step in steps:
        module = tosa_py.read_module(ROOT / "examples/small_resnet.mlir")
        if name == "tosa-inline-weights":
            tosa_py.run(module, "tosa-weights-as-inputs")
        statistics = tosa_py.run(module, step).statistics.get(name, {})
        assert set(promise.get("statistics", "").split()) - set(statistics) == set()


@pytest.mark.parametrize("program", PROMISED["flags"])
def test_flags(program):
    listed = re.findall(r"(?<![\w-])--?\w[\w-]*", command(program, "--help").stdout)
    passes = [f"--{name}" for name in PROMISED["passes"] if program == "tosa-py-opt"]
    assert {*PROMISED["flags"][program].split(), *passes} - set(listed) == set()


def test_targets_and_rules_keep_their_names():
    listed = re.findall(r"(?m)^([\w.-]+) \(", command("tosa-py-opt", "--list-targets").stdout)
    assert set(PROMISED["targets"]) - set(listed) == set()
    tosa_py.run(parse(SQUARE), tosa_py.Legalize(skip=PROMISED["rules"]))


@isolated
def test_a_pass_of_ones_own():
    @tosa_py.register_pass
    @dataclass(frozen=True)
    class FindOps(tosa_py.Pass):
        """Remark on each op of one kind."""

        name = "find-ops"
        needs_module = True
        kind: str = tosa_py.option("tosa.transpose", "The op to look for.")

        def apply(self, root, report):
            for op in root.regions[0].blocks[0].operations[0].regions[0].blocks[0].operations:
                if op.operation.name == self.kind:
                    report.count("found")
                    report.remark(op.operation, f"found {self.kind}")

    class FindBoth(tosa_py.Pass):
        name = "find-both"

        def expand(self):
            return [FindOps(), "find-ops{kind=tosa.abs}"]

    module = parse(PAIR)
    result = tosa_py.run(module, FindBoth())
    assert [report.statistics["found"] for report in result.reports] == [2, 1]
    assert result.remarks[-1].message == "found tosa.abs"
    with pytest.raises(tosa_py.TosaPyError, match="module"):
        tosa_py.run(module.body.operations[0], FindOps())


@isolated
def test_a_legalization_for_a_target_of_ones_own():
    tosa_py.register_target({"name": "mine", "parent": "tosa-1.0", "capabilities": {"x-lanes": 8}})

    @tosa_py.legalization("tosa.pow", target=["mine"], when=lambda t: t.capability("x-lanes").value)
    def square(site):
        assert "mine" in site.target.capability("x-lanes").reason
        base, exponent = site.operands
        if (site.constant(exponent) != 2).any():
            return tosa_py.Decline("the exponent is not the constant 2")
        shift = site.builder.constant([0], "i8")
        return site.builder.op("tosa.mul", [base, base, shift], base.type)

    module = parse(SQUARE)
    assert tosa_py.run(module, "tosa-legalize{target=mine}").statistics["tosa-legalize"]["square"]
    assert "tosa.mul %arg0, %arg0" in str(module)


@isolated
def test_a_layout_rule_of_ones_own():
    @tosa_py.layout_rule("my.softmax", operands=[0])
    def softmax(op, order):
        return tosa_py.LayoutChanges(attributes={"axis": order.index(op.attributes["axis"].value)})

    text = PAIR.replace("tosa.abs %0", '"my.softmax"(%0) {axis = 0 : i32}')
    module = parse(text, allow_unregistered=True)
    tosa_py.run(module, tosa_py.ReduceTransposes())
    assert '"my.softmax"(%arg0) {axis = 2 : i32}' in str(module)
    assert op_counts(module)["tosa.transpose"] == 0
    changes = tosa_py.LayoutChanges(shapes={1: (2, 3)}, operand_order=(1, 0))
    assert (changes.shapes, changes.operand_order) == ({1: (2, 3)}, (1, 0))
