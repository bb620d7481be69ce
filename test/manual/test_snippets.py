"""The commands, YAML and Python on the manual's pages.

The Python of python.md and data.md, and the YAML of configuration.md, have tests of their own.
"""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import typer
from ruamel.yaml import YAML

from support.manual import DOCS, PAGES, blocks, commands, launch_arguments
from support.shared import ROOT
from understudy import load_settings, open_episode, registry
from understudy.cli.main import app
from understudy.config.loading import load_robot
from understudy.config.robot import Robot

FIXTURES = ROOT / "test" / "fixtures" / "format-1"
ROBOTS = {path.stem for path in (ROOT / "config" / "robots").glob("*.yaml")}
ROBOT_KEYS = {*Robot.model_fields, *registry.names(Robot.section_group)}
SMALLEST_ROBOT = {
    "name": "mine",
    "streams": {"scan": {"kind": "scan", "topic": "/scan"}},
    "base": {"twist": "/cmd_vel"},
}


def on_every_page(find, what):
    found = [(page.stem, each) for page in PAGES for each in find(page, what)]
    assert found
    return [pytest.param(each, id=name) for name, each in found]


def run_python(page, **given):
    (snippet,) = blocks(DOCS / page, "python")
    exec(snippet, given)
    return given


@pytest.fixture(scope="module")
def subcommands():
    return typer.main.get_command(app).commands


@pytest.fixture(scope="module")
def snapshots():
    return [step.snapshot for step in open_episode(FIXTURES / "stepfield.bag").steps()]


@pytest.mark.parametrize("words", on_every_page(commands, "understudy "))
def test_a_command_has_the_options_that_it_is_given(words, subcommands):
    _, name, *arguments = words[: words.index(">")] if ">" in words else words
    assert subcommands[name].make_context(name, arguments).args == []


@pytest.mark.parametrize("words", on_every_page(commands, "roslaunch understudy "))
def test_a_launch_is_given_all_that_it_needs_and_nothing_that_it_would_ignore(words):
    declared = ElementTree.parse(ROOT / "launch" / words[2]).findall("arg")
    needed = {arg.get("name") for arg in declared if not {"default", "value"} & set(arg.keys())}
    assert needed <= launch_arguments(words).keys() <= {arg.get("name") for arg in declared}


@pytest.mark.parametrize("text", on_every_page(blocks, "yaml"))
def test_a_yaml_snippet_loads_as_a_task_or_a_robot(text, tmp_path):
    keys, path = YAML(typ="safe").load(text), tmp_path / "snippet.yaml"
    is_whole = "extends" in keys or "name" in keys
    is_robot = keys.get("extends") in ROBOTS or keys.keys() <= ROBOT_KEYS
    if is_whole:
        path.write_text(text)
    elif is_robot:
        path.write_text(json.dumps({**SMALLEST_ROBOT, **keys}))
    else:
        path.write_text(f"extends: {'stepfield' if 'terrain' in keys else 'navigate'}\n{text}")
    assert (load_robot(str(path)) if is_robot else load_settings(str(path)).task).name


def test_the_tree_learner_fits_a_table():
    table = np.random.default_rng(0).normal(size=(40, 3))
    assert run_python("training.md", X=table, y=table[:, 0] > 0)["tree"].get_n_leaves() == 2


def test_a_model_file_chooses_an_action(snapshots, tmp_path, monkeypatch):
    shutil.copy(FIXTURES / "svm.onnx", tmp_path / "model.onnx")
    monkeypatch.chdir(tmp_path)
    choice = run_python("formats.md", snapshot=snapshots[0])["choice"]
    assert choice.action in load_settings("stepfield").task.actions


def test_the_encoder_gives_34_features(snapshots):
    assert len(run_python("features.md", snapshots=snapshots)["features"].values) == 34


def test_the_gymnasium_environment_takes_a_step():
    made = run_python("stepfield.md")
    made["env"].close()
    assert made["observation"].shape == (34,) and not made["terminated"]


def test_a_scene_of_ones_own_is_built_and_judged():
    world = run_python("follow.md")["Corridor"](load_settings("follow"))
    world.reset(0)
    assert len(world.obstacles.cylinders) == 1 and not world.judge().outcome
    world.close()
