"""The arena as MJCF. Metres; the origin is the middle of the floor."""

from __future__ import annotations

from understudy.tasks.pick.sim.robot_model import FIELD_OF_VIEW

HALF_ARENA = 1.0
WALL_HEIGHT, WALL_THICKNESS = 0.2, 0.04
WIDTH, HEIGHT = 320, 240
TIMESTEP = 0.005


def arena_xml(contents: str) -> str:
    """Return a model of the walls and the fixed cameras, with further sections that fill it."""
    # Contact bits: loose things (1) touch everything, and the robot (2) touches all but itself.
    # MuJoCo shows a geom's material only where the geom keeps its default grey.
    return f"""
<mujoco model="locobot">
  <compiler angle="radian"/>
  <option timestep="{TIMESTEP}" integrator="implicitfast" cone="elliptic" impratio="10"
          noslip_iterations="2"/>
  <statistic extent="2" center="0 0 0"/>
  <visual>
    <quality offsamples="0" shadowsize="0" numslices="14" numstacks="6" numquads="1"/>
    <map znear="0.02" zfar="6"/>
    <headlight diffuse="0 0 0" specular="0 0 0"/>
  </visual>
  <default>
    <geom type="box" contype="2" conaffinity="0" rgba="0.5 0.5 0.5 1" solref="0.01 1"/>
    <default class="arena"><geom contype="0" conaffinity="3"/></default>
    <default class="shown"><geom contype="0" conaffinity="0"/></default>
  </default>
  {contents}
  <worldbody>
    <camera name="overhead" pos="0 0 4" fovy="{FIELD_OF_VIEW}"/>
    <camera name="onlooker" pos="0 -2.3 2.1" xyaxes="1 0 0 0 0.7 0.72" fovy="42"/>
    {walls_xml(HALF_ARENA, WALL_HEIGHT, "wall", "arena")}
  </worldbody>
</mujoco>"""


def walls_xml(half: float, height: float, material: str, kind: str) -> str:
    """Return four walls of a default class, `half` metres from the middle."""
    middle, size = (
        half + WALL_THICKNESS / 2,
        (half + WALL_THICKNESS, height / 2, WALL_THICKNESS / 2),
    )
    # A texture lies on a box's x and y, so those run along the wall and up it.
    return "".join(
        f'<geom class="{kind}" material="{material}" xyaxes="{-y} {x} 0 0 0 1" '
        f'pos="{middle * x} {middle * y} {height / 2}" size="{" ".join(map(str, size))}"/>'
        for x, y in ((1, 0), (0, 1), (-1, 0), (0, -1))
    )
