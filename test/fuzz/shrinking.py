"""Make a failing case small, keeping its kind of fault."""

from mlir import ir

from fuzz.inputs import main_of
from fuzz.isolation import check_isolated
from fuzz.properties import Case
from tosa_py.ir import signature
from tosa_py.ir.bindings import new_context
from tosa_py.ir.builder import Builder
from tosa_py.ir.graph import blocks, erase_dead, functions, is_used, operands, results, walk
from tosa_py.ir.types import element_of, static_shape_of

_BATCH = 12


def shrink(check, case, fault):
    """The smallest case found, and its fault."""
    needs_run = not check_isolated(check, [case], run=False)[1]
    while True:
        for batch in _batches(_simpler(case)):
            _, faults = check_isolated(check, batch, needs_run)
            alike = [(batch[i], each) for i, each in faults.items() if each.kind == fault.kind]
            if alike:
                case, fault = min(alike, key=lambda pair: _size(pair[0]))
                break
        else:
            return case, fault


def _size(case):
    return len(case.pipeline), case.text.count(" = "), len(case.text)


def _batches(cases):
    return (cases[at : at + _BATCH] for at in range(0, len(cases), _BATCH))


def _simpler(case):
    steps, context = case.pipeline, new_context()
    shorter = [steps[:at] + steps[at + 1 :] for at in range(len(steps)) if len(steps) > 1]
    count = len(walk(ir.Module.parse(case.text, context).operation))
    edits = (_return_early, _keep_one_result, _make_argument, _bypass)
    texts = {_edited(case.text, context, edit, at) for edit in edits for at in range(count)}
    smaller = [Case(text, steps) for text in sorted(texts - {None})]
    smaller = sorted((each for each in smaller if _size(each) < _size(case)), key=_size)
    return [Case(case.text, each) for each in shorter] + smaller


def _edited(text, context, edit, at):
    module = ir.Module.parse(text, context)
    main = main_of(module)
    if not edit(main, walk(module.operation)[at], at):
        return None
    erase_dead(walk(module.operation))
    called = signature.references(module.operation)
    for function in functions(module.operation):
        if function != main and signature.symbol_name(function) not in called:
            function.erase()
    attributes = signature.signature_attributes(main, "arg_attrs")
    for index, argument in reversed(list(enumerate(signature.arguments(main)))):
        attributes += [{}] * (index >= len(attributes))
        if not is_used(argument):
            blocks(main)[0].erase_argument(index)
            del attributes[index]
    signature.update_function_type(main)
    signature.set_signature_attributes(main, "arg_attrs", attributes)
    try:
        module.operation.verify()
    except ir.MLIRError:
        return None
    return module.operation.get_asm(assume_verified=True)


def _return(main, value, attributes):
    (exit_,) = signature.returns(main)
    Builder(exit_).create("func.return", [value], [])
    exit_.erase()
    signature.set_signature_attributes(main, "res_attrs", [attributes])
    return True


def _keep_one_result(main, op, at):
    returned = operands(signature.returns(main)[0])
    attributes = signature.signature_attributes(main, "res_attrs")
    return at < len(returned) and _return(main, returned[at], attributes[at])


def _may_cut_at(main, op):
    """A Q that rounds would be cut off from its slack, and differ for a good reason."""
    slack = any(signature.signature_attributes(main, "res_attrs"))
    is_plain = len(op.results) == 1 and op.parent == main and static_shape_of(op.result) is not None
    return is_plain and not slack and not element_of(op.result).startswith(("!", "i48"))


def _return_early(main, op, at):
    return _may_cut_at(main, op) and _return(main, op.result, {})


def _make_argument(main, op, at):
    if not (_may_cut_at(main, op) and len(op.operands)):
        return False
    op.result.replace_all_uses_with(blocks(main)[0].add_argument(op.result.type, main.location))
    return True


def _bypass(main, op, at):
    # Without these, a graph would leave the grid.
    if "fuzz.on_grid" in main.attributes and op.name in ("tosa.floor", "tosa.clamp"):
        return False
    for result in results(op):
        for source in operands(op):
            if source.type == result.type and is_used(result):
                result.replace_all_uses_with(source)
                if len(op.regions) and not any(map(is_used, results(op))):
                    op.erase()
                return True
    return False
