"""A data set is a folder of episodes: finding them, choosing among them, setting them aside."""

from __future__ import annotations

import logging
import os
from pathlib import Path
from typing import Iterable, Sequence

from understudy.actions import action_space
from understudy.config import Settings
from understudy.datasets.corrections import corrections_of, has_corrections
from understudy.datasets.disk import (
    BAG,
    DISCARDED,
    bags_under,
    explained,
    files_under,
    is_finished,
    is_live,
    is_unfinished,
    move,
    unused,
)
from understudy.datasets.names import locate
from understudy.datasets.reader import Episode, open_episode
from understudy.datasets.repeats import repeats
from understudy.datasets.review import Review, Reviews, is_review, move_review
from understudy.datasets.tags import ANY_TAGS, TagFilter
from understudy.episode import DIFFICULT, UNVARIED
from understudy.errors import UnderstudyError

log = logging.getLogger(__name__)


def find_episodes(paths: Iterable[Path | str], tags: TagFilter = ANY_TAGS) -> list[Episode]:
    """Open the episodes in these files and folders, at any depth, each once however often copied.

    An episode may also be given by its name, or by a unique part of that.
    A bag that cannot be read is an error. One that is still being recorded is left with a warning.
    """
    bags: list[Path] = []
    review_files: list[Path] = []
    for path in map(Path, paths):
        if path.is_dir():
            bags += _finished_bags(path)
            review_files += filter(is_review, files_under(path))
        else:
            bags.append(locate(path))
    reviews = Reviews(review_files)
    found: dict[str, Episode] = {}
    for episode in map(open_episode, bags):
        episode = _with_review_from(reviews, episode)
        digest = episode.recorded_digest
        found[digest] = _one_copy(found.get(digest, episode), episode)
    return tags.select(list(found.values()))


def training_episodes(
    paths: Iterable[Path | str], tags: TagFilter = ANY_TAGS
) -> tuple[list[Episode], list[tuple[Episode, str]]]:
    """Return the episodes to train on, and each of the others with why it is left out."""
    paths = list(paths)
    episodes = find_episodes(paths, tags)
    judged = list(zip(episodes, reasons_left_out(episodes)))
    kept = [as_trained(episode) for episode, reason in judged if not reason]
    left_out = [(episode, reason) for episode, reason in judged if reason]
    if not kept:
        reasons = "; ".join(sorted({reason for _, reason in left_out})[:3])
        raise UnderstudyError(f"{', '.join(map(str, paths))}: no episode to train on ({reasons})")
    refuse_mixed(kept)
    return kept, left_out


def as_trained(episode: Episode) -> Episode:
    """Where the task trains on successes, a failed episode has no labels but its corrections."""
    return corrections_of(episode) if _failed(episode) else episode


def reasons_left_out(episodes: Sequence[Episode]) -> list[str]:
    """Return why training on all of these leaves each out, or empty for one that it uses."""
    repeated = repeats(episode for episode in episodes if not why_left_out(episode))
    return [repeated.get(episode.path) or why_left_out(episode) for episode in episodes]


def why_left_out(episode: Episode) -> str:
    """Return why training leaves an episode out whatever the others are, or empty."""
    task, outcome = episode.header.settings.task, episode.result.outcome
    if episode.excluded:
        return f"excluded: {episode.review.note}" if episode.review.note else "excluded"
    if _failed(episode) and not has_corrections(episode):
        hint = "; mark one with `inspect --relabel success`" if outcome == "unknown" else ""
        return f"its outcome is {outcome}, and {task.name} trains on successes{hint}"
    return "" if episode.length else "it has no steps"


def refuse_mixed(episodes: Sequence[Episode]) -> None:
    """Raise unless a label means the same in all these episodes."""
    for episode in episodes[1:]:
        own, first = episode.header.settings, episodes[0].header.settings
        if own is not first and (difference := action_space(own).difference(action_space(first))):
            what, here, there = difference
            raise UnderstudyError(
                f"{episode.path} cannot be mixed with {episodes[0].path}: "
                f"one has {what} {here}, and the other {there}"
            )


def recorded_seeds(
    folder: Path, settings: Settings, difficult: bool = False, policy: str = "", vary: bool = True
) -> set[int]:
    """Return the seeds that were run to an outcome with these settings, start and variation.

    They are the expert's, or those of the `policy` with this name or model hash.
    """
    with explained(folder):
        bags = bags_under(folder) if folder.exists() else []
    episodes = map(open_episode, filter(is_finished, bags))
    ended = (each.header for each in episodes if each.recorded_result.outcome != "interrupted")
    return {
        header.seed
        for header in ended
        if header.seed is not None
        and (policy in (header.model_hash, header.policy) if policy else header.scripted)
        and header.settings.comparable() == settings.comparable()
        and (DIFFICULT in header.tags) == difficult
        and (UNVARIED not in header.tags) == vary
    }


def discard(path: Path) -> Path:
    """Move an episode into `discarded/` beside it, and return its new path."""
    if path.absolute().parent.name == DISCARDED:
        raise UnderstudyError(f"{path} is already discarded")
    return _move_with_review(path, unused(discarded_path(path)))


def restore(path: Path) -> Path:
    """Undo `discard`, given the episode's path from before or after, and return where it is now."""
    path = discarded_path(path)
    return _move_with_review(path, path.parent.parent / path.name)


def discarded_path(path: Path) -> Path:
    """Return where `discard` puts `path`, or `path` itself if it lies there."""
    if path.parent.name == DISCARDED:
        return path
    if path.absolute().parent.name == DISCARDED:
        return path.absolute()
    return path.parent / DISCARDED / path.name


def find_discarded(path: Path) -> Path:
    """Return the discarded episode that has, or had, this path or name."""
    aside = discarded_path(path)
    return aside if aside.exists() else locate(path, discarded=True)


def discarded_episodes(folder: Path) -> list[Path]:
    """Return the episodes that `restore` can bring back into a folder."""
    return sorted(filter(is_finished, (folder / DISCARDED).glob("*")))


def _failed(episode: Episode) -> bool:
    """Whether an episode's own driver set no example, by its task's rule."""
    strict = episode.header.settings.task.train_on == "successes"
    return strict and episode.result.outcome != "success"


def _move_with_review(bag: Path, target: Path) -> Path:
    with explained(bag):
        if not (bag.is_file() and is_finished(bag)):
            raise UnderstudyError(f"{bag}: no such finished episode")
        target.parent.mkdir(exist_ok=True)
        if bag.is_symlink() and not Path(os.readlink(bag)).is_absolute():
            # Renamed, a relative link would lead nowhere.
            target.symlink_to(os.path.relpath(bag.resolve(), target.parent.resolve()))
            bag.unlink()
        else:
            move(bag, target)
        move_review(bag, target)
    return target


def _finished_bags(folder: Path) -> list[Path]:
    bags = []
    with explained(folder):
        for bag in bags_under(folder):
            if is_unfinished(bag) and is_live(bag):
                log.warning("%s is still being recorded, and is left out", bag)
            else:
                bags.append(bag)
    if not bags:
        aside = "; `understudy import` makes them of bags and tubs"
        if discarded_episodes(folder):
            aside = f", but for those in {DISCARDED}/"
        raise UnderstudyError(f"{folder}: the folder holds no finished episodes (*{BAG}){aside}")
    return bags


def _with_review_from(reviews: Reviews, episode: Episode) -> Episode:
    """Honour a review in another folder, as when only the bag was moved."""
    for other in reviews.find(episode.identity, episode.header.name):
        if episode.review == Review():
            episode = episode.with_review(other)
        elif other.review not in (Review(), episode.review):
            raise UnderstudyError(
                f"{episode.path} has two different reviews, one of them {other.path}; remove one"
            )
    return episode


def _one_copy(first: Episode, second: Episode) -> Episode:
    """Choose between copies, so that a review of either is honoured."""
    if second.review in (Review(), first.review):
        return first
    if first.review == Review():
        return second
    raise UnderstudyError(
        f"{first.path} and {second.path} are copies with different reviews; remove one"
    )
