"""Videos of simulated runs. A seed fixes a run, so each is driven again after the scoring."""

from __future__ import annotations

import shutil
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Callable, Iterator, Sequence

import cv2
import numpy as np

from understudy.actions import ActionSpace, action_space
from understudy.control.executor import TICK
from understudy.control.loop import Decision
from understudy.control.summary import outcome_name
from understudy.episode import EpisodeResult, Step
from understudy.errors import UnderstudyError
from understudy.files import atomic
from understudy.sensors.picture import INK, PAPER
from understudy.sim.seeds import evaluation_seeds
from understudy.sim.simulation import Setup, Simulation

WIDTH, HEIGHT, CAPTION = 640, 416, 64
FPS, SPEED = 15, 3
TICKS_PER_FRAME = round(SPEED / FPS / TICK)
GREY, GREEN, RED = (150, 158, 170), (77, 220, 128), (255, 110, 100)


def write_video(
    setups: Sequence[Setup], seed: int, episodes: int, path: Path
) -> Iterator[EpisodeResult]:
    """Yield the results that `trials` gives each setup. After the last, `path` holds the MP4."""
    with _video(path) as write:
        for setup in setups:
            with closing(_Runs(setup, write)) as runs:
                for number, each in enumerate(evaluation_seeds(seed, episodes), start=seed):
                    yield runs.run(each, f"seed {number}")


def step_caption(step: Step, actions: ActionSpace) -> str:
    """Return what happened in a step."""
    stop = step.result.stop if step.result else ""
    choice = Decision(step.driver, step.proposals).choice
    parts = (
        step.action and actions.describe(choice),
        stop and f"stopped: {stop}",
        step.intervention and f"intervention: {step.intervention}",
    )
    return f"step {step.snapshot.id.step}   {', '.join(filter(None, parts))}"


def result_caption(result: EpisodeResult) -> str:
    """Return how a run turned out."""
    return f"{outcome_name(result)}   steps: {result.steps}, interventions: {result.interventions}"


class _Runs:
    """One policy's runs. A step's pictures are held until it ends, when its action is told."""

    def __init__(self, setup: Setup, write: Callable[[np.ndarray], None]) -> None:
        self._simulation, self._write = Simulation(setup, self._tick), write
        self._policy = "scripted expert" if setup.policy == "expert" else Path(setup.policy).name
        self._actions = action_space(setup.settings)
        self._title, self._ticks = "", 0
        self._pictures: list[np.ndarray] = []

    def run(self, seed: int, name: str) -> EpisodeResult:
        self._title = f"Simulated, {SPEED}x speed   {name}   {self._policy}"
        self._simulation.reset(seed)
        result = self._simulation.run(f"trial-{seed}", self._commit)
        self._hold(2 * FPS)
        self._flush(result_caption(result), GREEN if result.success else RED)
        return result

    def close(self) -> None:
        self._simulation.world.close()

    def _tick(self) -> None:
        self._ticks += 1
        if self._ticks % TICKS_PER_FRAME == 0:
            self._hold(1)

    def _commit(self, step: Step) -> None:
        trouble = step.intervention or (step.result and step.result.stop)
        if trouble:
            self._hold(FPS // 2)
        self._flush(step_caption(step, self._actions), RED if trouble else INK)

    def _hold(self, frames: int) -> None:
        self._pictures += [self._simulation.world.picture(WIDTH, HEIGHT)] * frames

    def _flush(self, text: str, colour: tuple[int, int, int]) -> None:
        caption = np.full((CAPTION, WIDTH, 3), PAPER, np.uint8)
        for line, y, size, shade in ((text, 27, 0.62, colour), (self._title, 52, 0.48, GREY)):
            cv2.putText(
                caption, line, (12, y), cv2.FONT_HERSHEY_SIMPLEX, size, shade, 1, cv2.LINE_AA
            )
        for picture in self._pictures:
            self._write(np.vstack([picture, caption]))
        self._pictures.clear()


@contextmanager
def _video(path: Path) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that adds an RGB frame."""
    # OpenCV picks the container by the file's suffix, which `atomic`'s scratch name lacks.
    with tempfile.NamedTemporaryFile(suffix=".mp4", delete=False) as draft:
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        writer = cv2.VideoWriter(draft.name, codec, FPS, (WIDTH, HEIGHT + CAPTION))
        Path(draft.name).unlink()  # It stays open, and a killed command leaves nothing behind.
        if not writer.isOpened():
            raise UnderstudyError(f"cannot write {path}: this OpenCV has no MPEG-4 encoder")
        try:
            yield lambda rgb: writer.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
        finally:
            writer.release()
        with atomic(path) as scratch, scratch.open("wb") as file:
            shutil.copyfileobj(draft, file)
