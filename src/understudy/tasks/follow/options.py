"""The `track` section of a task. Metres."""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterable

from pydantic import Field

from understudy.config.options import StreamNeed, TaskSection

if TYPE_CHECKING:
    from understudy.config import Settings
    from understudy.sim.world import World


class Track(TaskSection):
    """The tape, and how the scripted expert looks at it."""

    name = "track"

    stream: str = "colour"
    tape_width: float = Field(default=0.048, ge=0.01, le=0.2)
    look_ahead: float = Field(default=0.25, ge=0.05, le=3)
    """How far from the base frame lies the point of the tape that the expert steers for."""

    def check(self, settings: Settings) -> None:
        if not settings.task.action_space:
            raise ValueError("a track is followed by continuous driving; give an `action_space`")

    def needs(self, settings: Settings) -> Iterable[StreamNeed]:
        return (StreamNeed(self.stream, "colour"),)

    def world(self, settings: Settings, perturbed: bool) -> World:
        # Imported on demand: loading MuJoCo's renderer is slow, and breaks torch's optimisers.
        from understudy.tasks.follow.sim.world import TrackWorld

        return TrackWorld(settings, perturbed)
