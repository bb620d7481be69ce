"""Builds physics.cpp with the simulated CASTER's dimensions, and moves many robots with it."""

from __future__ import annotations

import ctypes
import subprocess
import tempfile
from pathlib import Path

import mujoco
import numpy as np

from understudy.sim.caster import fields, referee
from understudy.sim.caster import model as parts
from understudy.sim.caster.chassis import SKID_SEPARATION

COURSE = (fields.FIELDS * fields.SIDE, fields.SIDE)
STATE = 15
"""A state is MuJoCo's 8 qpos and 7 qvel, except that the linear velocity is in base_link."""
USUAL_BEND = -0.1
FLAGS = ("-std=c++17", "-O3", "-march=native", "-fno-math-errno", "-Wno-psabi", "-shared", "-fPIC")


class Physics:
    """A stand-in for MuJoCo, for practice alone. No result is ever measured in it."""

    def __init__(self) -> None:
        model = parts.build(1, fields.SIDE)
        self._inertia = _inertia(model)
        names = [f"-DROWS={COURSE[0]}", f"-DCOLUMNS={COURSE[1]}"]
        names += [f"-D{name}=float({value})" for name, value in _dimensions(model).items()]
        with tempfile.TemporaryDirectory() as folder:
            source, library = Path(__file__).with_suffix(".cpp"), f"{folder}/physics.so"
            subprocess.run(["g++", *FLAGS, *names, source, "-o", library], check=True)
            self._move = ctypes.CDLL(library).move
        self._move.argtypes = [ctypes.c_int, *[np.ctypeslib.ndpointer(np.float32, flags="C")] * 5]

    def move(
        self,
        heights: np.ndarray,
        states: np.ndarray,
        twists: np.ndarray,
        settle: float,
        grips: np.ndarray,
    ) -> np.ndarray:
        """Change N `states` by N×3 `twists`: linear speed, angular speed and duration.

        Return N×2: the worst share of the tipping angle, and the seconds spent past it.
        """
        linear, angular, seconds = twists.T
        skid = angular * SKID_SEPARATION / 2
        orders = np.broadcast_arrays(linear - skid, linear + skid, seconds, settle, grips)
        tilts = np.empty((len(states), 2), np.float32)
        self._move(
            len(states), self._inertia, heights, states, np.stack(orders, 1, dtype="f"), tilts
        )
        return tilts


def stances(states: np.ndarray) -> np.ndarray:
    """Return N×6, in the order of `Stance`."""
    w, i, j, k = states[:, 3:7].T
    roll = np.arctan2(2 * (w * i + j * k), 1 - 2 * (i * i + j * j))
    yaw = np.arctan2(2 * (w * k + i * j), 1 - 2 * (j * j + k * k))
    return np.column_stack([states[:, :3], roll, np.arcsin((2 * (w * j - k * i)).clip(-1, 1)), yaw])


def _dimensions(model: mujoco.MjModel) -> dict[str, float]:
    front, rear, hinge = model.body("base_link"), model.body("rear"), model.joint("hinge")
    shared = ("WHEEL", "WIDTH", "TRACK_WIDTH", "CLEARANCE", "POST")
    return {
        **{name: getattr(parts, name) for name in shared},
        "TAIL_X": parts.TAIL[0],
        "KNEE_X": parts.KNEE[0],
        **dict(zip(("NOSE_X", "NOSE_Z"), parts.NOSE)),
        **dict(zip(("FRONT_X", "FRONT_Z", "FRONT_MASS"), (*front.ipos[::2], *front.mass))),
        **dict(zip(("REAR_X", "REAR_Z", "REAR_MASS"), (*rear.ipos[::2], *rear.mass))),
        **dict(zip(("LEAST_BEND", "MOST_BEND", "DAMPING"), (*hinge.range, *hinge.damping))),
        "TRACK_FRICTION": model.geom("left_belt_rear0").friction[0],
        "BELLY_FRICTION": model.geom("belly_rear0").friction[0],
        "WALL_FRICTION": model.geom("wall_left").friction[0],
        "TIPPING_ROLL": referee.TIPPING_ROLL,
        "TIPPING_PITCH": referee.TIPPING_PITCH,
    }


def _inertia(model: mujoco.MjModel) -> np.ndarray:
    """Return physics.cpp's `Inertia`."""
    data, inverse = mujoco.MjData(model), np.zeros((7, 7))
    data.qpos[-1] = USUAL_BEND
    mujoco.mj_forward(model, data)
    mujoco.mj_solveM(model, data, inverse, np.eye(7))
    rows = np.linalg.cholesky(inverse)
    return np.pad([rows, np.linalg.inv(rows).T], ((0, 0), (0, 1), (0, 1))).astype(np.float32)
