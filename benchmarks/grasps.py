"""The expert on each shape in furnished rooms, and its own verdict against the simulator's truth.

    scripts/run python benchmarks/grasps.py [--episodes N] [--slips N] [--training-seeds]

Each shape has its own seeds and its own colour. In the further runs of `--slips`, which start with
the object ahead, it is taken out of the closed gripper on the way up, and falls in or out of view.
"""

import argparse
import json
import math
import random
from collections import Counter

from understudy.config import load_settings
from understudy.sim.seeds import evaluation_seeds, training_seeds
from understudy.sim.simulation import Setup, Simulation
from understudy.state import Pose2D
from understudy.tasks.pick.sim.world import LIFTED

HUES = {"cube": 0, "cylinder": 120, "bar": 220, "bottle": 55, "ball": 285}
SLIP_HEIGHTS = (0.05, 0.22)


class Trials:
    """The runs of one shape in one task."""

    def __init__(self, task, shape):
        pick = {"scene": "furnished", "block": {"shape": shape, "hue": HUES[shape]}}
        settings = load_settings(task, changes={"task": {"pick": pick}})
        self.simulation = Simulation(Setup(settings, "expert"), self.on_tick)
        self.world, self.slip_height, self.falls_to = self.simulation.world, math.inf, 0.0

    def on_tick(self):
        if self.slip_height < math.inf and self.world.block_position[2] > self.slip_height:
            x, y, yaw = self.world.robot_pose
            place = Pose2D(x + self.falls_to * math.cos(yaw), y + self.falls_to * math.sin(yaw), 0)
            self.world.scene.block.place(self.world.data, place)
            self.slip_height = math.inf

    def run(self, seed, slips):
        """Return what truly happened, and whether the robot judged it rightly."""
        chance, world = random.Random(seed), self.world
        self.slip_height = chance.uniform(*SLIP_HEIGHTS) if slips else math.inf
        self.falls_to = chance.choice((0.42, -0.25))
        self.simulation.reset(seed, lazy=True)
        result = self.simulation.run(f"trial-{seed}")
        others = (world.data.joint(thing.name).qpos[2] for thing in world.scene.others)
        return Counter(
            episodes=1,
            picked=world.block_lifted and not result.interventions,
            wrong_object=any(height > LIFTED for height in others),
            verdict_right=(result.outcome == "success") == world.block_lifted,
        )


def tally(task, shape, seeds, slips):
    trials, totals = Trials(task, shape), Counter()
    for seed in seeds:
        totals.update({key: int(count) for key, count in trials.run(seed, slips).items()})
    trials.world.close()
    return totals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--slips", type=int, default=50)
    parser.add_argument("--training-seeds", action="store_true", help="for tuning")
    given = parser.parse_args()
    seeds_from = training_seeds if given.training_seeds else evaluation_seeds
    ordinary, spoilt = seeds_from(0, given.episodes), seeds_from(given.episodes, given.slips)
    shapes, slips = {}, Counter()
    for number, shape in enumerate(HUES):
        own = slice(number, None, len(HUES))
        shapes[shape] = tally("pick", shape, ordinary[own], slips=False)
        slips.update(tally("pick_forward", shape, spoilt[own], slips=True))
    print(json.dumps({"shapes": shapes, "slips": slips}, indent=1))


if __name__ == "__main__":
    main()
