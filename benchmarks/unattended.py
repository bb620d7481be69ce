"""Episode after episode in one world, the robot doing its own resets, with some grasps spoilt.

scripts/run python benchmarks/unattended.py [TASK [EPISODES]]
"""

import math
import random
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support.pick import Arena

SPOILT, WAIST_ERROR = 0.2, 0.12
"""The share of episodes in which the waist is off, and by how many radians."""


def main(task="pick", episodes="167"):
    arena, chance, totals = Arena(task), random.Random(0), Counter()
    true_start, sensed_start = arena.world.robot_pose, arena.world.state().pose
    for seed in range(int(episodes)):
        arena.world.error = 0.0
        arena.reset_by_robot(seed, first=seed == 0)
        spoilt = chance.random() < SPOILT
        arena.world.error = WAIST_ERROR * spoilt
        result, _ = arena.episode()
        totals["spoilt" if spoilt else "ordinary", result.outcome] += 1
        totals["judged", "right" if result.success == arena.world.block_lifted else "wrong"] += 1
    true, sensed = arena.world.robot_pose, arena.world.state().pose
    drift = math.remainder((true.yaw - true_start.yaw) - (sensed.yaw - sensed_start.yaw), math.tau)
    for (kind, outcome), count in sorted(totals.items()):
        print(f"{kind:9}{outcome:11}{count:4}")
    print(f"odometry's heading ended {math.degrees(drift):+.0f}° out")


if __name__ == "__main__":
    main(*sys.argv[1:])
