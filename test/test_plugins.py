"""examples/plugin, installed and used as a stranger's package would be."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.plugin import PATROL, install_plugin
from understudy.config import load_settings
from understudy.errors import UnderstudyError

UNDERSTUDY = Path(sys.executable).with_name("understudy")
CLASSES = ["sensor:Sonar", "task:Patrol", "task:PatrolSection"]


def run(command, folder, path=None):
    """Run `understudy` in a process of its own, in which only `path` adds any package."""
    environment = {**os.environ, "UNDERSTUDY_CACHE": str(folder / "cache")}
    if path:
        environment["PYTHONPATH"] = os.pathsep.join([str(path), os.environ.get("PYTHONPATH", "")])
    return subprocess.run(
        [UNDERSTUDY, *command.split()], cwd=folder, env=environment, capture_output=True, text=True
    )


def output(command, folder, path=None):
    done = run(command, folder, path)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install_plugin(tmp_path_factory.mktemp("plugin"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, site):
    folder = tmp_path_factory.mktemp("patrol")
    shutil.copy(PATROL, folder)
    output("collect --task patrol.yaml --episodes 20 --jobs 1 --out patrols", folder, site)
    output("train patrols --model tree --out patrol.json", folder, site)
    return folder


def test_a_clone_learns_the_plugins_action_from_the_plugins_sensor(folder, site):
    command = "evaluate patrol.json cautious forward --episodes 10 --jobs 1 --json"
    clone, cautious, forward = json.loads(output(command, folder, site))
    assert (clone["successes"], cautious["successes"], forward["successes"]) == (10, 10, 0)
    assert forward["interventions_per_run"] > 0  # The plug-in's own safety check stopped it.


def test_its_episodes_open_without_it_and_its_model_asks_for_it(folder):
    assert "turn_around" in output("inspect patrols", folder)
    refusal = run("evaluate patrol.json --episodes 1", folder)
    assert refusal.returncode == 1 and "plug-in" in refusal.stderr


def test_a_plugin_that_is_not_installed_is_named_in_the_file_or_the_command(folder):
    paths = [f"sonar_patrol.{each}" for each in CLASSES]
    (folder / "own.yaml").write_text(f"plugins: [{', '.join(paths)}]\nextends: patrol.yaml\n")
    output("collect --task own.yaml --episodes 4 --jobs 2 --out own", folder, PATROL.parent)
    options = " ".join(f"--plugin {path}" for path in paths)
    output(f"{options} train own --model tree --out own.json", folder, PATROL.parent)
    for file in [*(folder / "own").glob("*.bag"), folder / "own.json"]:
        assert b"sonar_patrol" not in file.read_bytes()


def test_a_stored_import_path_is_never_imported(folder):
    (folder / "trap.py").write_text("open('sprung', 'w')\nclass Trap: ...\n")
    model = json.loads((folder / "patrol.json").read_text())
    model["card"]["inputs"]["sonar"]["encoder"] = "trap:Trap"
    model["card"]["settings"]["task"].update(skill="trap:Trap", plugins=["trap:Trap"])
    (folder / "trap.json").write_text(json.dumps(model))
    assert "unknown encoder 'trap:Trap'" in run("evaluate trap.json", folder).stderr
    assert not (folder / "sprung").exists()


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        ("nowhere.module:Class", "there is no module nowhere"),
        ("json:Missing", "json has no class Missing"),
        ("json:JSONDecoder", "is no plug-in"),
        ("json", "not of the form package.module:Class"),
    ],
)
def test_a_plugin_that_cannot_be_loaded_says_why(tmp_path, plugin, cause):
    (tmp_path / "task.yaml").write_text(f"extends: stepfield\nplugins: [{plugin}]\n")
    with pytest.raises(UnderstudyError, match=f"task.yaml: plugins: .*{cause}"):
        load_settings(str(tmp_path / "task.yaml"))
