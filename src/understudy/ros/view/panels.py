"""Words and sensors' views as pictures, since rviz has no panel for text. All are H×W×3 RGB."""

from __future__ import annotations

import textwrap
from typing import Sequence

import cv2
import numpy as np

from understudy.config import Settings
from understudy.control.viewer import SectionViewer, driven
from understudy.messages import Choice, Snapshot
from understudy.ros.view.scene import Scene
from understudy.sensors.picture import INK, PAPER, SLATE, gauge_picture, pictures, write

WIDTH, HEIGHT, MARGIN, LINE = 560, 420, 14, 22
CONTINUOUS_HEIGHT = 230
TEXT = 0.5
"""The size of ordinary text."""
GREY, GREEN, RED = (150, 158, 170), (77, 220, 128), (190, 45, 38)
DRIVERS = {
    "teleop": "The operator drives",
    "expert": "The scripted expert drives",
    "policy": "The policy drives",
    "reset": "The robot resets the scene",
    None: "Waiting for the loop",
}


def cameras_panel(snapshot: Snapshot, settings: Settings) -> np.ndarray:
    """Return every sensor's picture, two to a row."""
    views = dict(pictures(snapshot, settings))
    columns = 2 if len(views) > 1 else 1
    width, rows = WIDTH // columns, max(1, -(-len(views) // columns))
    height = width * 3 // 4
    panel = np.full((rows * height, WIDTH, 3), PAPER, np.uint8)
    for index, (name, rgb) in enumerate(views.items()):
        scale = min(width / rgb.shape[1], height / rgb.shape[0])
        size = [max(1, int(side * scale)) for side in rgb.shape[1::-1]]
        top, left = index // columns * height, index % columns * width
        method = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
        small = cv2.resize(np.ascontiguousarray(rgb), size, interpolation=method)
        aside = left + (width - size[0]) // 2
        panel[top : top + size[1], aside : aside + size[0]] = small
        panel[top : top + LINE, left : left + 12 + 9 * len(name)] = PAPER
        write(panel, name, left + 5, top + 16, TEXT)
    return panel


def decision_panel(
    scene: Scene, actions: Sequence[str], viewers: Sequence[SectionViewer]
) -> np.ndarray:
    """Return who drives, any stop or disagreement, and the command or the scores and reason."""
    panel = np.full((CONTINUOUS_HEIGHT if scene.gauges else HEIGHT, WIDTH, 3), PAPER, np.uint8)
    step = f"Step {scene.snapshot.id.step}.  " if scene.snapshot else ""
    panel[:40] = SLATE
    write(panel, step + ("Replay" if scene.recorded else DRIVERS[scene.driver]), MARGIN, 27, 0.65)
    y = 40
    if scene.gauges:  # Above the alarms, so that the bars stay still as those come and go.
        recorded = scene.recorded and driven(scene.recorded)
        bars = gauge_picture(scene.gauges, WIDTH, GREEN, recorded.values if recorded else ())
        panel[y : y + len(bars)] = bars[: len(panel) - y]
        y += len(bars) + 8
    for line in (line for alarm in alarms(scene) for line in _wrap(alarm, 54)):
        panel[y : y + 28] = RED
        write(panel, line, MARGIN, y + 19, 0.55)
        y += 28
    y += 26
    for line in _replay_lines(scene):
        write(panel, line, MARGIN, y, TEXT)
        y += LINE
    y += 8 * bool(scene.recorded)

    if scene.choice:
        _draw_scores(panel, scene.choice, actions, y)
    left, letters = (MARGIN, 58) if scene.gauges else (288, 30)
    reason = [line for test in scene.reason for line in _wrap(test, letters)]
    room = max(1, (len(panel) - y) // LINE - 2)
    if len(reason) > room:
        reason[room - 1 :] = [f"and {len(reason) - room + 1} more lines"]
    for row, line in enumerate(["because", *reason] if reason else []):
        write(panel, line, left, y + LINE * row, 0.48, INK if row else GREY)
    legends = ["White: recorded."] if scene.recorded else []
    legends += [viewer.legend for viewer in viewers if viewer.name in scene.features]
    write(panel, " ".join(legends), MARGIN, len(panel) - 10, 0.42, GREY)
    return panel


def alarms(scene: Scene) -> list[str]:
    """Return what the operator must not miss."""
    recorded, choice = scene.recorded, scene.choice
    stop = recorded.result.stop if recorded and recorded.result else scene.stop
    lines = [f"STOPPED: {stop}"] if stop else []
    if recorded and recorded.intervention:
        lines.append(f"INTERVENTION: {recorded.intervention}")
    if choice and scene.disagrees:
        chosen = "another command" if choice.values else choice.action or "no action"
        lines.append(f"DISAGREES: the model chose {chosen}")
    return lines + [f"NO FEATURES: {each.error}" for each in scene.features.values() if each.error]


def _draw_scores(panel: np.ndarray, choice: Choice, actions: Sequence[str], y: int) -> None:
    scores = choice.scores or [float(action == choice.action) for action in actions]
    for row, (action, score) in enumerate(zip(actions, np.nan_to_num(scores))):
        shade, base = GREEN if action == choice.action else GREY, y + LINE * row
        write(panel, action[:15], MARGIN, base, TEXT, shade)
        panel[base - 10 : base, 145:225] = SLATE
        panel[base - 10 : base, 145 : 145 + round(80 * np.clip(score, 0, 1))] = shade
        if choice.scores:
            write(panel, f"{score:.0%}", 230, base, 0.4, shade)


def _replay_lines(scene: Scene) -> list[str]:
    if scene.recorded is None:
        return []
    who = {"teleop": "operator", "expert": "scripted expert"}.get(scene.recorded.driver, "policy")
    recorded = driven(scene.recorded) or Choice("no action")
    values = ", ".join(f"{value:+.2f}" for value in recorded.values)
    lines = [f"Recorded: {values or recorded.action} ({who})"]
    if steps := scene.disagreements:
        latest = ", ".join(map(str, steps[-5:]))
        lines.append(f"Disagreements so far: {len(steps)} (latest steps: {latest})")
    return lines


def _wrap(text: str, width: int) -> list[str]:
    # OpenCV's fonts have only ASCII.
    return textwrap.wrap(text.replace("°", " deg").replace("×", " x "), width)
