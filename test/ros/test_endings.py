"""What the operator reads when a run ends, well or badly, and when a key can do nothing."""

import os
import re
import signal

from support.graph import Launched, pid_of, until
from support.rover import running, stays_still, write_task
from understudy.datasets.folder import find_episodes
from understudy.sim.seeds import DRAWN

ALARM = re.compile(r"REQUIRED|has died|is silent|shut down|\[(WARN|ERROR|FATAL)")


def test_every_key_gets_a_reply_and_q_stops_the_robot_without_alarm(tmp_path):
    with running("autonomous.launch", write_task(tmp_path), model="forward") as run:

        def press(key, reply):
            printed = len(run.launch.output)
            run.launch.type(key)
            run.launch.says(reply, printed)

        press("y", "No episode is under way. Press s")
        press("x", "no episode to discard")
        press("z", "no discarded episode")
        press("a", "Armed.")
        press("s", "Driving.")
        press(" ", "Stopped: emergency stop. Press a")
        run.watcher.phase("await_arming")
        press("s", "y or n ends this one. Stopped: emergency stop. Press a")
        press("w", "The key w does nothing; ? lists those that do. Stopped")
        press(" ", "The robot is stopped.")
        press("a", "Driving.")
        until(lambda: run.rover.heard[-1][1] > 0, "motion")
        printed = len(run.launch.output)
        run.launch.type("q")
        assert not ALARM.search(run.launch.finish()[printed:])
        assert run.watcher.status.stop == "the run is over" and stays_still(run.rover)


def test_a_dead_policy_gets_advice_and_a_dead_manager_ends_the_launch(tmp_path):
    task = write_task(tmp_path)
    with running("autonomous.launch", task, model="forward") as run:
        run.start()
        until(lambda: run.rover.heard and run.rover.heard[-1][1] > 0, "motion")
        os.kill(run.launch.nodes()["policy"], signal.SIGKILL)
        run.launch.says("is not restarted: press Ctrl-C")
        assert stays_still(run.rover)
        os.kill(pid_of("episode_manager"), signal.SIGKILL)
        assert "REQUIRED process" in run.launch.finish()
        assert not run.launch.nodes()


def test_a_recording_draws_its_seed_and_ends_without_alarm(tmp_path):
    arguments = {"episodes": 1, "step_limit": 1, "seed": None, "speed": 3, "patience": 20}
    with Launched("record.launch", demonstrator="expert", out=tmp_path, **arguments) as launch:
        output = launch.finish()
    (episode,) = find_episodes([tmp_path])
    assert episode.header.seed in DRAWN and f"seed {episode.header.seed})" in output
    assert "0 of 1 episode succeeded" in output
    assert not ALARM.search(output.partition("Episode 1")[2])
