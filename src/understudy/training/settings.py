"""The settings under which a whole data set is read, and which its model then carries."""

from __future__ import annotations

from collections import defaultdict
from typing import Mapping, Sequence

from understudy.config import Settings
from understudy.config.loading import revise
from understudy.config.task import TaskSettings
from understudy.datasets.reader import Episode
from understudy.errors import UnderstudyError
from understudy.policies.camera import Camera


def common_settings(episodes: Sequence[Episode]) -> tuple[Settings, str]:
    """Return the settings of most episodes, and a remark if others sense differently.

    The episodes come oldest first, and a tie goes to the older. Continuous axes are widened to
    cover every episode's, or the model could not give the commands that it was shown.
    """
    groups: dict[str, list[Episode]] = defaultdict(list)
    for episode in episodes:
        groups[_sensing(episode.header.settings)].append(episode)
    most = max(groups.values(), key=len)
    remark = ""
    if len(groups) > 1:
        remark = (
            "The episodes differ in their terrain, view, mirror or body settings. All are read "
            f"under those that {len(most)} of the {len(episodes)} have, such as {most[-1].path}."
        )
    return _covering(most[-1].header.settings, episodes), remark


def with_mounts(settings: Settings, cameras: Mapping[str, Camera]) -> Settings:
    """Return settings in which each camera that is placed by tf has the mount that was recorded."""
    streams = dict(settings.robot.streams)
    for name, camera in cameras.items():
        streams[name] = streams[name].model_copy(
            update={"mount": streams[name].mount or camera.mount}
        )
    robot = settings.robot.model_copy(update={"streams": streams})
    return settings.model_copy(update={"robot": robot})


def with_mirror(settings: Settings, mirror: bool) -> Settings:
    """Return settings that mirror, or do not. Raise if the named actions have no mirror images."""
    task = settings.task
    if task.mirrors == mirror:
        return settings
    if task.action_space:
        return revise(settings, changes={"task": {"action_space": {"mirror": mirror}}})
    return revise(settings, changes={"task": {"mirror": _mirror_pairs(task) if mirror else []}})


def _mirror_pairs(task: TaskSettings) -> list[list[str]]:
    """Pair each action with the one that moves alike and turns the other way."""
    pairs = []
    for name, action in task.actions.items():
        wanted = {**action.model_dump(exclude={"key"}), "angular": -action.angular}
        twins = [n for n, a in task.actions.items() if a.model_dump(exclude={"key"}) == wanted]
        if action.angular and len(twins) != 1:
            raise UnderstudyError(
                f"--mirror: task {task.name} has no one action that is {name} turning the other "
                "way; list the `mirror` pairs in its file"
            )
        if action.angular > 0:
            pairs.append([name, twins[0]])
    first = next(iter(task.actions))
    return pairs or [[first, first]]  # No action turns, so each is its own mirror image.


def _sensing(settings: Settings) -> str:
    task = settings.task
    sections = [section for section in task.sections if section.inputs(settings)]
    return repr((sections, task.views, task.mirror, task.mirrors, settings.robot.body))


def _covering(settings: Settings, episodes: Sequence[Episode]) -> Settings:
    own = settings.task.action_space
    if own is None:
        return settings
    spaces = [each.header.settings.task.action_space or own for each in episodes]
    axes = {
        name: axis.model_copy(
            update={
                "min": min(space.axes[name].min for space in spaces),
                "max": max(space.axes[name].max for space in spaces),
            }
        )
        for name, axis in own.axes.items()
    }
    task = settings.task.model_copy(update={"action_space": own.model_copy(update={"axes": axes})})
    return settings.model_copy(update={"task": task})
