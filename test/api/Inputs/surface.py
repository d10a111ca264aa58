"""Print the public surface, one fact a line. released.txt is what release 0.1.0 printed."""

import dataclasses
import inspect
import re
import subprocess
import sysconfig
from pathlib import Path

import tosa_py


def parameters(title, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        is_plain = isinstance(each.default, bool | int | float | str | tuple | None)
        default = "" if each.default is each.empty else f" = {each.default!r}" if is_plain else " ="
        where = "keyword" if each.kind is each.KEYWORD_ONLY else place
        bare = each.replace(default=each.empty, annotation=each.empty)
        yield f"{title}({where}: {bare}{default})"


def members(name, class_):
    is_data = dataclasses.is_dataclass(class_)
    fields = [each.name for each in dataclasses.fields(class_)] if is_data else []
    inherited = dir(BaseException) + dir(tuple)
    for member in sorted({*dir(class_), *fields}):
        if not member.startswith("_") and (member not in inherited or member in vars(class_)):
            yield f"{name}.{member}"
            if inspect.isfunction(method := getattr(class_, member, None)):
                yield from parameters(f"{name}.{member}", method)


def api():
    for name in tosa_py.__all__:
        yield name
        thing = getattr(tosa_py, name)
        if inspect.isclass(thing):
            yield from members(name, thing)
        # Users are handed a Site or a Target, and make none. Decline is a plain exception.
        if callable(thing) and name not in ("Site", "Target", "Decline"):
            yield from parameters(name, thing)


def flags():
    for command in ("tosa-py-opt", "tosa-py-check", "tosa-py-stats"):
        program = Path(sysconfig.get_path("scripts"), command)
        text = subprocess.check_output([program, "--help"], text=True)
        yield from (f"{command} {each}" for each in re.findall(r"^ {2,6}(--?\w[\w-]*)", text, re.M))


print(*dict.fromkeys([*api(), *flags()]), sep="\n")
