"""Whether the obstacle guard stops each wheeled robot for what is put in its way at top speed.

scripts/run python benchmarks/obstacles.py [ROBOT...] [--things 200] [--unguarded]

The driver holds full speed, straight or on an arc. A thing then appears anywhere across the robot's
path, 1 to 1.5 stopping distances ahead. That distance is the robot file's: the way that it goes in
its delay, one scan and one decision, and then its braking distance. Once the robot stands, the
thing is taken away. Every second run has the simulator's perturbed friction, delay and noise.
"""

import argparse
import json
import math
import tempfile
import time
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from understudy.config import load_settings
from understudy.config.loading import shipped_files
from understudy.config.yaml_file import read_yaml
from understudy.control.obstacles.guard import ObstacleGuard
from understudy.control.task import task_for
from understudy.messages import StepId
from understudy.robots.mobile.sim.scene import Obstacles, Scene
from understudy.robots.mobile.sim.world import WheeledWorld
from understudy.sim.in_process import SimEnvironment
from understudy.state import Pose2D

ROBOTS = ("turtlebot3", "jackal", "husky", "f1tenth")
RATE = 20
THINGS = {
    "legs": lambda x, y, yaw: Obstacles(
        [(x - side * math.sin(yaw), y + side * math.cos(yaw), 0.06, 1) for side in (-0.09, 0.09)]
    ),
    "pole": lambda x, y, yaw: Obstacles([(x, y, 0.02, 1)]),
    "bin": lambda x, y, yaw: Obstacles([(x, y, 0.2, 0.7)]),
    "box": lambda x, y, yaw: Obstacles(boxes=[(x, y, yaw, 0.3, 0.4, 0.6)]),
    "board": lambda x, y, yaw: Obstacles(boxes=[(x, y, yaw, 0.05, 1.5, 1)]),
}


class Trial(NamedTuple):
    touched: bool
    gap: float
    went_on: bool
    share_of_top_speed: float


class Hall(WheeledWorld):
    """Open floor, with a wall behind the start."""

    def scene(self, seed, difficult):
        return Scene(Pose2D(0, 0, 0), Obstacles(boxes=[(-1.5, 0, 0, 0.1, 8, 1)]))


def settings_of(robot, folder, guarded):
    """Return a task that may use all of the robot's speed."""
    base = read_yaml(shipped_files("robot")[robot])["base"]
    kind = "ackermann" if "ackermann" in base else "twist"
    names = ("speed", "steering") if "ackermann" in base else ("linear", "angular")
    limits = base["max_linear"], base.get("max_steering") or base["max_angular"]
    axes = {name: {"min": -limit, "max": limit} for name, limit in zip(names, limits)}
    task = {"name": "dash", "action_space": {"type": kind, "rate": RATE, "axes": axes}}
    (path := folder / "dash.yaml").write_text(json.dumps(task))
    return load_settings(str(path), robot, {"robot": {"safety": {"obstacle_guard": guarded}}})


def outline(footprint, pose):
    """Return N×2 points round a footprint, in the world."""
    (rear, front), (right, left) = footprint.x, footprint.y
    corners = np.array([(rear, right), (front, right), (front, left), (rear, left), (rear, right)])
    edge = np.vstack([np.linspace(a, b, 30) for a, b in zip(corners, corners[1:])]) @ [1, 1j]
    placed = complex(pose.x, pose.y) + edge * np.exp(1j * pose.yaw)
    return np.column_stack([placed.real, placed.imag])


def in_the_way(world, random, curvature, distance):
    """Return a thing that the robot would first touch after driving `distance`."""
    footprint, make = world.settings.robot.footprint, THINGS[random.choice(list(THINGS))]
    across, yaw = random.uniform(*footprint.y), random.uniform(-1, 1)

    def after(metres):
        turn = curvature * metres
        chord = metres * np.sinc(turn / math.tau)
        return world.pose.compose(
            Pose2D(chord * math.cos(turn / 2), chord * math.sin(turn / 2), turn)
        )

    there = outline(footprint, after(distance))
    places = (after(distance + further) for further in np.arange(1.5, -0.5, -0.01))
    things = (make(*place.compose(Pose2D(footprint.x[1], across, yaw))) for place in places)
    return list(takewhile(lambda thing: thing.clearance(there).min() > 0, things))[-1]


def trial(world, seed):
    robot, random = world.settings.robot, np.random.default_rng(seed)
    base, task = robot.base, task_for(world.settings)
    speed = base.max_linear
    # A gentle arc: at most 1.5 m/s² sideways, and no tighter than a radius of 4 m.
    curvature = random.choice([0, random.uniform(-1, 1)]) * min(0.25, 1.5 / speed**2)
    turn = math.atan(curvature * base.wheelbase) if base.ackermann else curvature * speed
    world.reset(seed)
    environment = SimEnvironment(world, task, "policy", {}, lazy=True)

    def drive(seconds, until=lambda: False):
        for _ in range(round(seconds * RATE)):
            snapshot = environment.observe(StepId(), "")
            snapshot["scan"]  # Sensed here, so that it is not timed as the guard's work.
            environment.act(snapshot, "policy", task.actions.choice((speed, turn)))
            if until():
                return True
        return False

    drive(4, lambda: world.velocity[0] > 0.98 * speed)
    drive(random.uniform(0.2, 0.5))
    reached, turning = world.velocity
    latency = base.delay + 1 / robot.simulation.lidars["scan"].rate + 1 / RATE
    stopping = speed * latency + speed**2 / (2 * base.braking)
    thing = in_the_way(world, random, turning / reached, stopping * random.uniform(1, 1.5))
    world.put(thing)
    drive(6, lambda: world.contacts or abs(world.velocity[0]) < 0.005)
    drive(1, lambda: world.contacts)  # It must not creep on.
    gap = thing.clearance(outline(robot.footprint, world.pose)).min()
    world.put(Obstacles())
    went_on = drive(2, lambda: world.velocity[0] > 0.2)
    return Trial(world.contacts > 0, gap, went_on, reached / speed)


def timed(method, seconds):
    """Return a method that appends the CPU time of each call to `seconds`."""

    def call(*arguments):
        began = time.thread_time()
        result = method(*arguments)
        seconds.append(time.thread_time() - began)
        return result

    return call


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", nargs="*", default=ROBOTS)
    parser.add_argument("--things", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--unguarded", action="store_true", help="turn the guard off")
    arguments, ticks, scans, touched = parser.parse_args(), [], [], 0
    ObstacleGuard.limit = timed(ObstacleGuard.limit, ticks)
    ObstacleGuard.see = timed(ObstacleGuard.see, scans)
    for robot in arguments.robots:
        with tempfile.TemporaryDirectory() as folder:
            settings = settings_of(robot, Path(folder), not arguments.unguarded)
        worlds = [Hall(settings, perturbed) for perturbed in (False, True)]
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.things)
        trials = Trial(*np.array([trial(worlds[seed % 2], seed) for seed in seeds]).T)
        touched += trials.touched.sum()
        print(
            f"{robot:12}{settings.robot.base.max_linear:5.2f} m/s "
            f"(at least {trials.share_of_top_speed.min():.0%} reached): "
            f"{trials.touched.sum():.0f} of {len(seeds)} touched, "
            f"{trials.went_on.sum():.0f} went on; gap {trials.gap.min() * 100:.1f} cm at least, "
            f"median {np.median(trials.gap) * 100:.1f}",
            *(f"\n  touched with seed {seed}" for seed in np.array(seeds)[trials.touched > 0][:5]),
            flush=True,
        )
    tick, scan = np.mean(ticks) * 1e6, np.mean(scans) * 1e6
    print(f"The guard takes {tick:.0f} µs a tick, and {scan:.0f} µs a step to read the scan")
    raise SystemExit(1 if touched and not arguments.unguarded else 0)


if __name__ == "__main__":
    main()
