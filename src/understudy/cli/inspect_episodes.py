"""What `understudy inspect` prints of episodes."""

from __future__ import annotations

import sys
from collections import Counter
from dataclasses import asdict, replace
from datetime import timedelta
from itertools import compress
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from ruamel.yaml import YAML

from understudy.cli.output import out, print_json, print_unfolded, progress, table
from understudy.config import Settings
from understudy.datasets.edits import EditedStep
from understudy.datasets.folder import (
    discarded_episodes,
    find_episodes,
    reasons_left_out,
    refuse_mixed,
)
from understudy.datasets.reader import Episode
from understudy.datasets.summary import AxisRange, Summary, axis_ranges, balance, summarise
from understudy.episode import Step
from understudy.errors import UnderstudyError

MOST_STEPS_LISTED = 8
MOST_EVENTS_LISTED = 30


def print_episodes(paths: Sequence[Path], in_full: bool, json: bool) -> None:
    """Summarise the episodes in these files and folders."""
    episodes = find_episodes(paths)
    summaries = [
        replace(summarise(each), left_out=reason)
        for each, reason in zip(
            progress(episodes, len(episodes), "reading"), reasons_left_out(episodes)
        )
    ]
    used = [each for each in summaries if not each.left_out]
    counted = used if len(summaries) > 1 else summaries
    labels, axes = balance(counted), axis_ranges(counted)
    duration = sum(each.duration for each in summaries)
    outcomes = Counter(each.outcome for each in summaries)
    steps = sum(each.steps for each in summaries)
    discarded = [str(bag) for path in paths for bag in discarded_episodes(path)]
    variants = _distinct_settings(episodes)
    if json:
        print_json(
            {
                "episodes": len(summaries),
                "steps": steps,
                "duration": duration,
                "outcomes": outcomes,
                "actions": labels,
                "axes": {name: asdict(axis) for name, axis in axes.items()},
                "left_out": len(summaries) - len(used),
                "discarded": discarded,
                "settings": [each.model_dump(mode="json") for each in variants],
                "details": [asdict(each) for each in summaries],
            }
        )
        return

    _print_table(summaries)
    if len(summaries) > 1:
        out.print(
            f"Episodes: {len(summaries)} ({_counted(outcomes)}); steps: {steps}; "
            f"time: {_clock(duration)}; "
            f"simulated: {sum(each.simulated for each in summaries)}; "
            f"left out of training: {len(summaries) - len(used)}\n"
        )
    if axes:
        _print_axes(axes)
    else:
        print_balance(labels)
    if len(summaries) == 1:
        (_print_events if summaries[0].continuous else _print_steps)(episodes[0])
    tags = Counter(tag for each in summaries for tag in each.tags)
    common = [tag for tag, count in tags.items() if count == len(summaries) > 1]
    if common:
        out.print(f"Every episode has the tags: {', '.join(common)}")
    for summary in summaries:
        own_tags = tuple(tag for tag in summary.tags if tag not in common)
        for remark in _remarks(replace(summary, tags=own_tags)):
            out.print(f"{Path(summary.path).name}: {remark}")
    if not any(each.gaps or each.repeated_frames for each in summaries):
        out.print("No gaps or repeated frames.")
    for bag in discarded:
        out.print(f"Discarded, until you --restore it: {bag}")
    print_settings(variants, in_full)
    _warn_if_mixed([each for each, summary in zip(episodes, summaries) if not summary.left_out])


def _print_table(summaries: Sequence[Summary]) -> None:
    """A column with nothing in it is left out, to leave room for the names."""
    headings = ("Episode", "Driver", "Seed", "Outcome", "Steps", "Interventions", "Time", "Pace")
    rows = list(map(_row, summaries))
    filled = [any(cell != "" for cell in column) for column in zip(*rows)]
    cells = (list(compress(row, filled)) for row in rows)
    print_unfolded(table(list(compress(headings, filled)), cells))
    out.print()


def _row(summary: Summary) -> Sequence[object]:
    pace = "" if summary.seconds_per_step is None else f"{summary.seconds_per_step:.1f} s/step"
    if summary.continuous and summary.rate:
        pace = f"{summary.rate:.1f} Hz"
    name, driver = Path(summary.path).stem, summary.policy or summary.driver
    counts = summary.steps, summary.interventions
    seed = "" if summary.seed is None else summary.seed
    return name, driver, seed, summary.outcome, *counts, _clock(summary.duration), pace


def _print_axes(axes: Mapping[str, AxisRange]) -> None:
    rows = [
        (name, axis.steps, *(f"{x:+.2f}" for x in (axis.min, axis.mean, axis.max)), axis.unit)
        for name, axis in axes.items()
    ]
    out.print(table(("Axis", "Demonstrated", "Least", "Mean", "Greatest", "Unit"), rows))
    out.print()


def _print_steps(episode: Episode) -> None:
    rows = (
        (step.snapshot.id.step, step.driver, step.label, step.action, _edit(step) or _remark(step))
        for step in episode.outline()
    )
    out.print(table(("Step", "Driver", "Demonstrated", "Executed", "Remark"), rows))
    out.print()


def _print_events(episode: Episode) -> None:
    """List only the steps at which the driver changed, or a stop or an intervention began."""
    rows, start, last = [], None, None
    for step in episode.outline():
        start = step.snapshot.stamp if start is None else start
        now = step.driver, _remark(step)
        if last is None or now[0] != last[0] or (now[1] and now != last):
            rows.append((step.snapshot.id.step, f"{step.snapshot.stamp - start:.1f} s", *now))
        last = now
    if len(rows) > 1:
        out.print(table(("Step", "At", "Driver", "Remark"), rows[:MOST_EVENTS_LISTED]))
        more = len(rows) - MOST_EVENTS_LISTED
        out.print(f"and {more} more\n" if more > 0 else "")


def _edit(step: Step) -> str:
    if not isinstance(step, EditedStep):
        return ""
    return "relabelled" if step.label else "dropped"


def _remark(step: Step) -> str:
    return step.intervention or (step.result and (step.result.stop or step.result.note)) or ""


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _remarks(summary: Summary) -> Iterator[str]:
    if summary.relabelled:
        yield f"relabelled from {summary.recorded_outcome}"
    if summary.left_out:
        yield f"left out of training ({summary.left_out})"
    if summary.note and summary.note not in summary.left_out:
        yield f"note: {summary.note}"
    if summary.tags:
        yield f"tags: {', '.join(summary.tags)}"
    if summary.edits:
        yield _first_few(summary.edits)
    if summary.marks:
        yield f"marked as difficult at step {_first_few(summary.marks)}"
    if summary.stops:
        stops = (f"{why} ({n} times)" if n > 1 else why for why, n in summary.stops.items())
        yield f"stops: {'; '.join(stops)}"
    if summary.gaps:
        gaps = [
            f"{gap.step} ({gap.seconds:+.1f} s"
            + (f", {gap.missing_steps} missing)" if gap.missing_steps else ")")
            for gap in summary.gaps
        ]
        yield f"gap before step {_first_few(gaps)}"
    for stream, steps in summary.repeated_frames.items():
        yield f"{stream} repeats its last frame at step {_first_few(steps)}"


def _distinct_settings(episodes: Sequence[Episode]) -> list[Settings]:
    every = (episode.header.settings for episode in episodes)
    return list({each.model_dump_json(): each for each in every}.values())


def _warn_if_mixed(episodes: Sequence[Episode]) -> None:
    try:
        refuse_mixed(episodes)
    except UnderstudyError as error:
        out.print(f"Training would refuse these: {error}")


def print_balance(counts: Mapping[str, int]) -> None:
    """Print how often each action was demonstrated."""
    total = sum(counts.values())
    if not total:
        out.print("No demonstrated steps.\n")
        return
    rows = [(name, count, f"{count / total:.0%}") for name, count in counts.items()]
    out.print(table(("Action", "Demonstrated", "Share"), rows))
    out.print()


def print_settings(variants: Sequence[Settings], in_full: bool) -> None:
    """Print a line on each task and its robot, and on request every variant of their settings."""
    groups: dict[str, list[Settings]] = {}
    for each in variants:
        streams = ", ".join(each.robot.streams)
        heading = f"Task {each.task.name} on {each.robot.name}, with streams {streams}"
        groups.setdefault(heading, []).append(each)
    for heading, own in groups.items():
        several = f", in {len(own)} variants" if len(own) > 1 else ""
        out.print(heading + several + ("" if in_full else "; --settings prints the rest"))
        if in_full:
            documents = [each.model_dump(mode="json", exclude_none=True) for each in own]
            YAML().dump_all(documents, sys.stdout)


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _first_few(items: Sequence[object]) -> str:
    more = len(items) - MOST_STEPS_LISTED
    return ", ".join(map(str, items[:MOST_STEPS_LISTED])) + (
        f" and {more} more" if more > 0 else ""
    )
