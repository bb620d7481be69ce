"""Time the terrain features of a 640×480 depth image against plain NumPy and SciPy.

    scripts/run python benchmarks/terrain.py

The images are of a simulated stepfield, from CASTER's mast, with sensor noise. The peer's time goes
mostly to the points in the window, so both the task's window and a wide one are timed.
"""

import argparse
import sys
import time
from itertools import cycle

import numpy as np
from harness import interleaved
from scipy.spatial.transform import Rotation
from scipy.stats import binned_statistic_2d

from understudy.config import load_settings
from understudy.messages import Reading, Snapshot, StepId
from understudy.sim import sensors
from understudy.sim.mujoco.camera import Renderer
from understudy.state import Command
from understudy.tasks.stepfield.sim.noise import noisy_depth
from understudy.tasks.stepfield.sim.world import CasterWorld
from understudy.tasks.stepfield.terrain import level_points, terrain_features

WIDTH, HEIGHT, FRAMES = 640, 480, 6
WINDOWS = {"the task's window": {}, "a wide window": {"x": [0.0, 2.0], "y": [-1.0, 1.0]}}
AGREEMENT = 1e-4
"""Ours places points in float32, so a few on the edge of a subcell fall on its other side."""


def drive():
    """Return a snapshot from every third second of a drive onto the field."""
    world, random = CasterWorld(load_settings("stepfield")), np.random.default_rng(0)
    camera, snapshots = Renderer(world.chassis.model, WIDTH, HEIGHT), []
    for step in range(FRAMES):
        small = world.read("range")
        _, true_depth = camera.render(world.chassis.data, "range")
        stamp, metres = small.message.header, noisy_depth(true_depth, random, scale=1.0)
        info = sensors.camera_info(stamp, WIDTH, HEIGHT, camera.focal("range"))
        reading = Reading(sensors.depth_image(stamp, metres), small.pose, info)
        snapshots.append(
            Snapshot(StepId("", step), 0, {"range": reading, "imu": world.read("imu")})
        )
        world.advance(Command(linear=0.15), 3.0)
        world.advance(Command(), 1.0)  # An accelerometer shows the tilt only at rest.
    return snapshots


def ours(snapshot, settings):
    return np.array(terrain_features(snapshot, settings).values)


def plain(snapshot, settings):
    """Return the same 32 values by deprojection, lstsq and binned_statistic_2d."""
    reading, force = snapshot["range"], snapshot["imu"].message.linear_acceleration
    roll, pitch = np.arctan2(force.y, force.z), np.arctan2(-force.x, np.hypot(force.y, force.z))
    fx, _, cx, _, fy, cy = reading.info.K[:6]
    millimetres = reading.message.data.view("<u2").reshape(HEIGHT, WIDTH)
    v, u = np.nonzero(millimetres)
    depth = millimetres[v, u] / 1000
    optical = np.stack([(u - cx) / fx * depth, (v - cy) / fy * depth, depth])
    base = reading.pose[:3, :3] @ optical + reading.pose[:3, 3:]
    x, y, z = Rotation.from_euler("xyz", [roll, pitch, 0]).as_matrix() @ base

    window = settings.task.terrain.window
    keep = within((x, y), (window.x, window.y))
    for box in settings.robot.body:
        keep &= ~within(base, (box.x, box.y, box.z))
    x, y, z = x[keep], y[keep], z[keep]
    a, b, c = np.linalg.lstsq(np.column_stack([x, y, np.ones_like(x)]), z, rcond=None)[0]
    means, xs, ys, _ = binned_statistic_2d(x, y, z, bins=30, range=[window.x, window.y])

    heights = means - (a * (xs[1:, None] + xs[:-1, None]) / 2 + b * (ys[1:] + ys[:-1]) / 2 + c)
    values = [a, b, c]
    for cell in heights[:, ::-1].reshape(3, 10, 3, 10).swapaxes(1, 2).reshape(9, 100):
        if np.isnan(cell).all():
            values += [4.5, 4.5, 0]
        else:
            worst = np.nanargmax(abs(cell))
            values += [*divmod(worst, 10), cell[worst]]
    return np.array([*values, roll, pitch])


def within(axes, limits):
    return np.all([(low <= axis) & (axis <= high) for axis, (low, high) in zip(axes, limits)], 0)


def compare(name, snapshots, settings, rounds, clock):
    """Print one window's times, and return whether the values agree."""
    # The frames take turns, so ours never meets the one that it remembers.
    frames = {way: cycle(snapshots) for way in (ours, plain)}
    contenders = {way: lambda way=way: way(next(frames[way]), settings) for way in frames}
    seconds = interleaved(contenders, rounds * FRAMES, clock)
    limits = settings.task.terrain.window.x, settings.task.terrain.window.y
    share = np.mean([within(level_points(each, settings).T, limits) for each in snapshots])
    difference = max(abs(ours(each, settings) - plain(each, settings)).max() for each in snapshots)
    print(
        f"{name}, {share:.0%} of pixels: ours {seconds[ours] * 1e3:.2f} ms, "
        f"plain {seconds[plain] * 1e3:.1f} ms: {seconds[plain] / seconds[ours]:.1f}×; "
        f"values differ by at most {difference:.1e}"
    )
    return difference < AGREEMENT


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--cpu", action="store_true", help="time the CPU, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu else time.perf_counter
    snapshots, agreed = drive(), True
    for name, window in WINDOWS.items():
        settings = load_settings("stepfield", changes={"task": {"terrain": {"window": window}}})
        agreed &= compare(name, snapshots, settings, options.rounds, clock)
    return not agreed


if __name__ == "__main__":
    sys.exit(main())
