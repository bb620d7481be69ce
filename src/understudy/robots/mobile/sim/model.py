"""A chassis and its surroundings as MJCF. Metres, in the world frame."""

from __future__ import annotations

from typing import Mapping, NamedTuple

import numpy as np

from understudy.robots.mobile.sim.chassis import Chassis, Wheel
from understudy.robots.mobile.sim.scene import Floor, Obstacles
from understudy.sim.mujoco.camera import OPTICAL

TIMESTEP = 0.01
GRIP = 0.9
"""The friction of a tyre on the floor."""
VIEW = 12.0
"""How far cameras see."""
TEXTURE = 1024
"""Pixels along each side of the floor's picture."""
REPEAT = 4
"""The side of a picture that is repeated over the whole floor."""
PALETTE = 4
"""How many colours the obstacles of one scene have."""
BODY = "body"
"""The robot's only geom that meets obstacles."""


class Lens(NamedTuple):
    """A camera on the robot."""

    pose: np.ndarray
    """4×4, from its optical frame to the base frame."""
    field_of_view: float
    """From top to bottom, in radians."""


def scene_xml(
    chassis: Chassis,
    lenses: Mapping[str, Lens],
    obstacles: Obstacles,
    floor: Floor | None,
    middle: tuple[float, float],
) -> str:
    """Return the model, with plain colours. `middle` is near the robot.

    Its joints run: x, y, height and yaw of the base, then each wheel's steering, if any, and roll.
    """
    wheels, mass, radius = chassis.wheels, chassis.mass, chassis.wheel_radius
    # Geared motors hold their speed against any load, so it is the tyres that give way.
    rotor = 5 * mass * radius**2
    motors = [f'<velocity joint="roll{i}" kv="{rotor / TIMESTEP}"/>' for i in range(len(wheels))]
    motors += [
        f'<position joint="steer{i}" kp="{2500 * mass}" kv="{100 * mass}"/>'
        for i, wheel in enumerate(wheels)
        if wheel.steers
    ]
    paints = "".join(f'<material name="paint{i}"/>' for i in range(PALETTE))
    repeats = 1 if floor else round(4 * VIEW / REPEAT)
    # Contact bits: the tyres (1) meet the floor, and the body (2) meets the obstacles.
    return f"""
<mujoco model="wheeled">
  <compiler angle="radian"/>
  <option timestep="{TIMESTEP}" cone="elliptic"/>
  <statistic extent="1" center="0 0 0"/>
  <visual>
    <quality offsamples="0" shadowsize="0" numslices="12" numstacks="2" numquads="1"/>
    <map znear="0.02" zfar="{VIEW}"/>
    <headlight diffuse="0 0 0" specular="0 0 0"/>
  </visual>
  <default>
    <material specular="0"/>
    <geom contype="0" conaffinity="0" mass="0"/>
    <default class="solid"><geom conaffinity="2"/></default>
  </default>
  <asset>
    <texture name="floor" type="2d" builtin="flat" width="{TEXTURE}" height="{TEXTURE}"/>
    <texture name="sky" type="skybox" builtin="flat" width="2"/>
    <material name="floor" texture="floor" texrepeat="{repeats} {repeats}"/>
    <material name="ground"/>
    {paints}
  </asset>
  <worldbody>
    <light name="sun" type="directional" castshadow="false" specular="0 0 0"/>
    <geom type="plane" size="1 1 1" group="5" conaffinity="1" friction="{GRIP}"/>
    {_floor(floor, middle)}
    <body name="obstacles" childclass="solid">{_obstacles(obstacles)}</body>
    <body name="base">
      <joint type="slide" axis="1 0 0"/>
      <joint type="slide" axis="0 1 0"/>
      <joint type="slide" axis="0 0 1"/>
      <joint axis="0 0 1"/>
      {_body(chassis)}
      {"".join(_wheel(i, wheel, chassis, rotor) for i, wheel in enumerate(wheels))}
      {"".join(_camera(name, lens, chassis.base_height) for name, lens in lenses.items())}
      {_onlooker(chassis)}
    </body>
  </worldbody>
  <actuator>{"".join(motors)}</actuator>
</mujoco>"""


def _floor(floor: Floor | None, middle: tuple[float, float]) -> str:
    # On a grid, so that a repeated picture stays where it is as the model follows the robot.
    x, y = (REPEAT * round(value / REPEAT) for value in middle)
    wide = f'type="plane" size="{2 * VIEW} {2 * VIEW} {VIEW}"'
    if floor is None:
        return f'<geom {wide} material="floor" pos="{x} {y} 0"/>'
    (left, right), (near, far) = floor.x, floor.y
    return f"""
    <geom type="plane" material="floor" pos="{(left + right) / 2} {(near + far) / 2} 0"
          size="{(right - left) / 2} {(far - near) / 2} {VIEW}"/>
    <geom {wide} material="ground" pos="{x} {y} -0.005"/>"""


def _obstacles(obstacles: Obstacles) -> str:
    def paint(x: float, y: float) -> str:
        return f'material="paint{int(x // 2 + 2 * (y // 2)) % PALETTE}"'

    cylinders = (
        f'<geom type="cylinder" pos="{x} {y} {height / 2}" size="{radius} {height / 2}" '
        f"{paint(x, y)}/>"
        for x, y, radius, height in obstacles.cylinders.tolist()
    )
    boxes = (
        f'<geom type="box" pos="{x} {y} {height / 2}" euler="0 0 {yaw}" '
        f'size="{length / 2} {width / 2} {height / 2}" {paint(x, y)}/>'
        for x, y, yaw, length, width, height in obstacles.boxes.tolist()
    )
    return "".join((*cylinders, *boxes))


def _body(chassis: Chassis) -> str:
    """The robot's own cameras see none of group 2, wherever they are mounted."""
    x, y, mass = sum(chassis.x) / 2, sum(chassis.y) / 2, chassis.mass
    length, width, radius = chassis.length, chassis.width, chassis.wheel_radius
    shape = "cylinder" if chassis.is_round else "box"

    def slab(bottom: float, top: float, share: float) -> str:
        sides = f"{length / 2}" if chassis.is_round else f"{length / 2} {share * width / 2}"
        size = f"{sides} {(top - bottom) / 2}"
        return f'type="{shape}" pos="{x} {y} {(bottom + top) / 2}" size="{size}"'

    axles = sum(wheel.x for wheel in chassis.wheels) / len(chassis.wheels)
    inertia = mass * (length**2 + width**2) / 12
    return f"""
      <inertial pos="{axles} 0 {radius}" mass="{mass}" diaginertia="{f"{inertia} " * 3}"/>
      <geom name="{BODY}" {slab(0, chassis.height, 1)} contype="2" condim="1" priority="1"
            group="5"/>
      <geom {slab(radius / 2, 2.4 * radius, 0.75)} rgba="0.95 0.75 0.1 1" group="2"/>"""


def _wheel(number: int, wheel: Wheel, chassis: Chassis, rotor: float) -> str:
    """The tyre is a ball, which meets the floor at one point."""
    radius, mass = chassis.wheel_radius, chassis.mass
    steering = f'<joint name="steer{number}" axis="0 0 1" armature="{mass}"/>'
    return f"""
      <body pos="{wheel.x} {wheel.y} {radius}">
        {steering if wheel.steers else ""}
        <joint name="roll{number}" axis="0 1 0" armature="{rotor}"/>
        <geom size="{radius}" mass="{mass / 50}" contype="1" friction="{GRIP}" group="5"/>
        <geom type="cylinder" size="{radius} {0.06 * chassis.width}" zaxis="0 1 0"
              rgba="0.1 0.1 0.1 1" group="2"/>
      </body>"""


def _camera(name: str, lens: Lens, base_height: float) -> str:
    pose = lens.pose @ OPTICAL
    x, y, z = pose[:3, 3]
    axes = " ".join(map(str, pose[:3, :2].T.ravel()))
    return (
        f'<camera name="lens_{name}" pos="{x} {y} {z + base_height}" xyaxes="{axes}" '
        f'fovy="{np.degrees(lens.field_of_view)}"/>'
    )


def _onlooker(chassis: Chassis) -> str:
    """It follows from behind, and above the walls."""
    height = 1.0 + 3 * chassis.length
    return f'<camera name="onlooker" pos="{-0.5 * height} 0 {height}" xyaxes="0 -1 0 1 0 0.8"/>'
