"""How often the robot judges its own grasp rightly, when the block slips out in half of the runs.

scripts/run python benchmarks/verdict.py [ROBOT [SCENE [EPISODES]]]

A slip comes at a random height, and the block lands anywhere in the arena.
"""

import json
import random
import sys
from collections import Counter

from understudy.config import load_settings
from understudy.control.loop import run_episode
from understudy.sim.in_process import SimEnvironment
from understudy.sim.seeds import evaluation_seeds
from understudy.state import Pose2D
from understudy.tasks.pick.sim.world import LocobotWorld
from understudy.tasks.pick.task import PickTask

HEIGHTS = (0.04, 0.33)
"""Metres. The block is lifted a little higher than the greater."""
CLEAR_OF_BASE = 0.25


def trial(world, task, seed):
    """Return whether the block slipped, whether the robot claimed success, and if it had it."""
    chance, slipped = random.Random(seed), False
    height = chance.uniform(*HEIGHTS) if chance.random() < 0.5 else float("inf")

    def slip():
        nonlocal slipped
        while world.block_position[2] > height:
            robot, (x, y) = world.robot_pose, (chance.uniform(-0.8, 0.8) for _ in "xy")
            if abs(complex(x - robot.x, y - robot.y)) > CLEAR_OF_BASE:
                world.scene.block.place(world.data, Pose2D(x, y, 0))
                slipped = True

    world.reset(seed)
    policies = {"expert": task.expert()}
    environment = SimEnvironment(world, task, "expert", policies, on_tick=slip, lazy=True)
    result = run_episode(environment, task, "verdict", lambda step: None)
    return slipped, result.outcome == "success", world.block_lifted


def main(robot="locobot", scene="plain", episodes="200"):
    settings = load_settings("pick_forward", robot, {"task": {"pick": {"scene": scene}}})
    world, task = LocobotWorld(settings), PickTask(settings)
    counts = {"held": Counter(), "slipped": Counter()}
    for seed in evaluation_seeds(0, int(episodes)):
        slipped, claimed, lifted = trial(world, task, seed)
        tally = counts["slipped" if slipped else "held"]
        tally.update(episodes=1, verdict_right=int(claimed == lifted))
    world.close()
    print(json.dumps(counts, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
