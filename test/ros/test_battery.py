"""What is believed of a battery's messages."""

import math

import pytest
import rospy
from sensor_msgs.msg import BatteryState

from support.graph import until
from understudy.config.robot import Robot
from understudy.robots.mobile.reports import BaseReports


@pytest.mark.parametrize("volts", [math.nan, 0], ids=["nan", "zero"])
def test_a_voltage_that_was_not_measured_is_neither_good_nor_low(volts):
    topic = f"/battery_that_reads_{volts}"
    base = {"twist": "/cmd_vel", "battery": topic, "low_voltage": 10.5}
    robot = Robot(name="rover", streams={"imu": {"kind": "imu", "topic": "/imu"}}, base=base)
    battery = rospy.Publisher(topic, BatteryState, queue_size=1, latch=True)
    reports = BaseReports(robot)
    battery.publish(voltage=12)
    until(lambda: reports.voltage == 12, "a good voltage")
    battery.publish(voltage=volts)
    until(lambda: reports.voltage != 12, "the unmeasured voltage")
    assert reports.problem() == f"no voltage on {topic}"
    battery.unregister()
