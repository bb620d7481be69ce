"""A policy written by hand. It is also the task's scripted expert."""

import understudy


class Cautious(understudy.Policy):
    """Drives on until the wall is near, and then turns round."""

    name = "cautious"

    def act(self, observation: understudy.Observation) -> str:
        near = observation["sonar"][0] < self.settings.task.patrol.turn_at
        return "turn_around" if near else "forward"
