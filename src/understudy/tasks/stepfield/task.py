"""Crossing stepfields. An onlooker judges the run, so the task adds only its two drivers."""

from __future__ import annotations

from pathlib import Path

from understudy.control.task import Task
from understudy.policies.policy import Policy
from understudy.tasks.stepfield.expert import StepfieldExpert


class StepfieldTask(Task):
    """Plain driving, with a demonstrator and a shipped clone."""

    name = "stepfield"
    pretrained = Path(__file__).with_name("pretrained.onnx")

    def expert(self) -> Policy:
        return StepfieldExpert(self.settings)
