"""The papers' table: runs, steps, interventions and success for each driver."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, List, Sequence

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from understudy import registry
from understudy.config.section import describe
from understudy.config.task import MAX_STEPS
from understudy.datasets.reader import Episode
from understudy.episode import DIFFICULT, IMPORTED, EpisodeHeader, EpisodeResult
from understudy.errors import UnderstudyError
from understudy.evaluation.scores import Score
from understudy.files import refuse_oversized
from understudy.messages import Outcome

MAX_BYTES = 20_000_000


@dataclass(frozen=True)
class Row:
    """One driver's runs."""

    driver: str
    clone: bool
    score: Score | None
    """None if no run was finished."""
    interrupted: int = 0
    """Runs that ended with no verdict, which `score` leaves out."""
    p_against_first: float | None = None


@dataclass(frozen=True)
class Table:
    """Drivers that met the same conditions."""

    simulated: bool
    conditions: str
    source: str
    rows: list[Row]

    @property
    def title(self) -> str:
        """Where the runs took place."""
        return f"{'Simulated' if self.simulated else 'Real robot'}: {self.conditions}"


def driver_name(header: EpisodeHeader) -> str:
    """Return who drove an episode. Two models with one file name get different names."""
    if header.driver == "teleop":
        # An import's outcome was declared for the whole recording, and not marked run by run.
        return "operator (imported)" if IMPORTED in header.tags else "operator"
    name = _policy_name("expert" if header.driver == "expert" else header.policy)
    return f"{name} ({header.model_hash[:8]})" if _is_clone(header) else name


def recorded_tables(episodes: Iterable[Episode]) -> list[Table]:
    """Score the episodes by their drivers, the real robot's first and never with simulated ones."""
    groups: dict[tuple[bool, str], dict[str, list[Episode]]] = defaultdict(dict)
    for episode in episodes:
        header, task = episode.header, episode.header.settings.task
        # The course setting builds a simulated field, and says nothing of a real one.
        course = task.course if header.simulated else None
        conditions = _conditions(task.name, course and course.title, DIFFICULT in header.tags)
        groups[header.simulated, conditions].setdefault(driver_name(header), []).append(episode)
    return [
        Table(*key, "recorded episodes", [_row(*each) for each in sorted(drivers.items())])
        for key, drivers in sorted(groups.items())
    ]


class _Run(BaseModel):
    outcome: Outcome
    steps: int = Field(ge=0, le=MAX_STEPS)
    interventions: int = Field(ge=0, le=MAX_STEPS + 1)


class _Evaluation(BaseModel):
    """What is needed of one result of `understudy evaluate --json`."""

    policy: str
    task: str
    course: str | None
    difficult: bool
    perturbed: bool = False
    seed: int
    p_against_first: float | None = Field(ge=0, le=1)
    runs: list[_Run] = Field(min_length=1)


def evaluated_tables(path: Path) -> list[Table]:
    """Read what `understudy evaluate --json` printed."""
    refuse_oversized(path, MAX_BYTES, "file of results")
    text = path.read_text("utf-8-sig", errors="replace").strip()
    try:
        results = TypeAdapter(List[_Evaluation]).validate_json(
            text if text.startswith("[") else f"[{text}]"
        )
    except ValidationError as error:
        raise UnderstudyError(
            f"{path}: not what `understudy evaluate --json` prints: {describe(error)}"
        ) from None
    if not results:
        raise UnderstudyError(f"{path}: it holds no results")
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for result in results:
        conditions = _conditions(result.task, result.course, result.difficult)
        conditions += ", perturbed world" * result.perturbed
        name = _policy_name(result.policy)
        score = Score.of([EpisodeResult(**run.model_dump()) for run in result.runs])
        groups[conditions, f"unseen seeds from {result.seed}, in {path.name}"].append(
            Row(name, name == result.policy, score, 0, result.p_against_first)
        )
    return [Table(True, *key, rows) for key, rows in groups.items()]


def _row(driver: str, episodes: Sequence[Episode]) -> Row:
    finished = [each.result for each in episodes if each.result.outcome != "interrupted"]
    score = Score.of(finished) if finished else None
    return Row(driver, _is_clone(episodes[0].header), score, len(episodes) - len(finished))


def _is_clone(header: EpisodeHeader) -> bool:
    return header.driver == "policy" and bool(header.model_hash)


def _policy_name(policy: str) -> str:
    if policy == "expert":
        return "scripted expert"
    return f"{policy} (baseline)" if registry.has("policy", policy) else policy


def _conditions(task: str, course: object, difficult: bool) -> str:
    parts = (task, course and f"{course} course", difficult and "difficult starts")
    return ", ".join(str(part) for part in parts if part)
