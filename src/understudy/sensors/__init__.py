"""Sensor types: what a stream's messages may be, and how to read them."""

from understudy.sensors.sensor import Sensor, sensor_of

__all__ = ["Sensor", "sensor_of"]
