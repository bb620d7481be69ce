"""The LoCoBot as MJCF, in metres."""

from __future__ import annotations

from understudy.robots.locobot import kinematics as arm
from understudy.robots.locobot.arm import ARM_JOINTS, HEAD_JOINTS

BASE_RADIUS = 0.178
FINGER_OPEN, FINGER_SHUT = 0.025, 0.002
"""Each finger's distance from the middle."""
FIELD_OF_VIEW = 42.3
"""A RealSense D435's colour camera, top to bottom, in degrees."""

SERVO_JOINTS = (*ARM_JOINTS, *HEAD_JOINTS)
FINGER_JOINTS = ("joint_6", "joint_7")


def robot_xml() -> str:
    """Return the robot's sections of a model. Its actuators run: base, servos, fingers."""
    servos = "".join(
        f'<position joint="{name}" kp="200" kv="8" forcerange="-6 6"/>' for name in SERVO_JOINTS
    )
    return f"""
  <default>
    <default class="robot">
      <geom type="box" contype="2" conaffinity="0" rgba="0.13 0.13 0.14 1" solref="0.01 1"/>
      <joint armature="0.05" range="-{arm.JOINT_LIMIT} {arm.JOINT_LIMIT}"/>
      <default class="untouched"><geom contype="0"/></default>
    </default>
  </default>
  <worldbody>{_robot()}</worldbody>
  <equality><joint joint1="joint_6" joint2="joint_7" solref="0.01 1"/></equality>
  <actuator>
    <velocity joint="base_x" kv="600" forcerange="-30 30"/>
    <velocity joint="base_y" kv="600" forcerange="-30 30"/>
    <velocity joint="base_yaw" kv="30" forcerange="-4 4"/>
    {servos}
    <position joint="joint_6" kp="500" kv="20" forcerange="-5 5"/>
    <position joint="joint_7" kp="500" kv="20" forcerange="-5 5"/>
  </actuator>"""


def _robot() -> str:
    # The base slides on the plane: wheels would cost time, and their slip is modelled in drives.py.
    free = 'limited="false" armature="0"'
    return f"""
    <body name="base_link" childclass="robot" pos="0 0 {arm.BASE_HEIGHT}" gravcomp="1">
      <joint name="base_x" type="slide" axis="1 0 0" {free}/>
      <joint name="base_y" type="slide" axis="0 1 0" {free}/>
      <joint name="base_yaw" axis="0 0 1" {free}/>
      <geom type="cylinder" pos="0 0 0.05" size="{BASE_RADIUS} 0.049" mass="8" condim="1"
            priority="1"/>
      <geom class="untouched" pos="-0.06 0 0.15" size="0.07 0.11 0.05" rgba="0.75 0.75 0.78 1"/>
      <geom class="untouched" pos="-0.04 0 0.39" size="0.015 0.03 0.19" mass="0.3"/>
      <geom class="untouched" pos="{arm.SHOULDER_X} 0 0.14" size="0.03 0.03 0.045" mass="0.2"/>
      {_arm()}
      <body pos="-0.02 0 0.585" gravcomp="1">
        <joint name="head_pan_joint" axis="0 0 1"/>
        <joint name="head_tilt_joint" axis="0 1 0"/>
        <geom class="untouched" pos="0.05 0 0" size="0.012 0.045 0.012" rgba="0.7 0.7 0.7 1"/>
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
