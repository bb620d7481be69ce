"""A short form of the fault campaign. benchmarks/faults.py runs all of it, against the clock."""

import subprocess
import time

import pytest

from support.busy import busy_loops
from support.campaign import Campaign
from support.continuous_campaign import continuous_campaign
from support.graph import until
from support.rover import TOP_SPEED, running, write_task
from understudy.datasets.folder import find_episodes

TIMEOUT = 2.0
"""Longer than the default, so that a busy machine does not stop the robot before the test does."""


def test_caster_starts_disarmed_and_every_kind_of_fault_stops_it(tmp_path):
    with Campaign("twist", tmp_path, TIMEOUT) as campaign:
        watcher = campaign.watcher
        watcher.command("start")
        watcher.phase("resume")
        campaign.launch.says("Disarmed. Press a to arm.")
        assert not campaign.bench.heard(["drive"], 0)

        assert "cannot see the ground" in campaign.trial_at_rest("half_blind")
        assert "not finite" in campaign.trial_at_rest("non_finite")
        assert "expert did not answer" in campaign.trial_at_rest("slow_policy")
        for fault in (
            "estop_topic", "estop_key", "estop_button", "roll", "frozen_colour", "blind",
            "clock_jumps_back", "kill_scripted_expert", "kill_executor", "kill_recorder",
        ):  # fmt: skip
            reason = campaign.trial(fault).reason
            # A node that the test has restarted no longer logs to the launch's terminal.
            assert fault == "kill_recorder" or f"Stopped: {reason}" in campaign.launch.output
        finished = watcher.loop.id.step
        assert "the recorder has died" in campaign.launch.finish()

    subprocess.run(["understudy", "repair", tmp_path / "episodes"], check=True)
    episode = find_episodes([tmp_path / "episodes"])[-1]
    assert [step.snapshot.id.step for step in episode.steps()] == list(range(finished))


def test_both_tracks_stop(tmp_path):
    with Campaign("tracks", tmp_path, TIMEOUT) as campaign:
        assert "stale" in campaign.trial("stale_range").reason
        assert "terminal" in campaign.trial("terminal_closes").reason


@pytest.mark.parametrize(
    ("back_end", "faults"),
    [
        ("topics", ("wheel_drop", "ctrl_c")),
        ("pyrobot", ("estop_key", "kill_executor")),
        ("create3", ("cliff", "kill_executor")),
    ],
)
def test_the_locobot_stops_mid_drive_and_mid_grasp(back_end, faults, tmp_path):
    with Campaign(back_end, tmp_path, TIMEOUT) as campaign:
        for fault, during in zip(faults, ("drive", "grasp")):
            assert campaign.trial(fault, during).reason


def test_continuous_driving_stops_for_each_fault_and_for_a_second_launch(tmp_path):
    with continuous_campaign(tmp_path, {"sensor_timeout": 0.8, "node_timeout": 0.8}) as campaign:
        for fault in (
            "estop_topic", "estop_button", "frozen_colour", "pad_silent", "pad_unplugged",
            "deadman_silent", "deadman_released", "terminal_hangs", "master_hangs",
            "freeze_episode_manager", "kill_executor", "second_launch",
        ):  # fmt: skip
            assert campaign.trial(fault).reason
        first, stopped = campaign.run.launch, time.time()
        until(lambda: first.process.poll() is not None, "the first launch to end")
        first.says("] Reason: new node registered with same name")
        assert not any(map(any, campaign.run.rover.since(stopped)))


def test_the_default_time_outs_stop_nothing_beside_two_busy_loops(tmp_path):
    task = write_task(tmp_path, safety={})
    with running("autonomous.launch", task, model="forward", out=tmp_path) as run, busy_loops(2):
        run.start()
        began = run.rover.await_speed(TOP_SPEED)
        time.sleep(10)
        assert not run.watcher.status.stop
        assert set(run.rover.since(began)) == {(TOP_SPEED, 0)}
