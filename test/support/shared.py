"""Other people's real data, which may not be committed. Tests that need it skip without it."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("UNDERSTUDY_TEST_DATA", ROOT.parent / "shared" / "data"))


def shared_file(name):
    path = DATA / name
    if not path.exists():
        pytest.skip(f"needs the real data file {name}; set UNDERSTUDY_TEST_DATA to its folder")
    return path
