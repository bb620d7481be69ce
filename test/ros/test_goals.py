"""Scans and goals through the live nodes, on the task that `import` writes."""

import json
import subprocess
import time

import numpy as np

from support import lidar
from support.graph import until
from support.lidar_rover import ODOM_IN_MAP, LidarRover
from support.plain_bags import write_bag
from support.rover import PATIENT, running
from support.shared import ROOT
from understudy.datasets.folder import find_episodes
from understudy.perception.goals import goal_offset
from understudy.perception.laser import beams
from understudy.ros.view.scene import FRAME


def test_the_robot_drives_to_each_goal_once_and_otherwise_stands_still(tmp_path):
    posts = lidar.scatter(np.random.default_rng(0))
    write_bag(tmp_path / "drive.bag", list(lidar.records(posts, 10, rate=10)))
    subprocess.run(["understudy", "import", "drive.bag", "--out", "e"], cwd=tmp_path, check=True)
    patient = {"action_space": {"timeout": 1}, "robot": {"safety": PATIENT}}
    (tmp_path / "go.yaml").write_text(json.dumps({"extends": "e/task.yaml", "goal": {}, **patient}))
    rover = LidarRover()
    rover.send_goal("odom", -2, 0)
    arguments = {"model": "support.lidar_rover:Homing", "out": "runs", "cwd": tmp_path}

    with running(
        "autonomous.launch", "go.yaml", rover, python_path=ROOT / "test", **arguments
    ) as run:

        def stands_still():
            before = rover.place
            time.sleep(0.7)
            return abs(rover.place - before) < 0.01

        def arrives(goal, episode):
            run.launch.says(f"Episode {episode}: success")
            until(lambda: rover.speeds == (0, 0), "a stop")
            return abs(rover.place - goal) < 0.35

        run.launch.says("latched before this launch")
        run.start()
        assert stands_still()
        rover.send_goal("map", ODOM_IN_MAP[0] + 0.8, ODOM_IN_MAP[1])
        assert arrives(0.8, 1)

        rover.pose = (0.0, 0.0, 1.0)  # Carried away from the goal that it reached.
        run.watcher.phase("idle")
        run.launch.type("s")
        run.watcher.phase("drive")
        assert stands_still()
        rover.send_goal("nowhere", 1, 0)
        run.launch.says("tf does not lead from 'nowhere'")
        assert abs(rover.place) < 0.01
        rover.send_goal(FRAME, 0.8, 0)  # As the launch's own rviz does.
        assert arrives(0.8 * np.exp(1j), 2)

    steps = list(find_episodes([tmp_path / "runs"])[0].steps())
    first, last = (step.snapshot for step in (steps[0], steps[-1]))
    assert goal_offset(first["goal"]) is None and np.hypot(*goal_offset(last["goal"])) <= 0.3
    assert abs(beams(first["scan"]).points[:, :2] @ [1, 1j] - 2j).max() < lidar.POST + 0.05
