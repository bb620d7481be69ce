"""Crossing stepfields. An onlooker judges the run, so the skill adds only the expert."""

from __future__ import annotations

from understudy.policies.policy import Policy
from understudy.tasks.skill import Skill
from understudy.tasks.stepfield.expert import StepfieldExpert


class StepfieldSkill(Skill):
    """Plain driving, with a scripted demonstrator."""

    def expert(self) -> Policy:
        return StepfieldExpert(self.settings)
