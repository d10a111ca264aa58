"""The Python API, as docs/python-api.md promises it."""

import pytest
from mlir import ir
from mlir.dialects import tosa
from mlir.passmanager import PassManager

import tosa_py
from support import ROOT, op_counts, parse
from support.inspecting import functions

PAIR = (ROOT / "test/tools/Inputs/pair.mlir").read_text()


@pytest.mark.parametrize(
    "pipeline",
    [
        "tosa-reduce-transposes",
        "builtin.module(func.func(tosa-reduce-transposes), cse)",
        tosa_py.ReduceTransposes(),
        ["cse", tosa_py.ReduceTransposes()],
    ],
)
def test_run_changes_a_module_in_place(pipeline):
    module = ir.Module.parse(PAIR, ir.Context())
    result = tosa_py.run(module, pipeline)
    assert op_counts(module)["tosa.transpose"] == 0
    assert result.statistics["tosa-reduce-transposes"]["bytes-before"] == 64


def test_run_on_one_function_leaves_the_others():
    module = parse(PAIR + PAIR.replace("@main", "@other"))
    tosa_py.run(module.body.operations[0], "tosa-minimize-transposes,canonicalize")
    assert [op_counts(each)["tosa.transpose"] for each in functions(module.operation)] == [0, 2]


def test_remarks_are_data():
    module = tosa_py.read_module(ROOT / "examples/small_resnet.mlir")
    (remark,) = tosa_py.run(module, tosa_py.MinimizeTransposes()).remarks
    assert remark.position.file.endswith("small_resnet.mlir")
    assert "12,288 bytes" in remark.message


def test_a_pass_joins_a_pass_manager():
    module = parse(PAIR)
    manager = PassManager("builtin.module", module.context)
    manager.add("cse")
    manager.add(tosa_py.ReduceTransposes())
    manager.add("canonicalize")
    manager.run(module.operation)
    assert op_counts(module)["tosa.transpose"] == 0


def test_nothing_runs_unless_the_whole_pipeline_resolves():
    module = parse(PAIR)
    with pytest.raises(tosa_py.TosaPyError, match="unknown pass 'nonsense'"):
        tosa_py.run(module, "tosa-reduce-transposes,nonsense")
    assert op_counts(module)["tosa.transpose"] == 2


def test_options_are_checked_when_a_pass_is_made():
    with pytest.raises(tosa_py.TosaPyError, match="takes true or false"):
        tosa_py.MinimizeTransposes(swap_matmul="no")


def test_an_option_may_be_a_path(tmp_path):
    assert tosa_py.InlineWeights(file=tmp_path / "w").file == str(tmp_path / "w")


def test_options_may_hold_spaces_commas_and_brackets(tmp_path):
    file, rules = tmp_path / "x (1), y", "narrow-f64,narrow-i64"
    share = f'tosa-weights-as-inputs{{file="{file}" min-bytes=8}}'
    legalize = f"tosa-legalize{{target=tosa-1.0 only={{{rules}}}}}"
    module = tosa_py.read_module(ROOT / "examples/small_resnet.mlir")
    result = tosa_py.run(module, f"builtin.module({share}, {legalize}, func.func()), cse")
    assert list(result.statistics) == ["tosa-weights-as-inputs", "tosa-legalize", "cse"]
    assert file.exists()


@pytest.mark.parametrize("in_host", [False, True])
def test_a_pass_runs_with_a_context_and_a_location(in_host):
    class Mark(tosa_py.Pass):
        name = "mark"

        def apply(self, root, report):
            type_ = ir.RankedTensorType.get([2], ir.F32Type.get())
            root.attributes["test.type"] = ir.TypeAttr.get(type_)

    module = parse(PAIR)
    if in_host:
        manager = PassManager("builtin.module", module.context)
        manager.add(Mark())
        manager.run(module.operation)
    else:
        tosa_py.run(module, Mark())
    assert "test.type = tensor<2xf32>" in str(module)


def upstream_goes_through(name):
    """MLIR's pass asks only for the trait, so the op need not be valid."""
    module = parse(PAIR)
    (function,) = functions(module.operation)
    old = function.regions[0].blocks[0].operations[1]
    with ir.InsertionPoint(old), old.location:
        new = ir.Operation.create(name, [old.result.type], [*old.operands])
    old.result.replace_all_uses_with(new.result)
    old.erase()
    manager = PassManager.parse("func.func(tosa-reduce-transposes)", module.context)
    manager.enable_verifier(False)
    manager.run(function)
    return op_counts(module)["tosa.transpose"] == 0


def test_the_elementwise_trait_set_is_upstreams():
    names = {each.OPERATION_NAME for each in vars(tosa).values() if hasattr(each, "OPERATION_NAME")}
    # The pass knows these by name, and so says nothing about their traits.
    names -= {"tosa.const", "tosa.mul", "tosa.reshape", "tosa.transpose"}
    assert set(filter(upstream_goes_through, names)) == tosa_py.ELEMENTWISE_OPS


def test_every_public_name_exists_and_is_documented():
    page = (ROOT / "docs/python-api.md").read_text()
    for name in tosa_py.__all__:
        assert hasattr(tosa_py, name)
        assert f"`{name}" in page
