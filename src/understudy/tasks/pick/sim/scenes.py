"""What surrounds the robot and the block: the paper's plain arena, or that arena in a room."""

from __future__ import annotations

import math

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from understudy.errors import UnderstudyError
from understudy.sim.mujoco import textures
from understudy.sim.mujoco.camera import OPTICAL
from understudy.sim.mujoco.textures import ANY_HUE, paint
from understudy.sim.seeds import EVALUATION
from understudy.state import Pose2D
from understudy.tasks.pick.options import Pick
from understudy.tasks.pick.sim.furniture import arrange, furniture_xml
from understudy.tasks.pick.sim.model import HALF_ARENA, arena_xml, walls_xml
from understudy.tasks.pick.sim.optics import Optics, draw_misalignment
from understudy.tasks.pick.sim.things import Thing, clutter, the_block

# Hue in degrees, saturation and value, each as (least, greatest).
FLOOR, WALL = ((205, 230), (0.55, 0.85), (0.5, 0.8)), ((28, 42), (0.3, 0.55), (0.65, 0.9))
BEYOND = (ANY_HUE, (0, 0.1), (0.35, 0.65))

UNSEEN_FLOORS, UNSEEN_WALLS = ("parquet", "terrazzo"), ("stripes",)
"""Only rooms for evaluation have these."""
HALF_ROOM, ROOM_HEIGHT = 2.35, 1.0
TEXELS = 256
ARM_ERROR = 0.008
"""The deviation of each joint's zero, in radians."""
ELBOW_ROOM, ROBOT_ROOM = 0.08, 0.22
"""Floor that is left free between two things, and about the robot's middle."""


class PlainArena:
    """Flat colours, even light, one thing on the floor, and a camera that is where it should be."""

    arm_error = 0.0

    def __init__(self, pick: Pick) -> None:
        self._pick, self.block = pick, the_block(pick.block)
        self.others: list[Thing] = []
        """Whatever else may lie on the floor."""
        self.misalignment = np.eye(4)
        """The head camera's true optical frame in the one that the robot believes in."""

    def xml(self, robot: str) -> str:
        """Return the model, given the robot's sections of it."""
        return arena_xml(f"""{robot}{self.block.xml}
  <asset><material name="floor" specular="0"/><material name="wall" specular="0"/>
    <material name="beyond" specular="0"/></asset>
  <worldbody>
    <light name="sun" type="directional" castshadow="false" specular="0 0 0"/>
    <geom class="shown" material="beyond" pos="0 0 -0.02" size="4 4 0.01"/>
    <geom class="arena" material="floor" type="plane" size="{HALF_ARENA} {HALF_ARENA} 2"/>
  </worldbody>""")

    def decorate(self, model: mujoco.MjModel, seed: int, random: np.random.Generator) -> None:
        """Paint and light the scene for a run."""
        block, (hues, *shades) = self._pick.block, FLOOR
        if abs(math.remainder(block.hue - np.mean(hues), 360)) < block.hue_tolerance + 30:
            hues = (hues[0] - 100, hues[1] - 100)  # Nobody would lay a blue block on a blue floor.
        model.material("floor").rgba[:3] = paint(random, hues, *shades)
        model.material("wall").rgba[:3] = paint(random, *WALL)
        model.material("block").rgba[:3] = self.block.draw_colour(random, block)
        model.material("beyond").rgba[:3] = paint(random, *BEYOND)
        tint = 1 + random.uniform(-0.06, 0.06) * np.array([1, 0, -1])
        model.vis.headlight.ambient = random.uniform(0.6, 0.75) * tint
        sun = model.light("sun")
        sun.diffuse = random.uniform(0.15, 0.45) * tint
        direction = np.append(random.uniform(-0.8, 0.8, 2), -1)
        sun.dir = direction / np.linalg.norm(direction)

    def scatter(self, data: mujoco.MjData, seed: int, robot: Pose2D, block: Pose2D) -> None:
        """Lay the other things on the floor, clear of the robot and the block."""

    def develop(self, rgb: np.ndarray, frame: tuple[int, ...]) -> np.ndarray:
        """Return a rendered picture as the camera would take it, but for its sensor's noise."""
        return rgb


class FurnishedRoom(PlainArena):
    """A room is its floor, walls, furniture and lamps. Clutter and errors are each run's own."""

    arm_error = ARM_ERROR

    def __init__(self, pick: Pick) -> None:
        super().__init__(pick)
        self.others = clutter(pick.block)
        self._believed: np.ndarray | None = None

    def xml(self, robot: str) -> str:
        surfaces = "".join(
            f'<texture name="{name}" type="2d" builtin="flat" width="{TEXELS}" height="{TEXELS}"/>'
            f'<material name="{name}" texture="{name}" texuniform="true" specular="0"/>'
            for name in ("floor", "wall", "beyond")
        )
        things = "".join(thing.xml for thing in (self.block, *self.others))
        # Things at rest sleep, and cost nothing. The floor is a grid, since light is by vertex.
        return arena_xml(f"""{robot}{things}
  <option><flag sleep="enable"/></option>
  <visual><quality shadowsize="512"/><map shadowclip="0.8"/></visual>
  <asset>{surfaces}</asset>
  <worldbody>
    <light name="sun" type="directional" specular="0 0 0"/>
    <light name="lamp" castshadow="false" specular="0 0 0" cutoff="90" exponent="4"/>
    <geom class="arena" material="floor" type="plane" size="{HALF_ROOM} {HALF_ROOM} 0.4"/>
    {walls_xml(HALF_ROOM, ROOM_HEIGHT, "beyond", "shown")}{furniture_xml()}
  </worldbody>""")

    def decorate(self, model: mujoco.MjModel, seed: int, random: np.random.Generator) -> None:
        room = 0 if self._pick.scene == "one_room" else seed
        own = np.random.default_rng([room, 3])
        _cover(own, model, unseen=room >= EVALUATION)
        arrange(own, model)
        _light(own, model)
        for thing in (self.block, *self.others):
            model.material(thing.name).rgba[:3] = thing.draw_colour(random, self._pick.block)
        self._optics, self.misalignment = Optics(random), draw_misalignment(random)
        self._mount(model)

    def scatter(self, data: mujoco.MjData, seed: int, robot: Pose2D, block: Pose2D) -> None:
        random = np.random.default_rng([seed, 4])
        taken = [(robot[:2], ROBOT_ROOM), (block[:2], self.block.radius + ELBOW_ROOM)]
        for number, thing in enumerate(self.others):
            place = (2 * HALF_ROOM, float(number))  # Out of the room.
            if random.random() < thing.chance:
                place = _free_place(random, thing.radius, taken)
                taken.append((place, thing.radius + ELBOW_ROOM))
            thing.place(data, Pose2D(*place, random.uniform(-math.pi, math.pi)))

    def develop(self, rgb: np.ndarray, frame: tuple[int, ...]) -> np.ndarray:
        return self._optics.develop(rgb, frame)

    def _mount(self, model: mujoco.MjModel) -> None:
        """Move the head camera from where the robot believes it is, by `misalignment`."""
        camera = model.camera("head")
        if self._believed is None:
            self._believed = np.eye(4)
            self._believed[:3, :3] = Rotation.from_quat(np.roll(camera.quat, -1)).as_matrix()
            self._believed[:3, 3] = camera.pos
        true = self._believed @ OPTICAL @ self.misalignment @ OPTICAL
        camera.pos = true[:3, 3]
        mujoco.mju_mat2Quat(camera.quat, true[:3, :3].ravel())


def scene_for(pick: Pick) -> PlainArena:
    """Return the scene that a task names."""
    return (PlainArena if pick.scene == "plain" else FurnishedRoom)(pick)


def _cover(random: np.random.Generator, model: mujoco.MjModel, unseen: bool) -> None:
    """Lay a floor and paper the walls. Only `unseen` rooms choose among all the patterns."""
    floors = [each for name, each in textures.FLOORS.items() if unseen or name not in UNSEEN_FLOORS]
    walls = [each for name, each in textures.WALLS.items() if unseen or name not in UNSEEN_WALLS]
    for name, patterns in (("floor", floors), ("wall", walls), ("beyond", walls)):
        picture = patterns[random.integers(len(patterns))](random, TEXELS)
        start = model.texture(name).adr[0]
        model.tex_data[start : start + picture.size] = picture.ravel()
        model.material(name).rgba[:3] = 1
        model.material(name).texrepeat = random.uniform(1.5, 2.5)


def _light(random: np.random.Generator, model: mujoco.MjModel) -> None:
    """A window that casts shadows, and a warm lamp that lights one part of the floor."""
    model.vis.headlight.ambient = random.uniform(0.3, 0.5)
    sun, lamp = model.light("sun"), model.light("lamp")
    sun.diffuse = random.uniform(0.15, 0.55) * paint(random, (200, 230), (0, 0.15), (1, 1))
    direction = np.append(random.uniform(-0.9, 0.9, 2), -1)
    sun.dir = direction / np.linalg.norm(direction)
    sun.pos = -3 * sun.dir
    lamp.diffuse = random.uniform(0.15, 0.5) * paint(random, (25, 50), (0, 0.3), (1, 1))
    lamp.pos = *random.uniform(-1.2, 1.2, 2), random.uniform(1, 2)


def _free_place(
    random: np.random.Generator, radius: float, taken: list[tuple[tuple[float, float], float]]
) -> tuple[float, float]:
    for _ in range(10_000):
        x, y = random.uniform(radius - HALF_ARENA, HALF_ARENA - radius, 2)
        if all(math.dist((x, y), other) > radius + room for other, room in taken):
            return x, y
    raise UnderstudyError("the arena has no room left for its clutter")
