"""The two ways in which a simulation fails."""

from tosa_py.errors import TosaPyError


class StreamFault(TosaPyError):
    """The stream is wrong on any device: it reads unwritten memory, or leaves its bounds."""


def unknown(what: str) -> TosaPyError:
    return TosaPyError(f"the simulator does not know {what}")
