"""Ask OpenVINO whether its NPU strips QDQ pairs. As a script, its arguments are `sys.path`."""

import json
import sys

#: Starts the line with the answer, among whatever a driver prints.
MARKER = "tosa-py answer: "
_PROPERTY = "NPU_QDQ_OPTIMIZATION"


def ask() -> tuple[bool | None, str]:
    """The answer, None if it is unknown, and the reason."""
    try:
        import openvino

        core = openvino.Core()
        devices = list(core.available_devices)
        npus = [device for device in devices if device.partition(".")[0] == "NPU"]
        if not npus:
            return None, f"OpenVINO finds no NPU or no driver (devices: {', '.join(devices)})"
        listed = _PROPERTY in core.get_property(npus[0], "SUPPORTED_PROPERTIES")
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "openvino":
            return None, "the openvino package is not installed; it is tosa-py's `openvino` extra"
        return None, f"OpenVINO failed: {' '.join(str(error).split())}"
    return listed, f"OpenVINO's {npus[0]} {'lists' if listed else 'does not list'} {_PROPERTY}"


if __name__ == "__main__":
    sys.path[:] = sys.argv[1:]
    # `import openvino` imports its model converter if it can, and that sends a usage event.
    for reporter in ("openvino.tools.ovc", "openvino_telemetry"):
        sys.modules[reporter] = None  # type: ignore[assignment]
    print(f"\n{MARKER}{json.dumps(ask())}", flush=True)
