"""The sections of a robot file that describe a LoCoBot. Metres, radians and seconds."""

from __future__ import annotations

import math
from abc import abstractmethod
from typing import ClassVar, Literal, Sequence, Tuple

from pydantic import Field, model_validator
from typing_extensions import Annotated

from understudy.config.options import RobotSection
from understudy.config.robot import Robot
from understudy.config.topics import Topic
from understudy.errors import UnderstudyError
from understudy.robots.locobot.kinematics import Linkage, Pose

Length = Annotated[float, Field(gt=0, le=1)]
Offset = Annotated[float, Field(ge=-1, le=1)]
Angles = Tuple[float, float, float, float, float]


class Manipulator(RobotSection):
    """An arm with a gripper, and a head that pans and tilts, whatever drives them."""

    base_height: float = Field(default=0.0102, ge=0, le=1)
    """Of the base frame above the floor."""
    shoulder: tuple[Offset, Length]
    """The x and z of its axis in the base frame."""
    upper_arm: tuple[Offset, Length]
    forearm: Length
    hand: Length = 0.174
    head: tuple[Offset, Length]
    """The x and z of the tilt axis."""
    stowed: Angles
    """Folded across the front of the base, below the camera's view."""
    shown: Angles | None = None
    """Where a gripper that cannot feel a slip holds its load up to the camera."""

    head_joints: ClassVar[tuple[str, str]]
    head_speed: ClassVar[float]
    opening: ClassVar[float]
    """The widest gap between the fingers."""

    @property
    @abstractmethod
    def arm_joints(self) -> tuple[str, ...]:
        """The names of the arm's joints, in the order in which its driver takes a goal."""

    @property
    @abstractmethod
    def limits(self) -> Sequence[tuple[float, float]]:
        """The least and the greatest of each angle of a pose."""

    @abstractmethod
    def angles(self, pose: Pose) -> tuple[float, ...]:
        """Return the angle of each of `arm_joints` in a pose."""

    @abstractmethod
    def pose(self, angles: Sequence[float]) -> Pose:
        """Return the pose in which `arm_joints` have these angles."""

    @abstractmethod
    def seconds_for(self, angle: float) -> float:
        """Return how long a move takes, given the furthest that any joint must turn."""

    @property
    def linkage(self) -> Linkage:
        """The arm's kinematics."""
        x, z = self.shoulder
        shoulder = x, z + self.base_height
        return Linkage(shoulder, self.upper_arm, self.forearm, self.hand, self.limits)

    @model_validator(mode="after")
    def _within_limits(self) -> Manipulator:
        # Neither driver checks a goal.
        for key, pose in (("stowed", self.stowed), ("shown", self.shown)):
            if pose and not self.linkage.allows(pose):
                spans = ", ".join(f"{low:.2f} to {high:.2f}" for low, high in self.limits)
                raise ValueError(f"{key} is beyond the joints' limits, in radians: {spans}")
        return self


class Arm(Manipulator):
    """The original LoCoBot's, on the topics of PyRobot's `locobot_controller`."""

    name = "arm"
    head_joints = ("head_pan_joint", "head_tilt_joint")
    head_speed = 0.24
    joint_speed: ClassVar[float] = 0.96
    opening = 0.05

    shoulder: tuple[Offset, Length] = (0.0973, 0.2041)
    upper_arm: tuple[Offset, Length] = (0.05, 0.2)
    forearm: Length = 0.2002
    head: tuple[Offset, Length] = (-0.02, 0.585)
    stowed: Angles = (-1.44, -0.77, 1.2, 1.05, 0.0)
    shown: Angles = (0.0, 0.2, 0.7, -1.5, 0.0)
    joints: Topic = "/joint_states"
    goal: Topic = "/goal_dynamixel_position"
    halt: Topic = "/stop_execution"
    open: Topic = "/gripper/open"
    close: Topic = "/gripper/close"
    gripper: Topic = "/gripper/state"
    pan: Topic = "/pan/command"
    tilt: Topic = "/tilt/command"

    @property
    def arm_joints(self) -> tuple[str, ...]:
        return ("joint_1", "joint_2", "joint_3", "joint_4", "joint_5")

    @property
    def limits(self) -> Sequence[tuple[float, float]]:
        return [(-1.57, 1.57)] * 5

    def angles(self, pose: Pose) -> tuple[float, ...]:
        return tuple(pose)

    def pose(self, angles: Sequence[float]) -> Pose:
        return tuple(angles)

    def seconds_for(self, angle: float) -> float:
        return angle / self.joint_speed


class Interbotix(Manipulator):
    """An Interbotix LoCoBot's, on the topics of `xs_sdk`. Its dimensions have no defaults."""

    name = "interbotix"
    head_joints = ("pan", "tilt")
    head_speed = 3.14
    opening = 0.056

    model: Literal["wx200", "wx250s"]
    namespace: Topic = "/locobot"
    """The launch file's `robot_name`."""
    move_time: float = Field(default=2.0, ge=1, le=10)
    """How long each move of the arm takes, however far it is."""
    grip: int = Field(default=250, ge=150, le=350)
    """The gripper's PWM, within the range that its makers use."""

    @property
    def arm_joints(self) -> tuple[str, ...]:
        roll = ("forearm_roll",) if self.model == "wx250s" else ()
        return ("waist", "shoulder", "elbow", *roll, "wrist_angle", "wrist_rotate")

    @property
    def limits(self) -> Sequence[tuple[float, float]]:
        # Both models can do this much. The waist could turn further, into the camera's tower.
        degrees = ((-90, 90), (-108, 113), (-108, 92), (-100, 123), (-180, 180))
        return [(math.radians(low), math.radians(high)) for low, high in degrees]

    def angles(self, pose: Pose) -> tuple[float, ...]:
        roll = (0.0,) if self.model == "wx250s" else ()
        return (*pose[:3], *roll, pose[3], -pose[4])

    def pose(self, angles: Sequence[float]) -> Pose:
        return (*angles[:3], angles[-2], -angles[-1])

    def seconds_for(self, angle: float) -> float:
        return self.move_time


class Create3(RobotSection):
    """An iRobot Create 3, through the bridge from its ROS 2."""

    name = "create3"

    hazards: Topic = "/mobile_base/hazard_detection"


def arms_of(robot: Robot) -> list[Manipulator]:
    """Return those of a robot's sections that describe an arm."""
    return [each for each in (robot.model_extra or {}).values() if isinstance(each, Manipulator)]


def arm_of(robot: Robot) -> Manipulator:
    """Return the robot's arm, or raise unless it has just one."""
    arms = arms_of(robot)
    if len(arms) != 1:
        raise UnderstudyError(
            f"robot {robot.name} needs one of the sections `arm` and `interbotix`; "
            "set any other to null"
        )
    return arms[0]
