"""What the page's episode viewer is given: a few episodes, step by step, as JSON."""

from __future__ import annotations

import base64
from collections import defaultdict
from itertools import chain, islice, zip_longest
from typing import Any, Sequence

import cv2
import numpy as np

from understudy.config import Settings
from understudy.config.task import UNWATCHED
from understudy.datasets.reader import Episode
from understudy.encoders.image import ImageEncoder
from understudy.episode import Step
from understudy.errors import UnderstudyError
from understudy.evaluation.scores import outcome_name
from understudy.messages import Choice, Snapshot
from understudy.perception import decode
from understudy.policies.model import Model
from understudy.policies.policy import consult
from understudy.sensors.cameras import Range
from understudy.tasks.stepfield.features import TerrainEncoder
from understudy.workflows.report.results import driver_name

MAX_EPISODES = 12
MAX_STEPS = 600
"""In all. With two pictures a step, that is about 8 MB."""
MAX_EPISODE_STEPS = 250
PICTURE_SIDE, JPEG_QUALITY = 256, 65


def choose_episodes(episodes: Sequence[Episode], model: Model | None) -> list[Episode]:
    """Return as many as fit, taking turns among drivers and outcomes, with unseen ones first."""
    kinds = defaultdict(list)
    for episode in sorted(episodes, key=lambda episode: _trained_on(episode, model)):
        header = episode.header
        kinds[header.simulated, driver_name(header), outcome_name(episode.result)].append(episode)
    chosen: list[Episode] = []
    room = MAX_STEPS
    for episode in filter(None, chain.from_iterable(zip_longest(*kinds.values()))):
        steps = min(episode.length, MAX_EPISODE_STEPS)
        if 0 < steps <= room and len(chosen) < MAX_EPISODES:
            chosen.append(episode)
            room -= steps
    return chosen


class Viewer:
    """Shows episodes to a model, if there is one, and keeps what it made of each step."""

    def __init__(self, model: Model | None) -> None:
        self._model, self._cam = model, None
        inputs = next(iter(model.encoders.values())) if model else None
        self._inputs = inputs if isinstance(inputs, ImageEncoder) else None
        if model and self._inputs:
            from understudy.workflows.report.saliency import GradCam  # A tree needs no onnx.

            self._cam = GradCam.of(model.path)

    def episode(self, episode: Episode) -> dict[str, Any]:
        """Return one episode, as viewer.js reads it."""
        header, model = episode.header, self._model
        # A tree's rule is about features computed under its own settings.
        sensing = model.card.settings if model and not self._inputs else header.settings
        terrain, policy = sensing.task.terrain, model.policy(UNWATCHED) if model else None
        encoder = TerrainEncoder(sensing) if terrain else None
        steps = []
        for step in islice(episode.steps(), MAX_EPISODE_STEPS):
            snapshot = step.snapshot
            choice = consult(policy, snapshot) if policy else _recorded_choice(step)
            shown = _doings(step, choice)
            try:
                shown["pictures"] = self._pictures(snapshot, header.settings, choice)
                shown.update(_terrain(encoder, snapshot) if encoder else {})
            except UnderstudyError as error:
                shown["events"].append(f"Cannot be read: {error}")
            steps.append(shown)
        return {
            "name": header.name,
            "driver": driver_name(header),
            "outcome": outcome_name(episode.result),
            "simulated": header.simulated,
            "trainedOn": _trained_on(episode, model) if model else None,
            "tags": header.tags,
            "note": episode.review.note,
            "window": terrain and terrain.window.model_dump(),
            "length": episode.length,
            "steps": steps,
        }

    def _pictures(
        self, snapshot: Snapshot, settings: Settings, choice: Choice | None
    ) -> list[dict[str, Any]]:
        streams, inputs = settings.robot.streams, self._inputs
        cameras = [name for name in settings.robot.cameras if name in snapshot.readings]
        pictures: list[dict[str, Any]] = []
        for name in inputs.streams if inputs else cameras[:2]:
            reading = snapshot[name]
            colour = streams[name].kind == "colour"
            rgb = decode.colour(reading.message) if colour else Range().picture(reading)
            legend = "" if colour else ": red is near, blue far"
            pictures.append({"caption": name + legend, "src": _jpeg(rgb)})
        if self._cam and self._model and inputs and choice and choice.action:
            action = self._model.card.actions.index(choice.action)
            seen = inputs.encode(snapshot)
            heat = self._cam.heat(seen, action)
            caption = f"Grad-CAM: the evidence for {choice.action}, strongest in red"
            pictures.append({"caption": caption, "heat": heat.round(2).tolist()})
            if (
                inputs.name == "overhead"
            ):  # The heat lies over the crop, and not over the camera's image.
                pictures[-1]["src"] = _jpeg(seen[..., :3])
        return pictures


def _trained_on(episode: Episode, model: Model | None) -> bool:
    if model is None:
        return False
    training, name = model.card.training, episode.header.name
    # A model on the features is fitted again to every episode once validated. A network is not.
    held_out = training.validation.episodes if training.validation else ()
    return name in training.episodes and (not training.curves or name not in held_out)


def _recorded_choice(step: Step) -> Choice | None:
    return next((each.choice for each in step.proposals if each.source == "policy"), None)


def _doings(step: Step, clone: Choice | None) -> dict[str, Any]:
    result = step.result
    events = {
        "Stopped": result and result.stop,
        "Fell short": result and result.note,
        "Intervention": step.intervention,
    }
    by_operator = any(each.source == "teleop" and each.choice.action for each in step.proposals)
    return {
        "number": step.snapshot.id.step,
        "label": step.label,
        "demonstrator": "Operator" if by_operator else "Scripted expert",
        "executed": step.action,
        "clone": clone
        and {
            "action": clone.action,
            "scores": [round(score, 3) for score in np.nan_to_num(clone.scores).tolist()],
            "reason": clone.reason,
        },
        "events": [f"{kind}: {text}" for kind, text in events.items() if text],
        "pictures": [],
    }


def _terrain(encoder: TerrainEncoder, snapshot: Snapshot) -> dict[str, Any]:
    features = encoder.update(snapshot)
    return {
        "features": {name: float(f"{x:.4g}") for name, x in zip(features.names, features.values)},
        "coverage": [round(share, 2) for share in features.coverage],
    }


def _jpeg(rgb: np.ndarray) -> str:
    height, width = rgb.shape[:2]
    scale = min(1, PICTURE_SIDE / max(height, width))
    size = (max(1, round(width * scale)), max(1, round(height * scale)))
    bgr = cv2.resize(np.ascontiguousarray(rgb[..., ::-1]), size, interpolation=cv2.INTER_AREA)
    data = cv2.imencode(".jpg", bgr, (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY))[1]
    return f"data:image/jpeg;base64,{base64.b64encode(data.tobytes()).decode()}"
