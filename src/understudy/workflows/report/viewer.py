"""What the page's episode viewer is given: a few episodes, step by step, as JSON."""

from __future__ import annotations

import base64
from dataclasses import asdict
from itertools import islice
from typing import Any

import cv2
import numpy as np

from understudy import registry
from understudy.config import Settings
from understudy.control.viewer import (
    SectionViewer,
    disagree,
    driven,
    gauges,
    rule_of,
    tested_by,
    viewers_for,
)
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.evaluation.scores import outcome_name
from understudy.messages import Choice, Snapshot
from understudy.policies.model import Model
from understudy.sensors import Sensor
from understudy.sensors.picture import pictures
from understudy.workflows.report.clone import familiarity, held_out, why_no_reason
from understudy.workflows.report.commands import Series
from understudy.workflows.report.predictions import Prediction, Predictor
from understudy.workflows.report.results import driver_name
from understudy.workflows.report.sampling import Sample

MAX_PICTURES = 3
"""Of a step's streams, those that the model reads first."""
MAX_EVENTS = 5
"""Listed with one frame."""
PICTURE_SIDE, JPEG_QUALITY = 256, 65
LEGENDS = {"range": ": red is near, blue far"}
"""By sensor type."""


class Viewer:
    """Shows episodes to a model, if there is one, and keeps what it made of each step."""

    def __init__(self, model: Model | None) -> None:
        self._model = model
        self._predictor = Predictor(model) if model else None

    def episode(self, sample: Sample) -> dict[str, Any]:
        """Return one episode, as viewer.js reads it."""
        episode, model, predictor = sample.episode, self._model, self._predictor
        header, settings = episode.header, episode.header.settings
        sections = viewers_for(settings, model.card.settings if model else None)
        series, steps, events = Series(settings), [], []
        held = held_out(model.card) if model else None
        time, stamp = 0.0, None
        if predictor:
            predictor.reset()
        for index, step in enumerate(islice(episode.steps(), max(sample.points) + 1)):
            snapshot, is_frame = step.snapshot, index in sample.frames
            # Time never runs backwards here, though the robot's clock may have.
            time += 0 if stamp is None else max(0.0, snapshot.stamp - stamp)
            stamp = snapshot.stamp
            # An event is never sampled away: it is listed with the next frame.
            where = "" if is_frame else f" (step {snapshot.id.step})"
            events += [event + where for event in _events(step)]
            if index not in sample.points:
                if predictor:
                    predictor.skip(snapshot)
                continue
            prediction = predictor.predict(snapshot) if predictor else _recorded_prediction(step)
            if settings.task.action_space:
                series.add(step, time, prediction.choice if prediction else None)
            if is_frame:
                shown = self._step(step, settings, prediction, sections)
                shown["events"][:0] = _briefly(events)
                shown["heldOut"] = bool(held and held.holds(header.name, snapshot.id.step))
                steps.append({**shown, "point": len(series.points) - 1})
                events = []
        return {
            "name": header.name,
            "driver": driver_name(header),
            "outcome": outcome_name(episode.result),
            "simulated": header.simulated,
            "familiarity": familiarity(episode, model.card) if model else None,
            "tags": header.tags,
            "remarks": [series.score(model.action_space) if model else "", *_remarks(sample)],
            "noReason": why_no_reason(model),
            "axes": [gauge._asdict() for gauge in gauges(settings)],
            "points": series.points,
            "steps": steps,
        }

    def _step(
        self,
        step: Step,
        settings: Settings,
        prediction: Prediction | None,
        sections: list[SectionViewer],
    ) -> dict[str, Any]:
        def words(choice: Choice | None) -> str:
            if choice and choice.values and (axes := gauges(settings, choice)):
                return "\n".join(map(str, axes))
            return choice.action if choice else ""

        label, clone = step.demonstration, prediction.choice if prediction else None
        by_operator = any(each.source == "teleop" and each.choice.action for each in step.proposals)
        shown: dict[str, Any] = {
            "number": step.snapshot.id.step,
            "label": words(label),
            "demonstrator": "Operator" if by_operator else "Scripted expert",
            "executed": words(driven(step)),
            "disagrees": bool(label and clone and disagree(label, clone, gauges(settings))),
            "clone": prediction and {"action": words(clone), **self._reason(prediction)},
            "events": [],
            "pictures": [],
            "drawings": [],
        }
        try:
            shown["pictures"] = self._pictures(step.snapshot, settings, prediction)
            drawings = (each.drawing(step.snapshot, tested_by(clone)) for each in sections)
            shown["drawings"] = [asdict(drawing) for drawing in drawings if drawing]
        except UnderstudyError as error:
            shown["events"].append(f"Cannot be read: {error}")
        return shown

    def _reason(self, prediction: Prediction) -> dict[str, Any]:
        choice = prediction.choice
        values = self._predictor.features(prediction) if self._predictor else {}
        rule = [
            {"test": test, "feature": name, "value": f"{values[name]:.4g}" if values else ""}
            for test, name in zip(rule_of(choice), tested_by(choice))
            if name in values or not values
        ]
        scores = () if choice.values else np.nan_to_num(choice.scores).round(3).tolist()
        return {"scores": scores, "rule": rule, "reason": "" if rule else choice.reason}

    def _pictures(
        self, snapshot: Snapshot, settings: Settings, prediction: Prediction | None
    ) -> list[dict[str, Any]]:
        read = self._model.streams if self._model else ()
        drawn = sorted(pictures(snapshot, settings), key=lambda pair: pair[0] not in read)
        shown: list[dict[str, Any]] = [
            {
                "caption": name + LEGENDS.get(settings.robot.streams[name].kind, ""),
                "src": _jpeg(rgb),
            }
            for name, rgb in drawn[:MAX_PICTURES]
        ]
        if self._predictor and prediction:
            choice = prediction.choice
            meaning = f"the evidence for {choice.action}, strongest in red"
            if choice.values:
                meaning = "red turns the clone left, and blue turns it right"
            shown += [
                {
                    "caption": f"Grad-CAM: {meaning}",
                    "src": _jpeg(rgb),
                    "heat": heat.round(2).tolist(),
                }
                for rgb, heat in self._predictor.saliency(prediction)
            ]
        return shown


def _recorded_prediction(step: Step) -> Prediction | None:
    return next((Prediction(p.choice) for p in step.proposals if p.source == "policy"), None)


def _events(step: Step) -> list[str]:
    result = step.result
    events = {
        "Stopped": result and result.stop,
        "Fell short": result and result.note,
        "Intervention": step.intervention,
    }
    return [f"{kind}: {text}" for kind, text in events.items() if text]


def _briefly(events: list[str]) -> list[str]:
    more = len(events) - MAX_EVENTS
    return [*events[:MAX_EVENTS], f"and {more:,} more"] if more > 0 else events


def _remarks(sample: Sample) -> list[str]:
    episode, remarks = sample.episode, []
    settings, frames = episode.header.settings, len(sample.frames)
    if frames < episode.length and settings.task.action_space:
        points = len(sample.points)
        charted = f"{points:,} are charted and " if points < episode.length else ""
        remarks.append(f"Of its {episode.length:,} steps, {charted}{frames:,} have pictures.")
    elif frames < episode.length:
        remarks.append(f"Only the first {frames:,} of {episode.length:,} steps are shown.")
    remarks += [
        f"The stream {name} is not drawn, since the sensor plug-in {stream.kind} is not installed."
        for name, stream in settings.robot.streams.items()
        if not registry.has(Sensor.group, stream.kind)
    ]
    return [*remarks, f"Note: {episode.review.note}"] if episode.review.note else remarks


def _jpeg(rgb: np.ndarray) -> str:
    height, width = rgb.shape[:2]
    scale = min(1, PICTURE_SIDE / max(height, width))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    bgr = cv2.resize(np.ascontiguousarray(rgb[..., ::-1]), size, interpolation=cv2.INTER_AREA)
    data = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1]
    return f"data:image/jpeg;base64,{base64.b64encode(data.tobytes()).decode()}"
