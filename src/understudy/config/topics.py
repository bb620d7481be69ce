"""ROS's conventions for a robot's topics, which hold for live ones and for those in a bag."""

from __future__ import annotations

import posixpath

from pydantic import AfterValidator
from typing_extensions import Annotated

IMAGES = ("sensor_msgs/Image", "sensor_msgs/CompressedImage")
TRANSPORTS = ("compressed", "compressedDepth")


def rooted(topic: str) -> str:
    """Return a topic's full name, as `rostopic list` shows it."""
    return "/" + topic.lstrip("/")


def image_of(topic: str) -> str:
    """Return a topic without its image_transport suffix."""
    image, transport = posixpath.split(topic)
    return image if transport in TRANSPORTS else topic


def info_beside(topic: str) -> str:
    """Return where image_transport puts an image's CameraInfo."""
    return posixpath.join(posixpath.dirname(image_of(topic)), "camera_info")


def _full_name(topic: str) -> str:
    if topic.split() != [topic] or topic.startswith("~") or not topic.strip("/"):
        raise ValueError("Input should be a topic, such as /cmd_vel")
    # Left relative, it would resolve in our nodes' namespace, where no driver is.
    return rooted(topic)


Topic = Annotated[str, AfterValidator(_full_name)]
