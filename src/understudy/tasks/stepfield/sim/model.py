"""The MuJoCo model: CASTER, and a lane of posts between walls. Metres, kilograms, radians.

The world's x runs along the lane from the first row of posts, and y is 0 on its centre line.
The DT3's outer size, mass and layout are published. Its other dimensions are estimates.
"""

from __future__ import annotations

import math

import mujoco
import numpy as np

from understudy.tasks.stepfield.sim.fields import POST

TIMESTEP = 0.01
LENGTH, WIDTH, HEIGHT = 0.74, 0.47, 0.29
WHEEL = 0.075
"""The radius of every wheel, with the belt on it."""
TRACK_WIDTH = 0.1
CLEARANCE = 0.09
FLOOR_FRICTION, BELLY_FRICTION = 0.8, 0.5
"""Of the tracks on the floor, and of the belly on anything. A course sets that of the rest."""
TALLEST_POST = 0.5
WALL_HEIGHT, WALL_THICKNESS = 0.6, 0.02
APRON = 1.4
"""How far the walls run on beyond each end of the posts."""

# Axles as (x, z) in base_link. The bodies share the hinge's, and the nose is raised to climb.
TAIL, HINGE, KNEE = (WHEEL - LENGTH / 2, WHEEL), (0.0, WHEEL), (0.16, WHEEL)
NOSE = (LENGTH / 2 - WHEEL, HEIGHT - WHEEL)
SIDES = {"left": 1, "right": -1}
CAMERA_TILT = math.radians(15)


def build(rows: int, columns: int) -> mujoco.MjModel:
    """Return the model, with every post at `TALLEST_POST` until `set_heights` sinks it."""
    front = _running_gear("front", [HINGE, KNEE, NOSE], wheels=[HINGE, KNEE, NOSE])
    rear = _running_gear("rear", [TAIL, HINGE], wheels=[TAIL])
    aim = f'xyaxes="0 -1 0 {math.cos(CAMERA_TILT)} 0 {math.sin(CAMERA_TILT)}" fovy="74"'
    return mujoco.MjModel.from_xml_string(f"""
<mujoco model="caster">
  <compiler angle="radian"/>
  <option timestep="{TIMESTEP}" integrator="implicitfast" cone="elliptic" tolerance="1e-6">
    <flag island="disable"/>
  </option>
  <statistic extent="2" center="1 0 0"/>
  <visual>
    <quality offsamples="0" shadowsize="0" numquads="1" numslices="16" numstacks="2"/>
    <headlight ambient=".42 .42 .43" diffuse=".22 .22 .22" specular="0 0 0"/>
    <map znear=".02" zfar="20" shadowclip="3"/>
  </visual>
  <default>
    <!-- A contact takes the friction of the geom with the higher priority. -->
    <geom type="box" contype="0" conaffinity="1" priority="1" friction="{FLOOR_FRICTION}"/>
    <default class="track">
      <!-- MuJoCo ignores surface velocities unless the model is compiled with one. -->
      <geom contype="1" conaffinity="0" priority="0" surfacevel="1 0 0 0 0 0"
            rgba=".13 .13 .14 1"/>
    </default>
    <default class="hull">
      <geom contype="1" conaffinity="0" priority="2" friction="{BELLY_FRICTION}"
            rgba=".85 .3 .1 1"/>
    </default>
    <default class="trim"><geom conaffinity="0" rgba=".72 .74 .77 1"/></default>
  </default>
  <worldbody>
    <light name="sun" directional="true" pos="0 -1.5 4" dir=".35 .4 -1" castshadow="false"
           diffuse=".56 .54 .5" specular="0 0 0"/>
    <geom name="floor" type="plane" size="30 30 30" rgba=".74 .76 .78 1"/>
    {_lane(rows, columns)}
    <body name="base_link">
      <freejoint/>
      <inertial pos=".16 0 .16" mass="21" diaginertia=".9 .8 .55"/>
      {front}
      <geom class="hull" pos=".12 0 .2" size=".12 .134 .05"/>
      <geom class="trim" type="cylinder" fromto=".05 0 .25 .05 0 1.05" size=".014"/>
      <geom class="trim" pos=".19 0 1.055" size=".155 .014 .01"/>
      <geom class="trim" pos=".3 .02 1.025" size=".035 .07 .02" rgba=".1 .25 .5 1"/>
      <camera name="range" pos=".3 0 1" {aim}/>
      <camera name="colour" pos=".3 .06 1" {aim}/>
      <site name="imu" pos=".08 0 .15"/>
      <body name="rear">
        <joint name="hinge" pos="0 0 {WHEEL}" axis="0 1 0" range="-.52 .17" damping="10"/>
        <inertial pos="-.14 0 .11" mass="18" diaginertia=".4 .25 .55"/>
        {rear}
        <geom class="hull" pos="-.19 0 .17" size=".14 .134 .04"/>
        <geom class="trim" pos="-.2 0 .22" size=".09 .1 .012" rgba=".2 .21 .23 1"/>
      </body>
    </body>
  </worldbody>
  <sensor><accelerometer site="imu"/></sensor>
</mujoco>""")


def post_geoms(model: mujoco.MjModel) -> slice:
    """Return the posts' geoms, row by row."""
    return slice(model.geom("post_0_0").id, model.geom("wall_left").id)


def set_heights(model: mujoco.MjModel, heights: np.ndarray) -> None:
    """Sink the posts into the floor until they stand `heights` tall, and stain them to match."""
    posts, tall = post_geoms(model), heights.ravel()
    model.geom_pos[posts, 2] = np.where(tall > 0, tall, -0.01) - TALLEST_POST / 2
    _refit(model, posts)
    pine, walnut = np.array([0.95, 0.83, 0.62]), np.array([0.5, 0.28, 0.14])
    grain = np.random.default_rng(0).uniform(0.94, 1.03, (tall.size, 1))
    model.geom_rgba[posts, :3] = grain * (
        pine + np.outer(tall.clip(max=0.36) / 0.36, walnut - pine)
    )


def _refit(model: mujoco.MjModel, posts: slice) -> None:
    """Sink the world's bounding boxes with its posts, or every post under the robot is tested."""
    nodes = slice(model.body_bvhnum[0])
    boxes, geoms = model.bvh_aabb[nodes], model.bvh_nodeid[nodes]
    children, depths = model.bvh_child[nodes], model.bvh_depth[nodes]
    sunk = (geoms >= posts.start) & (geoms < posts.stop)
    boxes[sunk, 2] = model.geom_pos[geoms[sunk], 2]
    bottoms, tops = boxes[:, 2] - boxes[:, 5], boxes[:, 2] + boxes[:, 5]
    for depth in range(depths.max(), -1, -1):
        inner = (depths == depth) & (geoms < 0)
        bottoms[inner], tops[inner] = bottoms[children[inner]].min(1), tops[children[inner]].max(1)
    # The floor's box is 1e10 m deep, and its top would not survive the sums.
    small = tops - bottoms < 10
    boxes[small, 2], boxes[small, 5] = (tops + bottoms)[small] / 2, (tops - bottoms)[small] / 2


def track_velocities(model: mujoco.MjModel) -> np.ndarray:
    """Return 2×geoms×6: `geom_surfacevel` when the left, or the right, track runs at 1 m/s."""
    unit = np.zeros((len(SIDES), model.ngeom, 6))
    for geom in range(model.ngeom):
        side, _, part = model.geom(geom).name.partition("_")
        if side in SIDES:
            wheel = part.startswith("wheel")
            velocity = (0, 0, 0, 0, 0, 1 / WHEEL) if wheel else (-1, 0, 0, 0, 0, 0)
            unit[list(SIDES).index(side), geom] = velocity
    return unit


def _lane(rows: int, columns: int) -> str:
    """Return the posts and the walls."""
    length, half_width = rows * POST, columns * POST / 2
    posts = [
        f'<geom name="post_{row}_{column}" size="{POST / 2} {POST / 2} {TALLEST_POST / 2}" '
        f'pos="{(row + 0.5) * POST} {(column + 0.5) * POST - half_width} {TALLEST_POST / 2}"/>'
        for row in range(rows)
        for column in range(columns)
    ]
    walls = [
        f'<geom name="wall_{side}" rgba=".86 .8 .7 1" '
        f'size="{length / 2 + APRON} {WALL_THICKNESS / 2} {WALL_HEIGHT / 2}" '
        f'pos="{length / 2} {sign * (half_width + WALL_THICKNESS / 2)} {WALL_HEIGHT / 2}"/>'
        for side, sign in SIDES.items()
    ]
    return "\n".join(posts + walls)


def _running_gear(
    body: str, axles: list[tuple[float, float]], wheels: list[tuple[float, float]]
) -> str:
    """Return one body's two tracks and the belly between them."""
    parts = []
    for number, ((x0, z0), (x1, z1)) in enumerate(zip(axles, axles[1:])):
        x, z, half = (x0 + x1) / 2, (z0 + z1) / 2, math.hypot(x1 - x0, z1 - z0) / 2
        slope = math.atan2(z1 - z0, x1 - x0)
        turned = f'euler="0 {-slope} 0"'
        parts += [
            f'<geom name="{side}_belt_{body}{number}" class="track" {turned} '
            f'pos="{x} {sign * (WIDTH - TRACK_WIDTH) / 2} {z}" '
            f'size="{half} {TRACK_WIDTH / 2} {WHEEL}"/>'
            for side, sign in SIDES.items()
        ]
        # The belly is a slab that follows the belt, `CLEARANCE` inside it.
        thickness = 0.03
        inset = CLEARANCE + thickness - WHEEL
        parts.append(
            f'<geom name="belly_{body}{number}" class="hull" {turned} '
            f'pos="{x - inset * math.sin(slope)} 0 {z + inset * math.cos(slope)}" '
            f'size="{half} {WIDTH / 2 - TRACK_WIDTH} {thickness}"/>'
        )
    for number, (x, z) in enumerate(wheels):
        for side, sign in SIDES.items():
            axle = f'type="cylinder" pos="{x} {sign * (WIDTH - TRACK_WIDTH) / 2} {z}" zaxis="0 1 0"'
            parts += [
                f'<geom name="{side}_wheel_{body}{number}" class="track" {axle} '
                f'size="{WHEEL} {TRACK_WIDTH / 2}"/>',
                f'<geom class="trim" {axle} size="{0.6 * WHEEL} {TRACK_WIDTH / 2 + 0.002}"/>',
            ]
    return "\n".join(parts)
