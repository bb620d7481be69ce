"""What `collect` and `evaluate` add for a continuous task."""

import json
import math

import numpy as np
import pytest

from support.data_commands import understudy
from support.parking import PARKING, Parking
from understudy.control.task import RecoveryNoise
from understudy.datasets.folder import find_episodes
from understudy.evaluation.driving import Trial, driving_figures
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


def test_evaluate_says_how_far_a_run_went_and_that_it_needed_no_help(parking):
    result = json.loads(understudy("evaluate", "expert", *parking, "--json").out)
    assert result["runs"][0]["measures"]["seconds"] == pytest.approx(4, abs=0.03)
    assert result["metres"] == pytest.approx(1.1 * (1 - math.exp(-1.2)), abs=0.1)
    assert result["score"] is result["metres_between_interventions"] is None
    assert "none in 1 m" in understudy("evaluate", "expert", *parking).out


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


def test_repeating_the_same_scenes_does_not_narrow_an_interval():
    once = [run(0.5 * (index % 4 > 0), f"world {index}") for index in range(20)]
    low, high = driving_figures(once)["intervals"]["score"]
    assert low < 0.375 < high
    assert driving_figures(once * 4)["intervals"]["score"] == pytest.approx([low, high])
