"""What a user does with a host's module. Prints the name of each scenario that holds."""

import importlib
import signal
import sys
import warnings
from dataclasses import dataclass

import pytest

import tosa_py

package = sys.argv[1]
ir = importlib.import_module(f"{package}.ir")
PassManager = importlib.import_module(f"{package}.passmanager").PassManager

FUNCTION = """
func.func @f{}(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {{
  %0 = "tosa.transpose"(%x) <{{perms = array<i32: 1, 0>}}> : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %1 = "tosa.abs"(%0) : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %2 = "tosa.abs"(%0) : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %3 = "tosa.add"(%1, %2) : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %4 = "tosa.transpose"(%3) <{{perms = array<i32: 1, 0>}}> : (tensor<3x2xf32>) -> tensor<2x3xf32>
  return %4 : tensor<2x3xf32>
}}"""


def new_module(count=1, **context_options):
    context = ir.Context(**context_options)
    context.enable_multithreading(True)
    return ir.Module.parse("".join(map(FUNCTION.format, range(count))), context)


def run_in_manager(op, *passes):
    manager = PassManager(op.operation.name, op.context)
    for each in passes:
        manager.add(each)
    manager.run(op.operation)


def pass_that(action):
    @dataclass(frozen=True)
    class Scripted(tosa_py.Pass):
        name = "scripted"

        def apply(self, root, report):
            action(root, report)

    return Scripted()


def in_place():
    module = new_module()
    function = module.body.operations[0]
    tosa_py.run(module, "tosa-minimize-transposes")
    assert "tosa.transpose" not in str(function)


def with_mlirs_passes_on_threads():
    module = new_module(40)
    tosa_py.run(module, "func.func(cse, tosa-reduce-transposes), canonicalize")
    assert (str(module).count("tosa.abs"), str(module).count("tosa.transpose")) == (40, 0)


def between_the_hosts_passes():
    module = new_module(40)
    run_in_manager(module, "func.func(cse)", tosa_py.MinimizeTransposes(), "canonicalize")
    assert (str(module).count("tosa.abs"), str(module).count("tosa.transpose")) == (40, 0)


def in_a_manager_for_one_function():
    module = new_module(2)
    run_in_manager(module.body.operations[1], tosa_py.ReduceTransposes())
    assert ["tosa.transpose" in str(each) for each in module.body] == [True, False]
    with pytest.raises(ir.MLIRError, match=r"runs on 'builtin\.module'"):
        run_in_manager(module.body.operations[0], tosa_py.WeightsAsInputs(file="unused"))


def a_manager_inside_a_manager_loads_dialects():
    module = new_module(8, load_on_create_dialects=[])
    lower = pass_that(lambda root, _: tosa_py.run(root, "func.func(tosa-to-linalg)"))
    run_in_manager(module, tosa_py.ReduceTransposes(), lower, "cse")
    assert "linalg.generic" in str(module)


def a_pipeline_as_one_pass():
    module = new_module(2)
    run_in_manager(module, tosa_py.Prepare(target="tosa-1.0"))
    assert "tosa.transpose" not in str(module)


def failures_are_the_hosts_errors():
    def refuse(root, report):
        raise tosa_py.TosaPyError("no, thank you")

    for action, message in [
        (refuse, "scripted: no, thank you"),
        (lambda *_: 1 / 0, "scenarios.py.*ZeroDivisionError"),
        (lambda *_: sys.exit(3), "SystemExit"),
        (lambda *_: signal.raise_signal(signal.SIGINT), "scripted: interrupted"),
        (lambda root, _: tosa_py.run(root, "no-such-pass"), "unknown pass"),
    ]:
        module = new_module()
        with pytest.raises(ir.MLIRError, match=message):
            run_in_manager(module, pass_that(action), tosa_py.ReduceTransposes())
        assert "tosa.transpose" in str(module)
        run_in_manager(module, tosa_py.ReduceTransposes())
        assert "tosa.transpose" not in str(module)


def ctrl_c_in_run_stays_an_interrupt():
    with pytest.raises(KeyboardInterrupt):
        tosa_py.run(new_module(), pass_that(lambda *_: signal.raise_signal(signal.SIGINT)))


def invalid_ir_on_threads_is_an_error():
    module = new_module(40)
    for function in module.body:
        transpose = function.regions[0].blocks[0].operations[0]
        transpose.attributes["perms"] = ir.DenseI32ArrayAttr.get([0, 0], module.context)
    with pytest.raises(tosa_py.TosaPyError, match="permutation"):
        tosa_py.run(module, "tosa-minimize-transposes")


def warnings_reach_python():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run_in_manager(new_module(), pass_that(lambda root, report: report.warning(root, "odd")))
    assert [each.message.diagnostic.message for each in caught] == ["odd"]


def reads_every_spelling():
    for name, op in [
        ("every_op.mlir", "fft2d"),
        ("llvm19.mlir", "intdiv"),
        ("llvm20.mlirbc", "mul"),
    ]:
        module = tosa_py.read_module(f"{sys.argv[2]}/{name}", ir.Context())
        assert isinstance(module, ir.Module)
        assert f"tosa.{op}" in str(module)


def patterns_apply_and_fail_cleanly():
    def applied(function):
        module, patterns = new_module(), tosa_py.PatternSet()
        patterns.pattern("tosa.abs", name="mine")(function)
        try:
            patterns.apply(module)
        finally:
            assert module.operation.verify()
        return str(module)

    text = applied(lambda site: site.builder.elementwise("tosa.exp", *site.operands))
    assert (text.count("tosa.exp"), text.count("tosa.abs")) == (2, 0)
    with pytest.raises(tosa_py.TosaPyError, match="ZeroDivisionError"):
        applied(lambda site: 1 / 0)
    with pytest.raises(tosa_py.TosaPyError, match="form a cycle"):
        applied(lambda site: site.clone(site.operands))
    with pytest.raises(KeyboardInterrupt):
        applied(lambda site: signal.raise_signal(signal.SIGINT))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def no_second_mlir():
    if package != "torch_mlir":
        assert isinstance(tosa_py.read_module(f"{sys.argv[2]}/llvm20.mlir"), ir.Module)
    assert {"mlir", "torch_mlir", "iree.compiler"} & set(sys.modules) == {package}


for name in sys.argv[3:]:
    globals()[name]()
    print(name, flush=True)
