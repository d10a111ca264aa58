import pytest


@pytest.fixture
def output(tmp_path):
    """A file from an earlier run, alone in its folder."""
    path = tmp_path / "results" / "out.mlir"
    path.parent.mkdir()
    path.write_text("earlier")
    return path
