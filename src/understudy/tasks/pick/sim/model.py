"""The arena and the robot as MJCF. Metres; the origin is the middle of the floor."""

from __future__ import annotations

import math

from understudy.robots.locobot import kinematics as arm
from understudy.robots.locobot.arm import ARM_JOINTS, HEAD_JOINTS

HALF_ARENA = 1.0
WALL_HEIGHT, WALL_THICKNESS = 0.2, 0.04
BASE_RADIUS = 0.178
BLOCK_SIZE = 0.03
FINGER_OPEN, FINGER_SHUT = 0.025, 0.002
"""Each finger's distance from the middle."""
WIDTH, HEIGHT = 320, 240
FIELD_OF_VIEW = 42.3
"""A RealSense D435's colour camera, top to bottom, in degrees."""
TIMESTEP = 0.005

SERVO_JOINTS = (*ARM_JOINTS, *HEAD_JOINTS)
FINGER_JOINTS = ("joint_6", "joint_7")


def arena_xml() -> str:
    """Return the model. Its joints and actuators both run: base, servos, fingers."""
    servos = "".join(
        f'<position joint="{name}" kp="200" kv="8" forcerange="-6 6"/>' for name in SERVO_JOINTS
    )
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
    <joint armature="0.05" range="-{arm.JOINT_LIMIT} {arm.JOINT_LIMIT}"/>
    <default class="arena"><geom contype="0" conaffinity="3"/></default>
    <default class="shown"><geom contype="0" conaffinity="0"/></default>
  </default>
  <asset>
    <material name="room" specular="0" rgba="0.45 0.45 0.45 1"/>
    <material name="floor" specular="0"/>
    <material name="wall" specular="0"/>
    <material name="block" specular="0"/>
  </asset>
  <worldbody>
    <light name="sun" type="directional" castshadow="false" specular="0 0 0"/>
    <camera name="overhead" pos="0 0 4" fovy="{FIELD_OF_VIEW}"/>
    <camera name="onlooker" pos="0 -2.3 2.1" xyaxes="1 0 0 0 0.7 0.72" fovy="42"/>
    {_arena()}
    {_robot()}
    <body name="block">
      <freejoint name="block"/>
      <geom material="block" rgba="0.5 0.5 0.5 1" size="{f"{BLOCK_SIZE / 2} " * 3}" mass="0.02"
            contype="1" conaffinity="2" condim="4" friction="0.8 0.005"/>
    </body>
  </worldbody>
  <equality><joint joint1="joint_6" joint2="joint_7" solref="0.01 1"/></equality>
  <actuator>
    <velocity joint="base_x" kv="600" forcerange="-30 30"/>
    <velocity joint="base_y" kv="600" forcerange="-30 30"/>
    <velocity joint="base_yaw" kv="30" forcerange="-4 4"/>
    {servos}
    <position joint="joint_6" kp="500" kv="20" forcerange="-5 5"/>
    <position joint="joint_7" kp="500" kv="20" forcerange="-5 5"/>
  </actuator>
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


def _robot() -> str:
    # The base slides on the plane: wheels would cost time, and their slip is modelled in drives.py.
    free = 'limited="false" armature="0"'
    return f"""
    <body name="base_link" pos="0 0 {arm.BASE_HEIGHT}" gravcomp="1">
      <joint name="base_x" type="slide" axis="1 0 0" {free}/>
      <joint name="base_y" type="slide" axis="0 1 0" {free}/>
      <joint name="base_yaw" axis="0 0 1" {free}/>
      <geom type="cylinder" pos="0 0 0.05" size="{BASE_RADIUS} 0.049" mass="8" condim="1"
            priority="1"/>
      <geom class="shown" pos="-0.06 0 0.15" size="0.07 0.11 0.05" rgba="0.75 0.75 0.78 1"/>
      <geom class="shown" pos="-0.04 0 0.39" size="0.015 0.03 0.19" mass="0.3"/>
      <geom class="shown" pos="{arm.SHOULDER_X} 0 0.14" size="0.03 0.03 0.045" mass="0.2"/>
      {_arm()}
      <body pos="-0.02 0 0.585" gravcomp="1">
        <joint name="head_pan_joint" axis="0 0 1"/>
        <joint name="head_tilt_joint" axis="0 1 0"/>
        <geom class="shown" pos="0.05 0 0" size="0.012 0.045 0.012" rgba="0.7 0.7 0.7 1"/>
        <camera name="head" pos="0.067 0 -0.004" xyaxes="0 -1 0 0 0 1" fovy="{FIELD_OF_VIEW}"/>
      </body>
    </body>"""


def _arm() -> str:
    def finger(name: str, side: int) -> str:
        return f"""
        <body pos="{arm.FINGERS - 0.03} 0 0" gravcomp="1">
          <joint name="{name}" type="slide" axis="0 {side} 0" range="0 0.03" armature="0.3"/>
          <geom pos="0 {side * 0.003} 0" size="0.03 0.003 0.01" mass="0.02"/>
        </body>"""

    return f"""
      <body pos="{arm.SHOULDER_X} 0 {arm.SHOULDER_Z}" gravcomp="1">
        <joint name="joint_1" axis="0 0 1"/>
        <joint name="joint_2" axis="0 1 0"/>
        <geom fromto="0 0 0 0 0 {arm.ELBOW_UP}" size="0.016" mass="0.3"/>
        <geom fromto="0 0 {arm.ELBOW_UP} {arm.ELBOW_FORWARD} 0 {arm.ELBOW_UP}" size="0.016"/>
        <body pos="{arm.ELBOW_FORWARD} 0 {arm.ELBOW_UP}" gravcomp="1">
          <joint name="joint_3" axis="0 1 0"/>
          <geom fromto="0 0 0 {arm.FOREARM} 0 0" size="0.015" mass="0.25"/>
          <body pos="{arm.FOREARM} 0 0" gravcomp="1">
            <joint name="joint_4" axis="0 1 0"/>
            <geom fromto="0 0 0 {arm.WRIST_TO_GRIPPER} 0 0" size="0.016" mass="0.1"/>
            <body name="gripper_link" pos="{arm.WRIST_TO_GRIPPER} 0 0" gravcomp="1">
              <joint name="joint_5" axis="-1 0 0"/>
              <geom pos="0.025 0 0" size="0.025 0.04 0.016" mass="0.1"/>
              {finger("joint_6", 1)}
              {finger("joint_7", -1)}
            </body>
          </body>
        </body>
      </body>"""
