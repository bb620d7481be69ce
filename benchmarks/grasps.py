"""The expert on each shape in furnished rooms, against the simulator's truth.

    scripts/run python benchmarks/grasps.py [--episodes N] [--training-seeds]

Each shape has its own colour, and a fifth of the seeds.
"""

import argparse
import json
from collections import Counter

from understudy.config import load_settings
from understudy.sim.seeds import evaluation_seeds, training_seeds
from understudy.sim.simulation import Setup, Simulation
from understudy.tasks.pick.sim.world import LIFTED

HUES = {"cube": 0, "cylinder": 120, "bar": 220, "bottle": 55, "ball": 285}


def tally(shape, seeds):
    """Count what truly happened, and how often the robot judged it rightly."""
    pick = {"scene": "furnished", "block": {"shape": shape, "hue": HUES[shape]}}
    simulation = Simulation(
        Setup(load_settings("pick", changes={"task": {"pick": pick}}), "expert")
    )
    world, totals = simulation.world, Counter()
    for seed in seeds:
        simulation.reset(seed, lazy=True)
        result = simulation.run(f"trial-{seed}")
        others = (world.data.joint(thing.name).qpos[2] for thing in world.scene.others)
        totals.update(
            episodes=1,
            picked=int(world.block_lifted and not result.interventions),
            wrong_object=int(any(height > LIFTED for height in others)),
            verdict_right=int((result.outcome == "success") == world.block_lifted),
        )
    world.close()
    return totals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--training-seeds", action="store_true", help="for tuning")
    given = parser.parse_args()
    seeds = (training_seeds if given.training_seeds else evaluation_seeds)(0, given.episodes)
    shapes = {shape: tally(shape, seeds[first :: len(HUES)]) for first, shape in enumerate(HUES)}
    print(json.dumps({"shapes": shapes}, indent=1))


if __name__ == "__main__":
    main()
