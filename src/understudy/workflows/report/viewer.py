"""What the page's scripts are given: every episode, step by step, as JSON."""

from __future__ import annotations

import shlex
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any, Sequence

from understudy import registry
from understudy.control.summary import outcome_name
from understudy.control.viewer import gauges
from understudy.datasets.disk import stem_of
from understudy.datasets.edits import EditedStep
from understudy.datasets.folder import reasons_left_out
from understudy.datasets.reader import Episode
from understudy.episode import Step
from understudy.policies.model import Model
from understudy.sensors import Sensor
from understudy.training.examples import Reporter
from understudy.workflows.report.clone import familiarity, is_seen, why_no_reason
from understudy.workflows.report.commands import Series
from understudy.workflows.report.disagreements import Disagreement, Disagreements, greatest
from understudy.workflows.report.predictions import Prediction, Predictor
from understudy.workflows.report.results import driver_name
from understudy.workflows.report.sampling import Sample, choose_samples
from understudy.workflows.report.steps import Detail, StepView

MAX_EVENTS = 5
"""Listed with one frame."""
MAX_MARKS = 20
"""Of an episode's marked steps, those that are sure of their pictures."""


def view_episodes(
    episodes: Sequence[Episode], model: Model | None, reporter: Reporter
) -> dict[str, Any]:
    """Show every episode to the model, if there is one, and return what it made of them."""
    predictor = Predictor(model) if model else None
    samples = choose_samples(episodes, lambda each: bool(model and is_seen(each, model.card)))
    places = {episode.path: place for place, episode in enumerate(episodes)}
    rows = _rows(episodes, model)
    worst: list[Disagreement] = []
    for sample in reporter.track(samples, len(samples), "Reading episodes"):
        shown, own = _walk(sample, predictor)
        rows[places[sample.episode.path]].update(shown)
        worst = greatest([*worst, *own])
    return {
        "episodes": rows,
        "opening": places[samples[0].episode.path],
        "disagreements": [
            _listed(each, rows, places[each.episode.path], predictor) for each in worst
        ],
        "noReason": why_no_reason(model),
        "quotedModel": model and _quoted(model.path),
        "quotedActions": list(map(shlex.quote, episodes[0].header.settings.task.actions)),
    }


def _rows(episodes: Sequence[Episode], model: Model | None) -> list[dict[str, Any]]:
    """Return what is known of each episode without its steps."""
    rows = []
    named: Counter[str] = Counter()
    for episode, left_out in zip(episodes, reasons_left_out(episodes)):
        header, result = episode.header, episode.result
        named[header.name] += 1  # A backup and its repaired copy need different addresses.
        repeat = f" ({named[header.name]})" if named[header.name] > 1 else ""
        rows.append(
            {
                "name": header.name + repeat,
                "file": "" if stem_of(episode.path) == header.name else episode.path.name,
                "quotedPath": _quoted(episode.path),
                "quotedPage": shlex.quote(f"./{stem_of(episode.path)}.html"),
                "driver": driver_name(header),
                "outcome": outcome_name(result),
                "length": result.steps,
                "interventions": result.interventions,
                # As text, since JavaScript would round a long seed.
                "seed": "" if header.seed is None else str(header.seed),
                "tags": episode.tags,
                "excluded": episode.excluded,
                "leftOut": left_out,
                "edits": len(episode.review.edits),
                "simulated": header.simulated,
                "familiarity": familiarity(episode, model.card) if model else None,
                "axes": [gauge._asdict() for gauge in gauges(header.settings)],
            }
        )
    return rows


def _walk(sample: Sample, predictor: Predictor | None) -> tuple[dict[str, Any], list[Disagreement]]:
    """Return an episode's steps and charts, and where the clone most disagrees with it."""
    episode, settings = sample.episode, sample.episode.header.settings
    view, series, found = StepView(episode, predictor), Series(settings), Disagreements(episode)
    marks, pictured = set(episode.review.marks), set(episode.review.marks[:MAX_MARKS])
    framed = Detail.FULL if sample.featured else Detail.SMALL_PICTURES
    steps: list[dict[str, Any]] = []
    events: list[tuple[int, str]] = []
    if predictor:
        predictor.reset()
    for index, step in enumerate(islice(episode.steps(), max(sample.points, default=-1) + 1)):
        snapshot, number = step.snapshot, step.snapshot.id.step
        series.advance(snapshot.stamp)
        events += [(number, event) for event in _events(step, number in marks)]
        if index not in sample.points and number not in pictured:
            if predictor:
                predictor.skip(snapshot)
            continue
        prediction = predictor.predict(snapshot) if predictor else _recorded_prediction(step)
        found.add(step, prediction, checked=episode.excluded or isinstance(step, EditedStep))
        detail = framed if index in sample.frames or number in pictured else Detail.CHOICES
        extras: dict[str, Any] = {}
        if settings.task.action_space:
            extras["point"] = len(series.points)
            series.add(step, prediction.choice if prediction else None)
            if detail is Detail.CHOICES:
                continue
        if events:  # An event is never sampled away: it is listed with the next frame.
            extras["events"], events = _briefly(events, number), []
        steps.append({**view.describe(step, prediction, detail), **extras})
    score = series.score(predictor.model.action_space) if predictor else ""
    shown = {
        "steps": steps,
        "points": series.points,
        "disagreeing": found.share,
        "crowded": sample.is_crowded,
        "remarks": list(filter(None, [score, *_remarks(sample)])),
    }
    return shown, found.worst()


def _listed(
    found: Disagreement, rows: list[dict[str, Any]], place: int, predictor: Predictor | None
) -> dict[str, Any]:
    """Give a disagreement's step its pictures among its episode's steps, and return its entry."""
    full = StepView(found.episode, predictor).describe(found.step, found.prediction, Detail.FULL)
    steps = {step["number"]: step for step in rows[place]["steps"]}
    steps.setdefault(full["number"], {"point": found.point}).update(full)
    rows[place]["steps"] = sorted(steps.values(), key=lambda step: step["number"])
    where = {"episode": place, "step": full["number"], "first": found.first, "last": found.last}
    return {**where, "size": round(found.size, 3)}


def _quoted(path: Path) -> str:
    """Return a path as a shell takes it, from any folder."""
    return shlex.quote(str(path.absolute()))


def _recorded_prediction(step: Step) -> Prediction | None:
    return next((Prediction(p.choice) for p in step.proposals if p.source == "policy"), None)


def _events(step: Step, marked: bool) -> list[str]:
    result = step.result
    events = {
        "Marked": marked and "a difficult moment",
        "Stopped": result and result.stop,
        "Fell short": result and result.note,
        "Intervention": step.intervention,
    }
    return [f"{kind}: {text}" for kind, text in events.items() if text]


def _briefly(events: list[tuple[int, str]], now: int) -> list[str]:
    lines = [text if at == now else f"{text} (step {at})" for at, text in events[:MAX_EVENTS]]
    more = len(events) - MAX_EVENTS
    return [*lines, f"and {more:,} more"] if more > 0 else lines


def _remarks(sample: Sample) -> list[str]:
    episode, remarks = sample.episode, []
    settings, frames, points = episode.header.settings, len(sample.frames), len(sample.points)
    if frames < episode.length:
        some = f"{points:,} are charted" if settings.task.action_space else f"{points:,} are shown"
        shown = f"{some} and " if points < episode.length else ""
        remarks.append(f"Of its {episode.length:,} steps, {shown}{frames:,} have pictures.")
    remarks += [
        f"The stream {name} is not drawn, since the sensor plug-in {stream.kind} is not installed."
        for name, stream in settings.robot.streams.items()
        if not registry.has(Sensor.group, stream.kind)
    ]
    return [*remarks, f"Note: {episode.review.note}"] if episode.review.note else remarks
