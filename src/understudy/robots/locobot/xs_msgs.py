"""The types of interbotix_xs_msgs, made from their fields, so that it need not be installed."""

from __future__ import annotations

from functools import lru_cache
from hashlib import md5
from typing import Any

from genpy.dynamic import generate_dynamic

PACKAGE = "interbotix_xs_msgs"
MESSAGES = {
    "JointGroupCommand": "string name; float32[] cmd",
    "JointSingleCommand": "string name; float32 cmd",
}
TARGET = "string cmd_type; string name"
SERVICES = {
    "RegisterValues": (f"{TARGET}; string reg; int32 value", "int32[] values"),
    "RobotInfo": (
        TARGET,
        "string mode; string profile_type; string[] joint_names; int16[] joint_ids; "
        "float32[] joint_lower_limits; float32[] joint_upper_limits; "
        "float32[] joint_velocity_limits; float32[] joint_sleep_positions; "
        "int16[] joint_state_indices; int16 num_joints; string[] name",
    ),
    "OperatingModes": (
        f"{TARGET}; string mode; string profile_type; "
        "int32 profile_velocity; int32 profile_acceleration",
        "",
    ),
    "MotorGains": (
        f"{TARGET}; int32 kp_pos; int32 ki_pos; int32 kd_pos; int32 k1; int32 k2; "
        "int32 kp_vel; int32 ki_vel",
        "",
    ),
    "TorqueEnable": (f"{TARGET}; bool enable", ""),
    "Reboot": (f"{TARGET}; bool enable; bool smart_reboot", ""),
}
"""The fields of each one's request and response."""


@lru_cache(maxsize=None)
def message_class(name: str) -> Any:
    """Return the rospy class of one of `MESSAGES`."""
    return _generate(name, MESSAGES[name])


@lru_cache(maxsize=None)
def service_class(name: str) -> Any:
    """Return the rospy class of one of `SERVICES`."""
    request, response = SERVICES[name]
    members = {
        "_type": f"{PACKAGE}/{name}",
        "_md5sum": md5((request + response).replace("; ", "\n").encode()).hexdigest(),
        "_request_class": _generate(f"{name}Request", request),
        "_response_class": _generate(f"{name}Response", response),
    }
    return type(name, (), members)


def _generate(name: str, fields: str) -> Any:
    return generate_dynamic(f"{PACKAGE}/{name}", fields.replace("; ", "\n"))[f"{PACKAGE}/{name}"]
