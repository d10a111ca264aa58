"""Apply the global planner's plan: give each reader the view that it needs.

A value gets one transpose for each memory order in which it is read but not produced, before its
first reader. Transposes and reshapes that already do that stay as they are.
"""

from __future__ import annotations

from tosa_py.ir.builder import Builder
from tosa_py.ir.types import tensor_type
from tosa_py.passes.transposes import views
from tosa_py.passes.transposes.block_graph import RESHAPE, OpNode, Tensor
from tosa_py.passes.transposes.constant_store import Rearrangement
from tosa_py.passes.transposes.dissolving import Kind, Root, Seen
from tosa_py.passes.transposes.editor import BlockEditor
from tosa_py.passes.transposes.layouts import Layouts, computed_orders
from tosa_py.passes.transposes.limits import Transposer
from tosa_py.passes.transposes.permutations import Order, is_identity, permute
from tosa_py.passes.transposes.views import Runs, View, memory_order
from tosa_py.targets import Target


class _Forms:
    """The tensors that hold one root's data."""

    __slots__ = ("by_memory", "by_view", "is_unchanged", "kept")

    def __init__(self, made: dict[View, Tensor], is_unchanged: bool) -> None:
        self.by_view = made
        #: The first is the one that transposes start from.
        self.by_memory: dict[Runs, View] = {memory_order(view): view for view in made}
        #: Whether the root is still there as it was, with the views that the input had of it.
        self.is_unchanged = is_unchanged
        self.kept: set[OpNode | None] = {None}


class Materializer:
    def __init__(self, layouts: Layouts, editor: BlockEditor, target: Target | None = None) -> None:
        self._layouts, self._editor, self._target = layouts, editor, target
        self._seen = layouts.dissolved.seen
        self._forms: dict[Root, _Forms] = {}

    def apply(self) -> None:
        layouts = self._layouts
        for root, instances in layouts.instances.items():
            if root.tensor.is_constant and [*instances.values()] != [root.view]:
                self._store(root, [*instances.values()])
        for node in layouts.dissolved.nodes:
            result = self._seen[node.output] if node.rule and node.output else None
            if result is not None and result.root.kind is Kind.COMPUTED:
                self._compute(node, result.root)
                continue
            order = layouts.orders.get(node)
            self._run_in(node, order)
            if order and result is not None:
                view = permute(result.view, node.output_order(order))
                self._forms[result.root] = _Forms({view: result.root.tensor}, is_unchanged=False)
        self._editor.finish()

    def leaves_irregular_reshapes(self) -> bool:
        """Whether a reshape may no longer dissolve, now that its root has another memory order."""
        return any(
            views.common_cuts(run for view in forms.by_view for axis in view for run in axis)
            is None
            for forms in self._forms.values()
            if len(forms.by_memory) > 1
        )

    def _store(self, root: Root, wanted: list[View]) -> None:
        constant, info = root.tensor, root.tensor.info
        assert info.shape is not None
        stays = root.view in wanted
        made = {root.view: constant} if stays else {}
        for view in wanted:
            if view == root.view:
                continue
            if root.is_rigid:
                order = views.order_for(root.view, view) or ()
                new_info = info.permuted(order)
                how = Rearrangement(info.shape, order, permute(info.shape, order))
            else:
                how = Rearrangement(*views.gather(view), views.shape_of(view))
                element = info.type.element_type  # type: ignore[attr-defined]
                new_info = self._editor.graph.info(tensor_type(how.shape, element))
            reuse = view is wanted[-1] and not (stays or constant.is_shared)
            made[view] = self._editor.constant(constant, how, new_info, reuse)
        self._forms[root] = _Forms(made, is_unchanged=stays)

    def _compute(self, node: OpNode, root: Root) -> None:
        instances = self._layouts.instances[root]
        wanted = dict(zip(instances.values(), computed_orders(node, root, instances), strict=True))
        in_place = root.view if root.view in wanted else next(iter(wanted))
        made = {in_place: root.tensor}
        for view, order in wanted.items():
            if view != in_place:
                copy = self._editor.duplicate(node)
                self._run_in(copy, order)
                self._editor.keep(*copy.inputs)
                assert copy.output is not None
                made[view] = copy.output
        self._run_in(node, None if is_identity(wanted[in_place]) else wanted[in_place])
        self._forms[root] = _Forms(made, is_unchanged=in_place == root.view)

    def _run_in(self, node: OpNode, order: Order | None) -> None:
        for index, tensor in enumerate(node.inputs):
            seen = self._seen.get(tensor)
            if seen is not None:
                view = self._layouts.needed(node, index, order)
                provided = self._provide(view, seen, tensor, node)
                if provided is not tensor:
                    self._editor.connect(node, index, provided)
        if order and node.output is not None:
            self._editor.reorder(node, order)

    def _provide(self, view: View, seen: Seen, present: Tensor, reader: OpNode) -> Tensor:
        root = seen.root
        forms = self._forms.get(root)
        if forms is None:
            if present is root.tensor and view == seen.view:
                return present
            forms = self._forms[root] = _Forms({root.view: root.tensor}, is_unchanged=True)
        runs = memory_order(view)
        if forms.is_unchanged and view == seen.view and seen.transposes <= 1:
            if runs not in forms.by_memory:
                forms.by_memory[runs] = view
                forms.kept.add(seen.last_transpose)
            if seen.last_transpose in forms.kept:
                forms.by_view.setdefault(view, present)
                return present
        if view not in forms.by_view:
            origin = seen.last_transpose or (reader if present is root.tensor else present.producer)
            builder = Builder(reader.before, (origin or reader).op.location)
            if runs not in forms.by_memory:
                self._add_memory_order(root, forms, view, builder, reader)
            self._reshape(forms, forms.by_memory[runs], view, builder, reader)
        return forms.by_view[view]

    def _add_memory_order(
        self, root: Root, forms: _Forms, view: View, builder: Builder, reader: OpNode
    ) -> None:
        runs, source = next(iter(forms.by_memory.items()))
        order = views.order_for(source, view)
        start, order = views.detour(runs, view) if order is None else (source, order)
        transposer = (
            None if root.is_rigid else Transposer.of(self._target, root.tensor.info.element)
        )
        if transposer and not transposer.runs(start, order):
            start, order = transposer.form(root.view, runs, memory_order(view)) or (start, order)
        self._reshape(forms, source, start, builder, reader)
        tensor, result = forms.by_view[start], permute(start, order)
        self._editor.keep(tensor)
        moved = builder.transpose(tensor.value, order, tensor.info.permuted(order).type)
        forms.by_view[result] = self._editor.wrap(moved)
        forms.by_memory[memory_order(view)] = result

    def _reshape(
        self, forms: _Forms, source: View, view: View, builder: Builder, reader: OpNode
    ) -> None:
        if view in forms.by_view:
            return
        tensor, shape = forms.by_view[source], views.shape_of(view)
        type_ = tensor_type(shape, tensor.info.type.element_type)  # type: ignore[attr-defined]
        sizes = self._editor.shape(shape, reader.before, builder.location)
        self._editor.keep(tensor)
        forms.by_view[view] = self._editor.wrap(
            builder.op(RESHAPE, [tensor.value, sizes.value], type_)
        )
