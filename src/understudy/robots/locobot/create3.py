"""A Create 3's bumper, cliff and wheel-drop sensors, which it lists on one topic."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from functools import lru_cache
from typing import Any

from genpy.dynamic import generate_dynamic

from understudy.config.robot import Robot
from understudy.robots.locobot.options import Create3
from understudy.ros.backend import Messages, Part, SimulatedPart, Wiring
from understudy.ros.topics import listen
from understudy.state import Contact, RobotState

CONTACTS: dict[int, Contact] = {1: "bumper", 2: "cliff", 4: "wheel_drop"}
"""By a detection's `type`. Odometry shows a stall (3), and the limit on reversing (0)."""
HAZARD = "irobot_create_msgs/HazardDetection"
DEFINITION = f"""std_msgs/Header header
{HAZARD}[] detections
{"=" * 80}
MSG: std_msgs/Header
uint32 seq
time stamp
string frame_id
{"=" * 80}
MSG: {HAZARD}
uint8 BACKUP_LIMIT=0
uint8 BUMP=1
uint8 CLIFF=2
uint8 STALL=3
uint8 WHEEL_DROP=4
uint8 OBJECT_PROXIMITY=5
std_msgs/Header header
uint8 type
"""


class Hazards(Part):
    """What a robot's `create3` section adds to its base."""

    name = "create3"

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._topic = robot.section(Create3).hazards
        self.wiring = Wiring(reports=(self._topic,))
        self._present: set[Contact] = set()
        self._touched: set[Contact] = set()
        self._heard = -math.inf

    def connect(self) -> None:
        listen(self._topic, None, self._on_hazards)

    def read(self, state: RobotState) -> RobotState:
        touched, self._touched = self._touched, set()  # One that came and went counts once.
        return replace(state, contacts=state.contacts | touched | self._present)

    def problem(self, driving: bool) -> str | None:
        if time.monotonic() - self._heard > self.robot.safety.sensor_timeout:
            return f"no list of hazards on {self._topic}"
        return None

    def simulated(self) -> SimulatedPart:
        return SimulatedHazards(self._topic)

    def _on_hazards(self, message: Any) -> None:
        if hasattr(message, "detections"):
            kinds = [detection.type for detection in message.detections]
            self._present = {CONTACTS[kind] for kind in kinds if kind in CONTACTS}
            self._touched |= self._present
            self._heard = time.monotonic()


class SimulatedHazards(SimulatedPart):
    """Stands in for the base and its bridge."""

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def report(self, state: RobotState) -> Messages:
        classes = _classes()
        kinds = [kind for kind, contact in CONTACTS.items() if contact in state.contacts]
        detections = [classes[HAZARD](type=kind) for kind in kinds]
        return {self._topic: classes[f"{HAZARD}Vector"](detections=detections)}


@lru_cache(maxsize=None)
def _classes() -> dict[str, Any]:
    return generate_dynamic(f"{HAZARD}Vector", DEFINITION)
