"""The report of continuous driving, and of plug-ins' episodes, in real Chromium."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.data_commands import understudy
from support.episodes import driving_settings, driving_steps, write_driving, write_episode
from support.networks import ODOMETRY, write_driver
from understudy import registry
from understudy.config import Settings
from understudy.config.loading import revise
from understudy.datasets.reader import open_episode
from understudy.messages import Reading, header
from understudy.policies.card import ContinuousValidation, Epoch, Stretch, Training
from understudy.sensors.motion import Odometry
from understudy.sim import sensors
from understudy.state import Pose2D
from understudy.workflows.report import sampling


def with_odometry(count, stream="odometry"):
    """Steps along the x axis, 1 cm each."""
    for step in driving_steps("a", count):
        snapshot = step.snapshot
        pose = Pose2D(snapshot.id.step / 100, 0, 0)
        reading = Reading(sensors.odometry(header(snapshot.stamp, "odom"), "base_link", pose))
        readings = {**snapshot.readings, stream: reading}
        yield replace(step, snapshot=replace(snapshot, readings=readings))


def test_the_data_has_its_duration_rate_and_distributions(page, tmp_path):
    write_driving(tmp_path, count=101, kind="ackermann", outcome="unknown")
    shown = page()
    steering = [step.label[1] for step in driving_steps(count=101)]
    assert "5 s of driving, at 20.0 Hz" in shown.text("#data")
    assert f"steering in rad: mean {np.mean(steering):+.2f}" in shown.text("#data")
    titles = shown.run("[...document.querySelectorAll('.histogram i')].map(bar => bar.title)")
    assert sum(int(title.split()[-2]) for title in titles) == 2 * 101
    assert (shown.count("#charts path.driven"), shown.count("#charts .predicted")) == (2, 0)
    assert (shown.run("$('path').hidden"), shown.count(".results")) == (True, 0)


def test_a_long_episode_is_sampled_to_its_end_and_keeps_its_events(page, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_EPISODE_POINTS", 201)
    monkeypatch.setattr(sampling, "MAX_EPISODE_FRAMES", 11)
    steps = list(with_odometry(401))
    steps[33] = replace(steps[33], intervention="a takeover")
    write_episode(tmp_path, "a", steps, settings=revise(driving_settings(), changes=ODOMETRY))
    shown = page("--model", write_driver(tmp_path / "net.onnx"))

    points = shown.run("episode.points")
    driven, predicted = (np.array([p[kind] for p in points]) for kind in ("driven", "predicted"))
    np.testing.assert_allclose(driven, [step.label for step in steps[::2]], atol=1e-3)
    np.testing.assert_allclose(predicted[:, 0], np.linspace(0.3, 0.34, 201), atol=1e-3)
    r2 = 1 - np.mean((driven - predicted) ** 2, axis=0) / driven.var(axis=0)
    assert f"R² is {r2[0]:.2f} for linear and {r2[1]:.2f} for angular" in shown.text("#about")
    assert "401 steps, 201 are charted and 11 have pictures" in shown.text("#about")
    assert "a square of 4.4 m" in shown.text("#path")
    assert "red turns the clone left" in shown.text("#pictures")

    shown.click("#next")
    assert shown.text("#events") == "Intervention: a takeover (step 33)"
    shown.run(
        "(plot => plot.dispatchEvent(new MouseEvent('click', "
        "{clientX: plot.getBoundingClientRect().right})))(document.querySelector('.chart svg'))"
    )
    assert shown.text("#place") == "Step 400 of 400 at 0:20"
    assert f"angular {steps[-1].label[1]:+.2f} rad/s" in shown.text("#choices")
    shown.click("#zoom")
    assert shown.run("document.querySelector('path.driven').getAttribute('d')").count("L") == 199


@settings(derandomize=True, deadline=None, max_examples=50)
@given(lengths=st.lists(st.integers(1, 500_000), min_size=1, max_size=40))
def test_the_page_is_bounded_however_long_the_episodes(one_episode, lengths):
    samples = sampling.choose_samples([replace(one_episode, length=n) for n in lengths], bool)
    assert sorted(each.episode.length for each in samples) == sorted(lengths)
    for featured, room in ((True, sampling.FEATURED), (False, sampling.OTHERS)):
        own = [each for each in samples if each.featured == featured]
        assert sum(len(each.frames) for each in own) <= room.frames
        assert sum(len(each.points) for each in own) <= room.points
    for each in samples:
        assert {0, each.episode.length - 1} <= each.frames <= each.points


@pytest.fixture(scope="module")
def one_episode(tmp_path_factory):
    return open_episode(write_driving(tmp_path_factory.mktemp("episodes"), count=1))


class Compass(Odometry):
    name = "compass"

    def picture(self, reading):
        return np.zeros((7, 9, 3), np.uint8)


def test_a_plug_ins_sensor_is_drawn_and_its_episodes_open_without_it(page, tmp_path, monkeypatch):
    stored = driving_settings().model_dump()
    stored["robot"]["streams"]["north"] = {"kind": "compass", "topic": "/odom"}
    stored["task"].update(skill="herd", flock={"sheep": 3})
    stored["task"]["action_space"]["type"] = "hover"
    write_episode(
        tmp_path, "a", list(with_odometry(3, "north")), settings=Settings.model_validate(stored)
    )

    shown = page()
    assert "the sensor plug-in compass is not installed" in shown.text("#about")
    assert (shown.count("#pictures img"), shown.count("#charts path.driven")) == (1, 2)
    monkeypatch.setitem(registry._registered, ("sensor", "compass"), Compass)
    assert page("--overwrite").text("#pictures") == "colour north"


def test_a_model_of_another_action_space_is_refused(tmp_path):
    write_driving(tmp_path, count=3, kind="ackermann")
    model = write_driver(tmp_path / "net.onnx")
    ran = understudy("report", tmp_path, "--model", model, "--out", tmp_path / "r.html")
    assert "of type twist, not of type ackermann" in ran.err


def test_a_model_stands_beside_its_baselines_and_held_out_steps_are_marked(page, tmp_path):
    task = revise(driving_settings(), changes=ODOMETRY)
    write_episode(tmp_path, "a", list(with_odometry(30)), settings=task)
    held = ContinuousValidation(
        episodes=["a"], stretches=[Stretch(episode="a", first=10, last=19)], steps=10,
        r2={"linear": None, "angular": 0.5}, mean_error={"linear": 0.1, "angular": 0.2},
        baseline_r2={"linear": None, "angular": -0.001},
        baseline_mean_error={"linear": 0, "angular": 1},
    )  # fmt: skip
    curves = [Epoch(training_loss=1, validation_loss=1, validation_r2=held.r2)]
    training = Training(
        episodes=["a"], histogram={"twist": 30}, validation=held, curves=curves, best_epoch=1
    )
    model = write_driver(tmp_path / "net.onnx", training)
    scores = understudy("evaluate", model, "--on", tmp_path, "--json").out
    (tmp_path / "scores.json").write_text(scores)
    shown = page("--model", model, "--results", tmp_path / "scores.json")

    text = shown.text("#validation").replace("–", "-")
    assert "net.onnx - 0.50 0.100 0.200 Always the mean command - 0.00 0.000 1.000" in text
    assert "10 were held out" in shown.text("#clone")
    assert shown.run("$('curves').naturalWidth") > 0
    assert "trained on this, in part" in shown.text("#about")
    assert shown.count("#timeline .held-out") == 10
    r2 = json.loads(scores)["r2"]
    assert f"net.onnx {r2['linear']:.2f} {r2['angular']:.2f}" in shown.text("#results")
    assert "Always forward" in shown.text("#results")
    assert f"{r2['angular']:.2f} for angular" in shown.text("#about")
