"""Finding a task's skill."""

from __future__ import annotations

from understudy.config import Settings
from understudy.tasks.skill import Skill


def skill_for(settings: Settings) -> Skill:
    """Return the skill that the task names."""
    # Imported on demand: a robot loads only its own task's code.
    if settings.task.skill == "stepfield":
        from understudy.tasks.stepfield import StepfieldSkill

        return StepfieldSkill(settings)
    if settings.task.skill == "pick":
        from understudy.tasks.pick import PickSkill

        return PickSkill(settings)
    return Skill(settings)
