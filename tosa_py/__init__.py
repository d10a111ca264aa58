"""Compiler passes for MLIR's TOSA dialect. `__init__.pyi` lists the public names."""

import importlib

__version__ = "0.2.0"

# Names load on first use, so a command imports only the passes that it runs.
_STUB = __spec__.loader.get_data(f"{__path__[0]}/__init__.pyi").decode()
_IMPORTS = [line.split() for line in _STUB.splitlines() if line.startswith("from ")]
_HOMES = {name: home for _, home, _, name, _, _ in _IMPORTS}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'tosa_py' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
