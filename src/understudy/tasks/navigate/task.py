"""Driving to a goal. Arrival ends the run, so the task adds only its two drivers."""

from __future__ import annotations

from pathlib import Path

from understudy.control.task import RecoveryNoise, Task
from understudy.policies.policy import Policy
from understudy.tasks.navigate.expert import NavigateExpert


class NavigateTask(Task):
    """Plain driving to a goal, with a demonstrator and a shipped clone."""

    name = "navigate"
    pretrained = Path(__file__).with_name("pretrained.onnx")
    recovery_noise = RecoveryNoise((0.15, 0.5))

    def expert(self) -> Policy:
        return NavigateExpert(self.settings)
