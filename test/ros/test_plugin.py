"""examples/plugin on live nodes: recorded, trained and driven as docs/plugins.md has it."""

import os
import subprocess

from support.graph import Launched
from support.plugin import PATROL, install_plugin


def test_the_installed_plugin_records_trains_and_drives(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(install_plugin(tmp_path)), prepend=os.pathsep)
    quick = {"task": PATROL, "speed": 2, "patience": 20, "cwd": tmp_path}
    with Launched("record.launch", demonstrator="expert", episodes=3, out="runs", **quick) as run:
        assert "3 of 3 episodes succeeded" in run.finish()
    train = ["understudy", "train", "runs", "--model", "tree", "--out", "patrol.json"]
    subprocess.run(train, cwd=tmp_path, check=True)
    with Launched("autonomous.launch", model="patrol.json", episodes=1, seed=9, **quick) as run:
        assert "1 of 1 episode succeeded" in run.finish()
