"""The arena as MJCF. Metres; the origin is the middle of the floor."""

from __future__ import annotations

import math

from understudy.tasks.pick.sim.robot_model import FIELD_OF_VIEW

HALF_ARENA = 1.0
WALL_HEIGHT, WALL_THICKNESS = 0.2, 0.04
BLOCK_SIZE = 0.03
WIDTH, HEIGHT = 320, 240
TIMESTEP = 0.005


def arena_xml(robot: str) -> str:
    """Return the model. `robot` is the MJCF sections that describe the robot."""
    # Contact bits: the block (1) touches everything, the robot (2) touches the arena only.
    return f"""
<mujoco model="locobot">
  <compiler angle="radian"/>
  <option timestep="{TIMESTEP}" integrator="implicitfast" cone="elliptic" impratio="10"
          noslip_iterations="2"/>
  <statistic extent="2" center="0 0 0"/>
  <visual>
    <quality offsamples="0" shadowsize="0" numslices="14" numstacks="2" numquads="1"/>
    <map znear="0.02" zfar="6"/>
    <headlight diffuse="0 0 0" specular="0 0 0"/>
  </visual>
  <default>
    <geom type="box" contype="2" conaffinity="0" rgba="0.13 0.13 0.14 1" solref="0.01 1"/>
    <default class="arena"><geom contype="0" conaffinity="3"/></default>
    <default class="shown"><geom contype="0" conaffinity="0"/></default>
  </default>
  <asset>
    <material name="room" specular="0" rgba="0.45 0.45 0.45 1"/>
    <material name="floor" specular="0"/>
    <material name="wall" specular="0"/>
    <material name="block" specular="0"/>
  </asset>
  {robot}
  <worldbody>
    <light name="sun" type="directional" castshadow="false" specular="0 0 0"/>
    <camera name="overhead" pos="0 0 4" fovy="{FIELD_OF_VIEW}"/>
    <camera name="onlooker" pos="0 -2.3 2.1" xyaxes="1 0 0 0 0.7 0.72" fovy="42"/>
    {_arena()}
    <body name="block">
      <freejoint name="block"/>
      <geom material="block" rgba="0.5 0.5 0.5 1" size="{f"{BLOCK_SIZE / 2} " * 3}" mass="0.02"
            contype="1" conaffinity="2" condim="4" friction="0.8 0.005"/>
    </body>
  </worldbody>
</mujoco>"""


def _arena() -> str:
    # MuJoCo shows a geom's material only where the geom keeps this default grey.
    arena = 'class="arena" rgba="0.5 0.5 0.5 1"'
    middle, length = HALF_ARENA + WALL_THICKNESS / 2, HALF_ARENA + WALL_THICKNESS
    walls = "".join(
        f'<geom {arena} material="wall" euler="0 0 {angle}" '
        f'pos="{middle * math.cos(angle)} {middle * math.sin(angle)} {WALL_HEIGHT / 2}" '
        f'size="{WALL_THICKNESS / 2} {length} {WALL_HEIGHT / 2}"/>'
        for angle in (side * math.pi / 2 for side in range(4))
    )
    return f"""
    <geom class="shown" rgba="0.5 0.5 0.5 1" material="room" pos="0 0 -0.02" size="4 4 0.01"/>
    <geom {arena} material="floor" type="plane" size="{HALF_ARENA} {HALF_ARENA} 2"/>
    {walls}"""
