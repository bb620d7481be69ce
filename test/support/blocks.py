"""Tiny `pick` episodes: a red square on a blue floor, whose place decides the action."""

import numpy as np

from support.episodes import LOOKING_DOWN, make_step, write_episode
from understudy.config import load_settings
from understudy.messages import Reading, Snapshot, StepId, header
from understudy.sim import sensors

PICK = load_settings("pick")
PLACES = {"turn_left": (20, 2), "turn_right": (20, 48), "forward": (2, 25), "grasp": (33, 25)}


def block_picture(action, random):
    picture = random.normal((60, 80, 170), 3, (48, 64, 3)).astype(np.uint8)
    row, column = PLACES[action] + random.integers(-2, 3, 2)
    picture[row : row + 12, column : column + 12] = 220, 30, 30
    return picture


def block_snapshot(picture, episode="e", step=0, pose=LOOKING_DOWN):
    camera = header(1 + step, "camera")
    info = sensors.camera_info(camera, 64, 48, focal=60)
    metres = np.where(picture[..., 0] > 200, 0.9, 1.0)
    readings = {
        "colour": Reading(sensors.colour_image(camera, picture), pose, info),
        "depth": Reading(sensors.depth_image(camera, metres), pose, info),
    }
    return Snapshot(StepId(episode, step), 1.0 + step, readings)


def write_block_episodes(folder, count, repeats=2):
    random = np.random.default_rng(0)
    for name in (f"run{number}" for number in range(count)):
        steps = [
            make_step(block_snapshot(block_picture(action, random), name, step), action)
            for step, action in enumerate(list(PLACES) * repeats)
        ]
        write_episode(folder, name, steps, settings=PICK)
    return folder
