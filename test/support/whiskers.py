"""A plug-in's sensor, whose message type only its bags define."""

from understudy.sensors import Sensor


class Whiskers(Sensor):
    name = "whiskers"
    message_types = ("whisker_msgs/Whiskers",)

    def decode(self, reading):
        return reading.message.bends
