"""What `collect` and `evaluate` add for a continuous task."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from support.data_commands import understudy
from support.parking import PARKING, Parking
from understudy.control.task import RecoveryNoise
from understudy.datasets.folder import find_episodes
from understudy.evaluation.driving import DrivingFigures, Trial, driving_figures
from understudy.messages import Choice
from understudy.sim.measures import Measures, Meter
from understudy.sim.noise import CommandNoise
from understudy.state import Pose2D, RobotState


@pytest.fixture
def parking(tmp_path):
    (tmp_path / "parking.yaml").write_text(PARKING)
    return "--task", tmp_path / "parking.yaml", "--episodes", 1, "--jobs", 1


def recorded(parking, folder):
    assert understudy("collect", *parking, "--out", folder).code == 0
    steps = list(find_episodes([folder])[0].steps())[:-1]
    places = [step.snapshot["odometry"].message.pose.pose.position.x for step in steps]
    return np.array(places), np.array([step.label for step in steps])


def test_noise_moves_the_recorded_robot_but_neither_its_labels_nor_its_score(
    parking, tmp_path, monkeypatch
):
    calm, _ = recorded(parking, tmp_path / "calm")
    score = understudy("evaluate", "expert", *parking, "--json").out
    monkeypatch.setattr(Parking, "recovery_noise", RecoveryNoise((0.2, 0.0)))
    places, labels = recorded(parking, tmp_path / "noisy")
    assert abs(places - calm).max() > 0.05
    assert labels[:, 0] == pytest.approx(-0.3 * places)
    assert recorded(parking, tmp_path / "again")[0].tolist() == places.tolist()
    assert understudy("evaluate", "expert", *parking, "--json").out == score


def test_noise_has_the_stated_deviation_and_never_starts_a_standing_robot():
    noise, driving = CommandNoise(RecoveryNoise((0.1, 0.5)), 10, 0), Choice("twist", values=(1, 0))
    executed = np.array([noise.disturb(driving).values for _ in range(5000)])
    assert executed.std(axis=0) == pytest.approx([0.1, 0.5], rel=0.1)
    assert noise.disturb(Choice("twist", values=(0, 0))).values == (0, 0)


def test_evaluate_says_how_far_a_run_went_and_counts_an_unfinished_one_as_an_intervention(parking):
    result = json.loads(understudy("evaluate", "expert", *parking, "--json").out)
    assert result["runs"][0]["measures"]["seconds"] == pytest.approx(4, abs=0.03)
    assert result["metres"] == pytest.approx(1.1 * (1 - math.exp(-1.2)), abs=0.1)
    assert result["runs"][0]["outcome"] == "step_limit" and result["score"] is None
    assert result["metres_between_interventions"] == result["metres"]


def test_a_turn_through_pi_or_being_carried_is_no_jolt():
    class Turntable:
        time = x = 0.0

        def state(self):
            return RobotState(self.time, Pose2D(self.x, 0, math.remainder(self.time**2, math.tau)))

    meter = Meter(world := Turntable())
    for step in range(40):
        with meter.step():
            world.time += 0.1
        if step == 20:
            world.x = 5
            meter.restart()
    assert meter.measures().angular_acceleration == pytest.approx(2)
    assert meter.measures().metres == 0


def run(score, scene=""):
    measures = Measures(10 if score else 1, 20, 1, int(not score), score, scene)
    return Trial("success" if score else "failure", 100, 0, measures)


def test_time_is_of_successes_and_a_failure_counts_as_an_intervention():
    figures = driving_figures([run(0.5)] * 3 + [run(0.0)])
    assert (figures["score"], figures["seconds"], figures["contacts_per_run"]) == (0.375, 10, 0.25)
    assert figures["metres_between_interventions"] == 80
    assert figures["intervals"]["metres_between_interventions"][1] is None


def test_only_runs_that_all_succeeded_needed_no_intervention():
    def cell(*runs):
        return DrivingFigures(**driving_figures(runs)).cells["between interventions, m"]

    assert cell(run(0.5), run(0.5)) == "none in 40 m"
    assert cell(run(0.5), replace(run(0.0), outcome="step_limit")) == "40 (20–∞)"


def test_one_scene_or_runs_that_are_all_alike_show_no_interval():
    assert driving_figures([run(0.5, "a"), run(0.2, "a")])["intervals"]["score"] is None
    cells = DrivingFigures(**driving_figures([run(0.5), run(0.2)])).cells
    assert (cells["score"], cells["contacts per run"]) == ("0.350 (0.200–0.500)", "0.00")


def test_repeating_the_same_scenes_does_not_narrow_an_interval():
    once = [run(0.5 * (index % 4 > 0), f"world {index}") for index in range(20)]
    low, high = driving_figures(once)["intervals"]["score"]
    assert low < 0.375 < high
    assert driving_figures(once * 4)["intervals"]["score"] == pytest.approx([low, high])


def test_evaluate_says_when_its_runs_share_fixed_worlds(parking, monkeypatch):
    assert "fixed world" not in understudy("evaluate", "expert", *parking).out
    monkeypatch.setattr(Meter, "measures", lambda meter: run(0.5, "world_0").measures)
    words = understudy("evaluate", "expert", *parking, "--episodes", 2).out
    assert "in 1 fixed world" in words and "less certain than shown" in words
