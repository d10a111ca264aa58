"""Switch and run the user's model, and leave it as it was.

A deep copy would not do: some models cannot be copied, and a closure still refers to the original.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn


class Snapshot:
    """All attributes of all layers, through lists and dicts. Tensors get copies of their data."""

    def __init__(self, model: nn.Module, kinds: tuple[type, ...]) -> None:
        self._kinds, self._seen = kinds, set[int]()
        self._containers: list[tuple[Any, Any]] = []
        self._tensors: list[tuple[Tensor, Tensor]] = []
        self._take(model)

    def _take(self, value: Any) -> None:
        if id(value) in self._seen:
            return
        self._seen.add(id(value))
        if isinstance(value, nn.Module):
            self._take(vars(value))
        elif type(value) in self._kinds:
            self._tensors.append((value, value.data))
            with torch.inference_mode(value.is_inference()):
                value.data = value.data.clone()
        elif isinstance(value, dict | list | tuple):
            if type(value).__module__ in ("builtins", "collections") and not isinstance(
                value, tuple
            ):
                self._containers.append((value, copy.copy(value)))
            for each in _members(value):
                self._take(each)

    def has_changed(self) -> bool:
        return any(
            list(map(id, _members(now))) != list(map(id, _members(before)))
            for now, before in self._containers
        ) or not all(now.is_meta or torch.equal(now, before) for now, before in self._tensors)

    def restore(self) -> None:
        for container, before in self._containers:
            container.clear()
            (container.update if isinstance(container, dict) else container.extend)(before)
        for tensor, data in self._tensors:
            tensor.data = data


def _members(container: Any) -> Any:
    return container.values() if isinstance(container, dict) else container


@contextmanager
def preserved(model: nn.Module, *, weights: bool = False) -> Iterator[Snapshot]:
    snapshot = Snapshot(model, (Tensor, nn.Parameter) if weights else (Tensor,))
    try:
        yield snapshot
    finally:
        snapshot.restore()


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """A layer's own `train` may change anything, even merge weights."""
    with preserved(model, weights=True):
        for layer in model.modules():
            if isinstance(layer, torch.fx.GraphModule):
                # An exported graph has its mode built in, and methods that refuse to change it.
                vars(layer).pop("train", None)
                vars(layer).pop("eval", None)
        if any(layer.training for layer in model.modules()):
            model.eval()
        yield
