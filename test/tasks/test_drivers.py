"""A model may come from anyone, so it has no say in how a real robot is run."""

import json
import subprocess
import sys

import pytest

from support.models import write_network, write_tree
from understudy.config import load_settings
from understudy.control.drivers import find_policy, settings_for
from understudy.errors import UnderstudyError


def model_with(folder, change):
    path = write_tree(folder / "model.json")
    document = json.loads(path.read_text())
    change(document["card"]["settings"])
    path.write_text(json.dumps(document))
    return str(path)


def test_hardware_runs_under_the_shipped_task_and_the_simulator_under_the_models(tmp_path):
    model = model_with(tmp_path, lambda s: s["task"]["terrain"].update(min_coverage=0))
    assert settings_for(model, hardware=True) == load_settings("stepfield")
    assert settings_for(model).task.terrain.min_coverage == 0


@pytest.mark.parametrize(
    "change", [{"driver_launch": "evil evil.launch"}, {"safety": {"max_roll": 3}}]
)
def test_a_models_own_robot_is_never_used_on_hardware(change, tmp_path):
    model = model_with(tmp_path, lambda s: s["robot"].update(change))
    with pytest.raises(UnderstudyError, match="name the robot"):
        settings_for(model, hardware=True)
    assert settings_for(model, robot="caster", hardware=True) == load_settings("stepfield")


def test_a_task_of_the_users_own_must_be_named(tmp_path):
    model = model_with(tmp_path, lambda s: s["task"].update(name="../evil.yaml"))
    with pytest.raises(UnderstudyError, match="name its YAML file"):
        settings_for(model, hardware=True)


def test_a_model_is_refused_if_a_stream_of_its_name_is_another_kind_of_sensor(tmp_path):
    changes = {
        "task": {"views": {"first": {"colour": "other"}}},
        "robot": {
            "streams": {"colour": {"kind": "range"}, "other": {"kind": "colour", "topic": "/other"}}
        },
    }
    with pytest.raises(UnderstudyError, match="'colour' to be a stream of kind colour"):
        find_policy(str(write_network(tmp_path / "m.onnx")), load_settings("pick", changes=changes))


def test_opening_a_model_makes_no_code_beside_it_importable(tmp_path):
    write_tree(tmp_path / "model.json")
    (tmp_path / "optional_speedup.py").touch()
    program = (
        "import importlib.util, sys; sys.path.remove(''); import understudy; "
        "understudy.load_model('model.json'); "
        "assert not importlib.util.find_spec('optional_speedup')"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
