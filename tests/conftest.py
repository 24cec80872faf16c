import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent / "system"))
pytest.register_assert_rewrite("harness")

from harness import Workspace  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="run the slow tests too")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--soak"):
        items[:] = [item for item in items if not item.get_closest_marker("soak")]


@pytest.fixture
def work(tmp_path):
    workspace = Workspace(Path(os.path.realpath(tmp_path)))
    yield workspace
    workspace.close()
