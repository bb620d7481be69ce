"""A LoCoBot as MJCF, in metres."""

from __future__ import annotations

from understudy.robots.locobot.options import Interbotix, Manipulator

BASE_RADIUS = 0.178
FIELD_OF_VIEW = 42.3
"""A RealSense D435's colour camera, top to bottom, in degrees."""
FINGERS = 0.111
"""From `gripper_link` to the fingertips."""
STIFFNESS = 30.0
"""A servo's newton metres for each radian of error. With it, the arm sags some 0.03 rad."""
DAMPING = 0.07
"""As a share of the stiffness, in seconds."""


def robot_xml(arm: Manipulator) -> str:
    """Return the robot's sections of a model. Its actuators run: base, arm, head, fingers."""
    # The shoulder has two servos, as does the elbow of the arm with six joints.
    doubled = arm.arm_joints[1 : 3 if len(arm.arm_joints) == 6 else 2]
    servos = ""
    for name in (*arm.arm_joints, *arm.head_joints):
        kp = STIFFNESS * (2 if name in doubled else 1)
        servos += f'<position joint="{name}" kp="{kp}" kv="{kp * DAMPING}" forcerange="-6 6"/>'
    return f"""
  <default>
    <default class="robot">
      <geom type="box" contype="2" conaffinity="0" rgba="0.13 0.13 0.14 1" solref="0.01 1"/>
      <joint armature="0.05" limited="false"/>
      <default class="untouched"><geom contype="0"/></default>
    </default>
  </default>
  <worldbody>{_base(arm)}</worldbody>
  <equality><joint joint1="left" joint2="right" solref="0.01 1"/></equality>
  <actuator>
    <velocity joint="base_x" kv="600" forcerange="-30 30"/>
    <velocity joint="base_y" kv="600" forcerange="-30 30"/>
    <velocity joint="base_yaw" kv="30" forcerange="-4 4"/>
    {servos}
    <position joint="left" kp="500" kv="20" forcerange="-5 5"/>
    <position joint="right" kp="500" kv="20" forcerange="-5 5"/>
  </actuator>"""


def _base(arm: Manipulator) -> str:
    # The base slides on the plane: wheels would cost time, and their slip is modelled in drives.py.
    (head_x, head_z), (shoulder_x, shoulder_z) = arm.head, arm.shoulder
    pan, tilt = arm.head_joints
    lens = "0.053 0.0325 0" if isinstance(arm, Interbotix) else "0.067 0 -0.004"
    middle = 0.0602 - arm.base_height
    return f"""
    <body name="base_link" childclass="robot" pos="0 0 {arm.base_height}">
      <joint name="base_x" type="slide" axis="1 0 0" armature="0"/>
      <joint name="base_y" type="slide" axis="0 1 0" armature="0"/>
      <joint name="base_yaw" axis="0 0 1" armature="0"/>
      <geom type="cylinder" pos="0 0 {middle}" size="{BASE_RADIUS} 0.049" mass="8" condim="1"
            priority="1"/>
      <geom class="untouched" pos="-0.06 0 0.15" size="0.07 0.11 0.05" rgba="0.75 0.75 0.78 1"/>
      <geom class="untouched" pos="{head_x - 0.02} 0 {head_z / 2 + 0.0975}" mass="0.3"
            size="0.015 0.03 {head_z / 2 - 0.1025}"/>
      <geom class="untouched" pos="{shoulder_x} 0 {shoulder_z - 0.064}" size="0.03 0.03 0.045"
            mass="0.2"/>
      {_arm(arm)}
      <body pos="{head_x} 0 {head_z}" gravcomp="1">
        <joint name="{pan}" axis="0 0 1"/>
        <joint name="{tilt}" axis="0 1 0"/>
        <geom class="untouched" pos="0.038 0 0" size="0.012 0.045 0.012" rgba="0.7 0.7 0.7 1"/>
        <camera name="head" pos="{lens}" xyaxes="0 -1 0 0 0 1" fovy="{FIELD_OF_VIEW}"/>
      </body>
    </body>"""


def _arm(arm: Manipulator) -> str:
    def finger(name: str, side: int) -> str:
        return f"""
        <body pos="{FINGERS - 0.03} 0 0">
          <joint name="{name}" type="slide" axis="0 {side} 0" limited="true" range="0 0.03"
                 armature="0.3"/>
          <geom pos="0 {side * 0.003} 0" size="0.03 0.003 0.01" mass="0.02"/>
        </body>"""

    waist, shoulder, elbow, *roll, wrist, twist = arm.arm_joints
    rolling = "".join(f'<joint name="{name}" axis="1 0 0"/>' for name in roll)
    twist_axis = -arm.angles((0, 0, 0, 0, 1))[-1]
    (forward, up), palm = arm.upper_arm, arm.hand - FINGERS
    return f"""
      <body pos="{arm.shoulder[0]} 0 {arm.shoulder[1]}">
        <joint name="{waist}" axis="0 0 1"/>
        <joint name="{shoulder}" axis="0 1 0"/>
        <geom fromto="0 0 0 0 0 {up}" size="0.016" mass="0.3"/>
        <geom fromto="0 0 {up} {forward} 0 {up}" size="0.016"/>
        <body pos="{forward} 0 {up}">
          <joint name="{elbow}" axis="0 1 0"/>
          {rolling}
          <geom fromto="0 0 0 {arm.forearm} 0 0" size="0.015" mass="0.25"/>
          <body pos="{arm.forearm} 0 0">
            <joint name="{wrist}" axis="0 1 0"/>
            <geom fromto="0 0 0 {palm} 0 0" size="0.016" mass="0.1"/>
            <body name="gripper_link" pos="{palm} 0 0">
              <joint name="{twist}" axis="{twist_axis} 0 0"/>
              <geom pos="0.025 0 0" size="0.025 0.04 0.016" mass="0.1"/>
              {finger("left", 1)}
              {finger("right", -1)}
            </body>
          </body>
        </body>
      </body>"""
