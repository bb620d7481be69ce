"""A model may come from anyone, so it has no say in how a real robot is run."""

import json

import pytest

from support.models import write_tree
from understudy.config import load_settings
from understudy.control.drivers import settings_for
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
