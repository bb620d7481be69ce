"""Tracks, their judge, and the drivers that follow them."""

from dataclasses import replace

import numpy as np
import pytest

from understudy.config import load_settings
from understudy.messages import Snapshot, StepId, Termination
from understudy.policies.policy import consult
from understudy.sim.simulation import Setup, Simulation
from understudy.state import Pose2D
from understudy.tasks.follow.expert import Centroid, FollowExpert
from understudy.tasks.follow.sim import tracks

SETTINGS = load_settings("follow")


@pytest.fixture(scope="module")
def simulation():
    return Simulation(Setup(SETTINGS, "expert"))


def on_tape(world, point):
    here, then = world.track.take([point, point + 1], axis=0, mode="wrap")
    return Pose2D(*here, np.arctan2(*(then - here)[::-1]))


def choice_of(policy, reading):
    return consult(policy(SETTINGS), Snapshot(StepId(), 1.0, {"colour": reading}))


def test_tracks_are_closed_run_either_way_and_bend_both_ways():
    turns = set()
    for seed in range(12):
        track = tracks.random_track(np.random.default_rng(seed))
        bends, gaps = tracks.curvatures(track), np.hypot(*(track - np.roll(track, 1, 0)).T)
        assert gaps.max() < 2 * tracks.SPACING and abs(track).max() <= tracks.EXTENT + 1e-9
        assert bends.min() < -1 and bends.max() > 1
        turns.add(round(bends.mean() * len(track) * tracks.SPACING / (2 * np.pi)))
    assert turns == {-1, 1}


def test_the_expert_drives_a_lap_close_to_the_tape(simulation):
    simulation.reset(3, lazy=True)
    world, errors = simulation.world, []
    result = simulation.run(
        "lap", lambda step: errors.append(np.hypot(*(world.track - world.pose[:2]).T).min())
    )
    assert result.success and max(errors) < 0.05 and world.contacts == 0
    assert world.travelled == pytest.approx(len(world.track) * tracks.SPACING, rel=0.05)


def test_a_lap_counts_only_all_the_way_round_and_forwards(simulation):
    world = simulation.world
    for way, outcome in ((1, "success"), (-1, "")):
        world.reset(0)
        judged = []
        for point in range(0, len(world.track) + 20, 20):
            world.place(on_tape(world, way * point))
            judged.append(world.judge())
        assert set(judged[:-1]) == {Termination()} and judged[-1] == Termination(outcome)


def test_a_short_cut_is_undone(simulation):
    world = simulation.world
    world.reset(0)
    world.place(on_tape(world, len(world.track) // 2))
    assert world.judge().intervention == "left the track"
    world.intervene()
    assert world.judge() == Termination() and np.allclose(world.pose[:2], world.track[0], atol=0.11)


@pytest.mark.parametrize("policy", [FollowExpert, Centroid])
def test_a_driver_turns_back_towards_the_tape(simulation, policy):
    world, turns = simulation.world, []
    world.reset(2)
    for left in (0.03, 0, -0.03):
        world.place(on_tape(world, 0).compose(Pose2D(0, left, 0)))
        turns.append(choice_of(policy, world.read("colour")).values[1])
    assert np.diff(turns).min() > 0.05


def test_the_expert_stops_with_no_tape_in_sight_or_no_calibration(simulation):
    world = simulation.world
    world.reset(2)
    uncalibrated = replace(world.read("colour"), info=None)
    assert "CameraInfo" in choice_of(FollowExpert, uncalibrated).reason
    world.place(Pose2D(0, 0, 0))
    assert choice_of(FollowExpert, world.read("colour")).needs_help
