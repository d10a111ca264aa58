"""Put an op back as it was, if a change to it fails halfway."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from tosa_py.ir.attributes import attributes_of, scalar_attr
from tosa_py.ir.graph import block_ops, blocks, copy_of
from tosa_py.ir.handles import Op


@contextmanager
def undone_on_failure(op: Op) -> Iterator[None]:
    """The copy shares the data of its constants, so it costs little."""
    copy = copy_of(op)
    try:
        yield
    except BaseException:
        _restore(op, copy)
        raise


def _restore(op: Op, copy: Op) -> None:
    """Modules and functions stay the same objects, since the caller may hold them."""
    for name in attributes_of(op):
        del op.attributes[name]
    for name, attribute in attributes_of(copy).items():
        op.attributes[name] = attribute
    if op.name == "builtin.module":
        _restore_members(op, copy)
        return
    # The bindings cannot erase a block, so the changed ones go with the copy.
    for region, saved in zip(op.regions, copy.regions, strict=True):
        changed, original = list(region.blocks), list(saved.blocks)
        for block in original:
            block.append_to(region)
        for block in changed:
            block.append_to(saved)


def _restore_members(module: Op, copy: Op) -> None:
    (body,), (saved,) = blocks(module), blocks(copy)
    changed, originals = block_ops(body), block_ops(saved)
    symbols = {_symbol(each): each for each in changed if "sym_name" in each.attributes}
    for each in changed:
        saved.append(each)
    for original in originals:
        if (kept := symbols.pop(_symbol(original), None)) is not None:
            _restore(kept, original)
        body.append(original if kept is None else kept)


def _symbol(op: Op) -> tuple[str, object]:
    return op.name, scalar_attr(op, "sym_name")
