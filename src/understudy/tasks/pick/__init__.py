"""Finding a block and picking it up, with a LoCoBot."""

from understudy.tasks.pick.skill import PickSkill

__all__ = ["PickSkill"]
