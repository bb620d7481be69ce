"""DAgger: the clone drives, the expert labels every step, and training takes in all so far.

Every episode and every round's model appears whole or not at all, so the folder itself says how
far a run got.
"""

from __future__ import annotations

import fcntl
import itertools
import json
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator, Mapping, Sequence

from understudy.actions import ActionSpace, action_space
from understudy.config import Settings
from understudy.control.drivers import EXPERT
from understudy.datasets.disk import ACTIVE, BAG, bags_under, explained, is_live
from understudy.datasets.reader import Episode, open_episode
from understudy.episode import EpisodeResult
from understudy.errors import UnderstudyError
from understudy.files import atomic, clear_scratch, refuse_oversized
from understudy.messages import Choice
from understudy.sim.seeds import training_seeds
from understudy.sim.simulation import Setup
from understudy.sim.workers import Workers
from understudy.training.cards import agrees
from understudy.workflows.collect import collect

TAG = "dagger"
SETTINGS = "the task's settings"
"""The key of dagger.json that holds them."""
OLD_DEFAULTS = (("--mirror", True), ("--by-cost", False), ("--depth", False))
"""What version 0.1.0 wrote for a flag that was not given."""
MAX_PLAN_BYTES = 10_000_000


@dataclass(frozen=True)
class Round:
    """How the clone drove in one round, and the model that came of it."""

    number: int
    episodes: int
    successes: int
    """Of the clone before this round's training, with no help from the expert or an onlooker."""
    steps: int
    """Labelled ones."""
    corrections: int
    """Steps at which the clone did not choose as the expert did."""
    model: str


@dataclass(frozen=True)
class Dagger:
    """A run of rounds, kept in `folder` as `round-N/` and the model `round-N` + `suffix`."""

    demonstrations: Sequence[Path]
    folder: Path
    suffix: str
    setup: Setup
    """Its policy drives the first round. If that is empty, the demonstrations are cloned first."""
    episodes: int
    seed: int
    workers: Workers
    train: Callable[[Sequence[Path], Path], None]
    """Writes a model, given the episodes' folders and its path."""
    track: Callable[[Iterable[EpisodeResult], int, str], Iterable[EpisodeResult]]

    def rounds(self, count: int, taken: Iterable[int | None]) -> Iterator[Round]:
        """Yield each round, doing what is left of it. No episode gets a seed that is `taken`."""
        folders, used = list(self.demonstrations), set(taken)
        driver = self.setup.policy or str(self._model(0, folders))
        for number in range(1, count + 1):
            folders.append(self.folder / f"round-{number}")
            if not self.model_path(number).exists():
                self._drive(driver, folders[-1], used)
            episodes = _finished(folders[-1])
            used.update(episode.header.seed for episode in episodes)
            driver = str(self._model(number, folders))
            yield _sum_up(number, episodes, driver)

    def model_path(self, number: int) -> Path:
        """Return where the model trained after a round is kept."""
        return self.folder / f"round-{number}{self.suffix}"

    def _model(self, number: int, folders: Sequence[Path]) -> Path:
        path = self.model_path(number)
        if not path.exists():
            self.train(folders, path)
        return path

    def _drive(self, policy: str, folder: Path, used: set[int | None]) -> None:
        folder.mkdir(exist_ok=True)
        clear_scratch(folder)
        for cut_short in folder.glob(f"*{ACTIVE}"):
            if not is_live(cut_short):
                cut_short.unlink()  # Its seed is driven again, and gives the same steps.
        done = [episode.header.seed for episode in _finished(folder)]
        used = used.union(done)
        fresh = (seed for seed in itertools.count(self.seed) if seed not in used)
        seeds = list(itertools.islice(fresh, max(self.episodes - len(done), 0)))
        if seeds:
            training_seeds(seeds[-1], 1)
            setup = replace(self.setup, policy=policy, coach=self.setup.coach or EXPERT)
            results = collect(setup, seeds, folder, (TAG,), self.workers)
            list(self.track(results, len(seeds), folder.name))


@contextmanager
def claim(folder: Path, driving: Mapping[str, Any], training: Mapping[str, Any]) -> Iterator[None]:
    """Hold a folder for one run, and refuse it if its rounds were made in another way.

    Args:
        driving: The options that the episodes depend on, by name.
        training: Those that only the models depend on. They may change until there is a model.
    """
    path = folder / "dagger.json"
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / ".dagger.lock").open("a")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UnderstudyError(f"{folder}: another `understudy dagger` is using it") from None
        plan = json.loads(json.dumps({**driving, **training}, default=str))
        made = list(folder.glob("round-*"))
        earlier = _read_plan(path) if made or path.exists() else {}
        trained = any(each.suffix in (".json", ".onnx") for each in made)
        driven = any(folder.glob(f"round-*/*{BAG}"))
        for name in plan if trained else driving if driven else ():
            if plan[name] != earlier.get(name, plan[name]):
                raise UnderstudyError(
                    f"{folder}: its rounds differ in {name}; "
                    f"repeat the command that {path.name} describes, or choose another folder"
                )
        with atomic(path) as scratch:
            scratch.write_text(json.dumps(plan, indent=2), "utf-8")
        yield


def _read_plan(path: Path) -> dict[str, Any]:
    refuse_oversized(path, MAX_PLAN_BYTES, "record of the rounds beside it")
    try:
        plan = dict(json.loads(path.read_text("utf-8")))
        if SETTINGS in plan:
            if "action_space" not in plan[SETTINGS]["task"]:  # Version 0.1.0 wrote it.
                plan.update({key: None for key, value in OLD_DEFAULTS if plan.get(key) is value})
            plan[SETTINGS] = Settings.model_validate(plan[SETTINGS]).comparable()
        return plan
    except (KeyError, TypeError, ValueError, RecursionError):
        raise UnderstudyError(f"{path}: not as `understudy dagger` wrote it") from None


def _finished(folder: Path) -> list[Episode]:
    with explained(folder):
        return [open_episode(bag) for bag in bags_under(folder) if bag.name.endswith(BAG)]


def _sum_up(number: int, episodes: Sequence[Episode], model: str) -> Round:
    steps = corrections = 0
    for episode in episodes:
        space = action_space(episode.header.settings)
        for step in episode.outline():
            if label := step.demonstration:
                own = (each.choice for each in step.proposals if each.source == "policy")
                steps += 1
                corrections += any(_differs(choice, label, space) for choice in own)
    successes = sum(episode.result.success for episode in episodes)
    return Round(number, len(episodes), successes, steps, corrections, model)


def _differs(choice: Choice, label: Choice, space: ActionSpace) -> bool:
    return not (choice.action and agrees(space, space.target(choice), space.target(label)))
