"""Checking an arm's dimensions against the URDF that the robot's own launch file has loaded."""

from __future__ import annotations

from xml.etree import ElementTree

import numpy as np

from understudy.robots.locobot.options import Manipulator

TOLERANCE = 0.002
"""Metres."""


def mismatches(arm: Manipulator, urdf: str, base_frame: str) -> list[str]:
    """Return a line for each dimension that the URDF contradicts. One it lacks is passed over."""
    _, shoulder, elbow, *_, wrist, _ = arm.arm_joints
    try:
        places = _joint_places(urdf, base_frame)
        described = {
            "shoulder": places[shoulder][::2],
            "upper_arm": (places[elbow] - places[shoulder])[::2],
            "forearm": (places[wrist] - places[elbow])[0],
        }
    except (ElementTree.ParseError, KeyError, ValueError):
        return []
    return [
        f"{arm.name}.{key} is {np.array(getattr(arm, key)).tolist()}, and the robot's URDF says "
        f"{value.round(4).tolist()}; pass the --robot file of your own LoCoBot"
        for key, value in described.items()
        if np.abs(value - getattr(arm, key)).max() > TOLERANCE
    ]


def _joint_places(urdf: str, base_frame: str) -> dict[str, np.ndarray]:
    """Return where each joint lies with all at zero. No LoCoBot's arm has a turned origin."""
    joints = ElementTree.fromstring(urdf).findall("joint")
    places, links = {}, [(base_frame, np.zeros(3))]
    while links:
        link, place = links.pop()
        for joint in [each for each in joints if _get(each, "parent", "link") == link]:
            joints.remove(joint)
            offset = np.array((_get(joint, "origin", "xyz") or "0 0 0").split(), float)
            places[joint.attrib["name"]] = place + offset
            links.append((_get(joint, "child", "link"), place + offset))
    return places


def _get(joint: ElementTree.Element, tag: str, attribute: str) -> str:
    element = joint.find(tag)
    return "" if element is None else element.get(attribute, "")
