"""Words and camera views as pictures, since rviz has no panel for text. All are H×W×3 RGB."""

from __future__ import annotations

import textwrap
from typing import Sequence, Tuple

import cv2
import numpy as np

from understudy.config import Settings
from understudy.messages import Snapshot
from understudy.perception.decode import colour
from understudy.ros.view.scene import Scene, cameras
from understudy.sensors.cameras import Range
from understudy.sensors.picture import INK, PAPER

Colour = Tuple[int, int, int]

WIDTH, HEIGHT, MARGIN, LINE = 560, 420, 14, 22
GREY, GREEN, RED, SLATE = (150, 158, 170), (77, 220, 128), (190, 45, 38), (52, 58, 70)
REPLAY_KEY, GRID_KEY = "White arrow: recorded.", "Yellow cells: in the rule. Heights in cm."
DRIVERS = {
    "teleop": "The operator drives",
    "expert": "The scripted expert drives",
    "policy": "The policy drives",
    "reset": "The robot resets the scene",
    None: "Waiting for the loop",
}


def cameras_panel(snapshot: Snapshot, settings: Settings) -> np.ndarray:
    """Return every camera's view, two to a row."""
    views = {
        name: colour(snapshot[name].message)
        if kind == "colour"
        else Range().picture(snapshot[name])
        for name, kind in cameras(snapshot, settings.robot).items()
    }
    columns = 2 if len(views) > 1 else 1
    width, rows = WIDTH // columns, max(1, -(-len(views) // columns))
    height = width * 3 // 4
    panel = np.full((rows * height, WIDTH, 3), PAPER, np.uint8)
    for index, (name, rgb) in enumerate(views.items()):
        scale = min(width / rgb.shape[1], height / rgb.shape[0])
        size = [max(1, int(side * scale)) for side in rgb.shape[1::-1]]
        top, left = index // columns * height, index % columns * width
        small = cv2.resize(np.ascontiguousarray(rgb), size, interpolation=cv2.INTER_AREA)
        panel[top : top + size[1], left : left + size[0]] = small
        panel[top : top + LINE, left : left + 12 + 9 * len(name)] = PAPER
        _write(panel, name, left + 5, top + 16)
    return panel


def decision_panel(scene: Scene, actions: Sequence[str]) -> np.ndarray:
    """Return who drives, any stop or disagreement, the actions' scores and the reason."""
    panel = np.full((HEIGHT, WIDTH, 3), PAPER, np.uint8)
    step = f"Step {scene.snapshot.id.step}.  " if scene.snapshot else ""
    panel[:40] = SLATE
    _write(panel, step + ("Replay" if scene.recorded else DRIVERS[scene.driver]), MARGIN, 27, 0.65)
    y = 40
    for line in (line for alarm in alarms(scene) for line in _wrap(alarm, 54)):
        panel[y : y + 28] = RED
        _write(panel, line, MARGIN, y + 19, 0.55)
        y += 28
    y += 26
    for line in _replay_lines(scene):
        _write(panel, line, MARGIN, y)
        y += LINE
    y += 8 * bool(scene.recorded)

    if scene.choice:
        chosen = scene.choice.action
        scores = scene.choice.scores or [float(action == chosen) for action in actions]
        for row, (action, score) in enumerate(zip(actions, np.nan_to_num(scores))):
            shade, base = GREEN if action == chosen else GREY, y + LINE * row
            _write(panel, action[:15], MARGIN, base, shade=shade)
            panel[base - 10 : base, 145:225] = SLATE
            panel[base - 10 : base, 145 : 145 + round(80 * np.clip(score, 0, 1))] = shade
            if scene.choice.scores:
                _write(panel, f"{score:.0%}", 230, base, 0.4, shade)
    reason = [line for test in scene.tests for line in _wrap(test, 30)]
    room = max(1, (HEIGHT - y) // LINE - 2)
    if len(reason) > room:
        reason[room - 1 :] = [f"and {len(reason) - room + 1} more lines"]
    for row, line in enumerate(["because", *reason] if reason else []):
        _write(panel, line, 288, y + LINE * row, 0.48, INK if row else GREY)
    key = [
        text for shown, text in ((scene.recorded, REPLAY_KEY), (scene.terrain, GRID_KEY)) if shown
    ]
    _write(panel, " ".join(key), MARGIN, HEIGHT - 10, 0.42, GREY)
    return panel


def alarms(scene: Scene) -> list[str]:
    """Return what the watcher must not miss."""
    recorded, choice = scene.recorded, scene.choice
    stop = recorded.result.stop if recorded and recorded.result else scene.stop
    lines = [f"STOPPED: {stop}"] if stop else []
    if recorded and recorded.intervention:
        lines.append(f"INTERVENTION: {recorded.intervention}")
    if choice and scene.disagrees:
        lines.append(f"DISAGREES: the model chose {choice.action or 'no action'}")
    if scene.terrain and scene.terrain.error:
        lines.append(f"NO FEATURES: {scene.terrain.error}")
    return lines


def _replay_lines(scene: Scene) -> list[str]:
    if scene.recorded is None:
        return []
    who = {"teleop": "operator", "expert": "scripted expert"}.get(scene.recorded.driver, "policy")
    lines = [f"Recorded: {scene.recorded.action or 'no action'} ({who})"]
    if steps := scene.disagreements:
        latest = ", ".join(map(str, steps[-5:]))
        lines.append(f"Disagreements so far: {len(steps)} (latest steps: {latest})")
    return lines


def _wrap(text: str, width: int) -> list[str]:
    # OpenCV's fonts have only ASCII.
    return textwrap.wrap(text.replace("°", " deg").replace("×", " x "), width)


def _write(
    panel: np.ndarray, text: str, x: int, y: int, size: float = 0.5, shade: Colour = INK
) -> None:
    cv2.putText(panel, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, shade, 1, cv2.LINE_AA)
