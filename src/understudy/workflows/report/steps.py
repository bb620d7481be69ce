"""One step as viewer.js reads it, in as much detail as the page has room for."""

from __future__ import annotations

import base64
from dataclasses import asdict
from enum import IntEnum
from typing import Any

import cv2
import numpy as np

from understudy.control.viewer import disagree, driven, gauges, rule_of, tested_by, viewers_for
from understudy.datasets.edits import EditedStep
from understudy.datasets.reader import Episode
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.messages import Choice, Snapshot
from understudy.sensors.picture import pictures
from understudy.workflows.report.clone import held_out
from understudy.workflows.report.data import by_operator
from understudy.workflows.report.predictions import Prediction, Predictor

MAX_PICTURES = 3
"""Of a step's streams, those that the model reads first."""
LARGE_SIDE, SMALL_SIDE, JPEG_QUALITY = 256, 96, 65
LEGENDS = {"range": ": red is near, blue far"}
"""By sensor type."""


class Detail(IntEnum):
    """Each level has all that the one before has."""

    CHOICES = 0
    SMALL_PICTURES = 1
    """With the clone's scores and rule."""
    FULL = 2
    """With large pictures, the task's drawings and Grad-CAM."""


class StepView:
    """Describes the steps of one episode. What is empty or false is left out, to save room."""

    def __init__(self, episode: Episode, predictor: Predictor | None) -> None:
        self._name, self._settings = episode.header.name, episode.header.settings
        self._predictor, card = predictor, predictor.model.card if predictor else None
        self._sections = viewers_for(self._settings, card.settings if card else None)
        self._held = held_out(card) if card else None
        self._axes = gauges(self._settings)

    def describe(self, step: Step, prediction: Prediction | None, detail: Detail) -> dict[str, Any]:
        """Return a step, and what the clone made of it."""
        label, clone = step.demonstration, prediction.choice if prediction else None
        number = step.snapshot.id.step
        shown: dict[str, Any] = {
            "label": self._words(label),
            "operator": by_operator(step),
            "executed": self._words(driven(step)),
            "edited": isinstance(step, EditedStep),
            "disagrees": bool(label and clone and disagree(label, clone, self._axes)),
            "heldOut": bool(self._held and self._held.holds(self._name, number)),
            "clone": clone and {"action": self._words(clone)},
            "full": detail is Detail.FULL,
        }
        if prediction and (detail > Detail.CHOICES or not prediction.choice.action):
            shown["clone"].update(self._reason(prediction))
        try:
            if detail > Detail.CHOICES:
                side = LARGE_SIDE if detail is Detail.FULL else SMALL_SIDE
                shown["pictures"] = self._pictures(step.snapshot, side)
            if detail is Detail.FULL:
                shown["pictures"] += self._saliency(prediction)
                drawn = (each.drawing(step.snapshot, tested_by(clone)) for each in self._sections)
                shown["drawings"] = [asdict(drawing) for drawing in drawn if drawing]
        except UnderstudyError as error:
            shown["fault"] = f"Cannot be read: {error}"
        return {"number": number, **{key: value for key, value in shown.items() if value}}

    def _words(self, choice: Choice | None) -> str:
        if choice and choice.values and self._axes:
            values = zip(self._axes, choice.values)
            return "\n".join(str(axis._replace(value=value)) for axis, value in values)
        return choice.action if choice else ""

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

    def _pictures(self, snapshot: Snapshot, side: int) -> list[dict[str, Any]]:
        read = self._predictor.model.streams if self._predictor else ()
        streams = self._settings.robot.streams
        drawn = sorted(pictures(snapshot, self._settings), key=lambda pair: pair[0] not in read)
        return [
            {"caption": name + LEGENDS.get(streams[name].kind, ""), "src": _jpeg(rgb, side)}
            for name, rgb in drawn[:MAX_PICTURES]
        ]

    def _saliency(self, prediction: Prediction | None) -> list[dict[str, Any]]:
        if not (self._predictor and prediction):
            return []
        meaning = f"the evidence for {prediction.choice.action}, strongest in red"
        if prediction.choice.values:
            meaning = "red turns the clone left, and blue turns it right"
        return [
            {
                "caption": f"Grad-CAM: {meaning}",
                "src": _jpeg(rgb, LARGE_SIDE),
                "heat": heat.round(2).tolist(),
            }
            for rgb, heat in self._predictor.saliency(prediction)
        ]


def _jpeg(rgb: np.ndarray, side: int) -> str:
    height, width = rgb.shape[:2]
    scale = min(1, side / max(height, width))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    bgr = cv2.resize(np.ascontiguousarray(rgb[..., ::-1]), size, interpolation=cv2.INTER_AREA)
    options = (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1)
    data = cv2.imencode(".jpg", bgr, options)[1]
    return f"data:image/jpeg;base64,{base64.b64encode(data.tobytes()).decode()}"
