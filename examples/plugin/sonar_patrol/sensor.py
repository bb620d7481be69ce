"""A new sensor type. That is all it takes to record, import and learn from its stream."""

import numpy as np

import understudy


class Sonar(understudy.Sensor):
    """Decodes to the metres of free space ahead."""

    name = "sonar"
    message_types = ("sensor_msgs/Range",)

    def decode(self, reading: understudy.Reading) -> np.ndarray:
        message = reading.message
        if np.isnan(message.range):
            raise understudy.UnderstudyError("the sonar gives no valid range")
        # By REP 117, -inf is too near to measure and +inf is too far.
        return np.clip([message.range], message.min_range, message.max_range)
