import pytest

import tosa_py


@pytest.fixture
def read(tmp_path):
    """Save bytes as a file, and read the module in it."""

    def read(data, name="input.mlir"):
        path = tmp_path / name
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return tosa_py.read_module(path)

    return read


@pytest.fixture
def refusal(read, tmp_path):
    """The message for a file that must be refused, without its folder."""

    def refusal(data, name="input.mlir"):
        with pytest.raises(tosa_py.TosaPyError) as caught:
            read(data, name)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return refusal
