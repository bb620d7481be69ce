"""What the parts of the loop tell each other. Each class here has a twin in msg/.

Sensor messages are rosbags' plain dataclasses, whether they come from a topic, a bag or the
simulator, so nothing here needs ROS.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal, Mapping, Union

import numpy as np
from rosbags.typesys.stores import ros1_noetic as noetic

from understudy.errors import UnderstudyError

Header = noetic.std_msgs__msg__Header
Time = noetic.builtin_interfaces__msg__Time
CameraInfo = noetic.sensor_msgs__msg__CameraInfo
CompressedImage = noetic.sensor_msgs__msg__CompressedImage
Image = noetic.sensor_msgs__msg__Image
Imu = noetic.sensor_msgs__msg__Imu
LaserScan = noetic.sensor_msgs__msg__LaserScan
Odometry = noetic.nav_msgs__msg__Odometry
PointCloud2 = noetic.sensor_msgs__msg__PointCloud2
PoseStamped = noetic.geometry_msgs__msg__PoseStamped
SensorMessage = Union[Image, CompressedImage, PointCloud2, LaserScan, Imu, Odometry, PoseStamped]

Driver = Literal["teleop", "expert", "policy", "reset"]
Outcome = Literal["success", "failure", "step_limit", "interrupted", "unknown"]
"""`unknown` is an imported run that nobody has judged."""
Phase = Literal[
    "idle", "reset", "open", "observe", "judge", "decide", "act", "drive", "commit", "close",
    "discard", "restore", "reposition", "resume", "await_arming", "end",
]  # fmt: skip


def header(seconds: float, frame: str) -> Header:
    """Return a header stamped with a ROS time."""
    sec, nanosec = divmod(round(seconds * 1e9), 10**9)
    return Header(seq=0, stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame)


def stamp_of(message: SensorMessage) -> float:
    """Return a message's header stamp in seconds."""
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


@dataclass(frozen=True)
class StepId:
    """Names one observation, and all that follows from it."""

    episode: str = ""
    step: int = 0


@dataclass(frozen=True, eq=False)
class Reading:
    """One sensor's message, with what is needed to place it in space."""

    message: Any
    """A rosbags dataclass, of any type that the stream's sensor allows."""
    pose: np.ndarray = field(default_factory=lambda: np.eye(4))
    """4×4 transform from the message's frame (optical, for a camera) to the base frame.

    It is the identity if the pose is unknown, as for a camera that only feeds a network.
    """
    info: CameraInfo | None = None


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One reading of every stream. Between named steps, they are taken once the robot settles."""

    id: StepId
    stamp: float
    """ROS time in seconds."""
    readings: Mapping[str, Reading]
    previous_action: str = ""
    """Empty when nothing links this step to the last: at the start, or after a stop."""

    def __getitem__(self, stream: str) -> Reading:
        if stream not in self.readings:
            present = ", ".join(self.readings) or "none"
            raise UnderstudyError(f"step {self.id.step} has no {stream!r} stream, only: {present}")
        return self.readings[stream]


@dataclass(frozen=True)
class Features:
    """Named model inputs derived from a snapshot, or the reason that there are none."""

    id: StepId
    names: tuple[str, ...] = ()
    values: tuple[float, ...] = ()
    coverage: tuple[float, ...] = ()
    """Share of each terrain cell that was seen, near left to far right."""
    error: str = ""


@dataclass(frozen=True)
class Choice:
    """An action and the case for it. With no action, `reason` says why none was chosen."""

    action: str
    """A named action, or for a set-point the name of its action space, such as "twist"."""
    scores: tuple[float, ...] = ()
    """A model's outputs: one for each named action, or each axis, in the task's order."""
    reason: str = ""
    values: tuple[float, ...] = ()
    """The action's numbers, if it has any: a set-point's value on each axis."""
    needs_help: bool = False
    """Whether the driver chose nothing because it wants the operator to decide."""


@dataclass(frozen=True)
class Proposal:
    """One driver's choice for one step."""

    id: StepId
    source: Driver
    choice: Choice


@dataclass(frozen=True)
class ActionResult:
    """How a step's action ended."""

    id: StepId
    action: str
    """The action that began, or empty if the executor refused it."""
    completed: bool
    note: str = ""
    """Why the motion fell short, when that is no cause to stop: "no block within reach"."""
    stop: str = ""
    """Why the executor stopped the robot, if it did."""
    holding: bool = False
    """Whether the gripper reports an object."""
    battery_low: bool = False


@dataclass(frozen=True)
class Termination:
    """Whether the episode ends, or needs an intervention, at this step. Empty means carry on."""

    outcome: Outcome | Literal[""] = ""
    intervention: str = ""
    """Why the robot must be repositioned: "stuck", "tipping"."""


@dataclass(frozen=True)
class LoopState:
    """What episode_manager is asking for."""

    turn: int = 0
    """Differs for every request; the answer carries it back."""
    phase: Phase = "idle"
    id: StepId = StepId()
    driver: Driver = "teleop"
    required_nodes: tuple[str, ...] = ()
    """The nodes that must be alive for the robot to move."""
    choice: Choice = Choice("")
    """In `observe`, the action before this step. In `act`, the action to carry out."""
    seed: int = 0
    difficult: bool = False
    """In `reset`, the scene that the simulator is to set up."""


@dataclass(frozen=True)
class StepReport:
    """What the executor did with one snapshot of a `drive` phase."""

    turn: int
    driver: Driver
    proposals: tuple[Proposal, ...]
    result: ActionResult
    follows_on: bool = False
    """Whether the previous set-point was still in force."""


@dataclass(frozen=True)
class EpisodeStart:
    """What an episode's header holds besides the settings of the launch."""

    name: str
    driver: Driver
    seed: int = 0
    tags: tuple[str, ...] = ()
    policy: str = ""
    model_hash: str = ""


@dataclass(frozen=True)
class StepRecord:
    """A finished step, on its way to the recorder."""

    snapshot: Snapshot
    driver: Driver
    proposals: tuple[Proposal, ...] = ()
    result: ActionResult | None = None
    intervention: str = ""


@dataclass(frozen=True)
class RecorderRequest:
    """One of the phases `open`, `commit`, `close`, `discard` and `restore`, with what it needs."""

    turn: int
    """The turn that waits for the answer, or 0 if none does."""
    phase: Phase
    start: EpisodeStart | None = None
    step: StepRecord | None = None
    outcome: Outcome = "interrupted"


@dataclass(frozen=True)
class Answer:
    """A node has done what the loop asked in one turn."""

    turn: int
    termination: Termination = Termination()


@dataclass(frozen=True)
class Heartbeat:
    """A node is alive. With a problem, the robot may not move."""

    node: str
    problem: str = ""
    fatal: bool = False


class StopCause(str, Enum):
    """What kind of thing has stopped the robot."""

    NONE = ""
    DISARMED = "disarmed"
    """It has not been armed yet."""
    HELP = "help"
    """The policy has asked for the operator."""
    HAZARD = "hazard"
    """The ground has tilted or bumped it, or cannot be seen."""
    FAULT = "fault"
    """Anything else, an emergency stop included."""

    @property
    def needs_hand(self) -> bool:
        """Whether the stop is owed to where the robot is, so that moving it would be a cure."""
        return self in (StopCause.HELP, StopCause.HAZARD)


@dataclass(frozen=True)
class ExecutorStatus:
    """The executor's heartbeat."""

    stop: str
    """Why the robot is stopped, or empty if it is armed."""
    blocker: str
    """Why it cannot be armed now, or empty."""
    turn: int
    """The last turn that it has seen through."""
    result: ActionResult
    cause: StopCause = StopCause.NONE
