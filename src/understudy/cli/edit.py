"""`understudy edit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Callable, List, Optional

from typer import Argument, Option
from typing_extensions import Annotated

from understudy.cli import options
from understudy.cli.output import out, print_json
from understudy.errors import UnderstudyError, unknown

if TYPE_CHECKING:
    from understudy.datasets.reader import Episode
    from understudy.datasets.review import Review

Episodes = Annotated[
    List[Path],
    Argument(
        metavar="EPISODE",
        help="Its path, its name or a unique part of that. To tag, several or a folder too.",
    ),
]
Steps = Annotated[
    Optional[str],
    Option(metavar="A[:B]", help="One step, or those from A to B inclusive. A: runs to the end."),
]
Label = Annotated[
    Optional[str],
    Option(metavar="ACTION", help="The right action: a name, or a number per axis, as 0.3,-0.1."),
]
Drop = Annotated[bool, Option("--drop", help="Keep these steps out of training and scoring.")]
Mark = Annotated[bool, Option("--mark", help="Mark this step as a difficult moment.")]
Restore = Annotated[
    bool, Option("--restore", help="Undo the edits and marks of these steps, or of every step.")
]
Tag = Annotated[Optional[List[str]], Option(metavar="NAME", help="Add a tag. Repeatable.")]
Untag = Annotated[Optional[List[str]], Option(metavar="NAME", help="Remove a tag. Repeatable.")]


def edit(
    paths: Episodes,
    steps: Steps = None,
    label: Label = None,
    drop: Drop = False,
    mark: Mark = False,
    restore: Restore = False,
    tag: Tag = None,
    untag: Untag = None,
    json: options.Json = False,
) -> None:
    """Relabel, drop or restore steps, and tag episodes. The bag itself never changes."""
    from understudy.datasets.folder import find_episodes
    from understudy.datasets.review import change_review
    from understudy.datasets.tags import split_tags

    given = {"--label": label is not None, "--drop": drop, "--mark": mark, "--restore": restore}
    verb = _one_verb([name for name, used in given.items() if used], steps)
    added, removed = split_tags(tag), split_tags(untag)
    if both := set(added) & set(removed):
        raise UnderstudyError(f"{min(both)!r} is given to both --tag and --untag")
    episodes = find_episodes(paths)
    if verb and len(episodes) > 1:
        raise UnderstudyError(f"{verb} takes one episode, and these are {len(episodes)}")
    known = {each for episode in episodes for each in episode.tags}
    if strange := set(removed) - known:
        raise unknown("tag", min(strange), sorted(known))

    changes: list[Callable[[Review], Review]] = []
    if steps:
        changes.append(_change_of_steps(episodes[0], steps, label, mark, restore))
    elif restore:  # Also those of a step that a crash kept out of the bag.
        changes.append(lambda review: review.revised(edits=(), marks=()))
    if added or removed:
        changes.append(lambda review: review.tagged(added, removed))
    for change in changes:
        episodes = [
            each.with_review(change_review(each.path, change, each.review_file))
            for each in episodes
        ]
    _show(episodes, json)


def _one_verb(verbs: list[str], steps: str | None) -> str | None:
    """Return the option that says what becomes of the steps, if there is one."""
    if len(verbs) > 1:
        raise UnderstudyError(f"give only one of {' and '.join(verbs)}")
    if steps is not None and not verbs:
        raise UnderstudyError("--steps needs one of --label, --drop, --mark and --restore")
    if verbs and not steps and (steps is not None or verbs != ["--restore"]):
        whole = "; `understudy inspect --exclude` leaves out a whole episode" * ("--drop" in verbs)
        raise UnderstudyError(f"{verbs[0]} needs --steps A or --steps A:B{whole}")
    return next(iter(verbs), None)


def _change_of_steps(
    episode: Episode, steps: str, label: str | None, mark: bool, restore: bool
) -> Callable[[Review], Review]:
    from understudy.datasets.edit_syntax import parse_label, parse_steps
    from understudy.datasets.edits import Edit

    first, last = parse_steps(steps, episode)
    if restore:
        return lambda review: review.restored(first, last)
    if mark:
        if first != last:
            raise UnderstudyError(f"--mark takes one step, not {steps}")
        return lambda review: review.marked(first)
    new = None if label is None else parse_label(label, episode.header.settings)
    return lambda review: review.edited(Edit(first=first, last=last, label=new))


def _show(episodes: list[Episode], json: bool) -> None:
    from understudy.datasets.folder import why_left_out

    if json:
        found = [
            {
                "path": str(each.path),
                "name": each.header.name,
                "tags": each.tags,
                **each.review.model_dump(include={"edits", "marks"}),
                "left_out": why_left_out(each),
            }
            for each in episodes
        ]
        print_json({"episodes": found})
        return
    for episode in episodes:
        lines = [*map(str, episode.review.edits)] or ["every label is as recorded"]
        lines += [f"step {number} marked as difficult" for number in episode.review.marks]
        if episode.tags:
            lines.append(f"tags: {', '.join(episode.tags)}")
        if reason := why_left_out(episode):
            lines.append(f"left out of training ({reason})")
        out.print("\n  ".join([str(episode.path), *lines]))
