"""The robot tier on Python 3.8, with the last libraries that support it and nothing else."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support.shared import ROOT

NOETIC = ROOT / ".build" / "noetic" / "bin" / "python"
UNDERSTUDY = Path(sys.executable).with_name("understudy")

IMPORT_EVERY_NODE = """
import importlib, pkgutil, sys
import understudy.cli.main, understudy.ros.doctor, understudy.ros.nodes as nodes
import understudy.tasks.pick, understudy.tasks.stepfield
for node in pkgutil.iter_modules(nodes.__path__):
    if node.name != "simulator":
        importlib.import_module("understudy.ros.nodes." + node.name)
print(*{name.split(".")[0] for name in sys.modules})
"""
DECIDE = """
import json, sys
from understudy.datasets.folder import find_episodes
from understudy.policies.model import load_model
policy = load_model(sys.argv[1]).policy()
steps = find_episodes(["episodes"])[0].steps()
print(json.dumps([policy.choose(step.snapshot).scores for step in steps]))
assert not {"torch", "sklearn"} & set(sys.modules)
"""


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.mark.parametrize("python", [NOETIC, sys.executable], ids=["3.8", "workstation"])
def test_no_node_imports_torch_scikit_learn_or_mujoco(python):
    loaded = set(run(python, "-c", IMPORT_EVERY_NODE).split())
    assert "rospy" in loaded
    assert not loaded & {"torch", "sklearn", "mujoco"}


@pytest.mark.parametrize(
    ("task", "model", "options"),
    [
        ("stepfield", "model.json", "--model tree"),
        ("pick_forward", "model.onnx", "--model resnet18 --size 32x32 --epochs 1"),
    ],
)
def test_a_fresh_model_decides_the_same_on_python_38(task, model, options, tmp_path):
    (tmp_path / "short.yaml").write_text(f"{{extends: {task}, step_limit: 10}}")
    collect = "collect --task short.yaml --episodes 2 --jobs 1 --out episodes"
    for command in (collect, f"train episodes {options} --out {model}"):
        run(UNDERSTUDY, *command.split(), cwd=tmp_path)
    old, new = (
        json.loads(run(py, "-c", DECIDE, model, cwd=tmp_path)) for py in (NOETIC, sys.executable)
    )
    assert len(old) > 2
    assert np.array(old) == pytest.approx(np.array(new), abs=1e-4)
