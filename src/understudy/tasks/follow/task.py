"""Following a track. An onlooker judges the lap, so the task adds only its demonstrator."""

from __future__ import annotations

from understudy.control.task import RecoveryNoise, Task
from understudy.policies.policy import Policy
from understudy.tasks.follow.expert import FollowExpert


class FollowTask(Task):
    """Plain driving, with a scripted expert that is pushed off the tape as it is recorded."""

    name = "follow"
    recovery_noise = RecoveryNoise(deviations=(0.0, 0.2))

    def expert(self) -> Policy:
        return FollowExpert(self.settings)
