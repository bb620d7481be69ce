"""The papers' table: runs, steps, interventions and success for each driver."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterable, List, Sequence, Union

from pydantic import BaseModel, Discriminator, Field, Tag, TypeAdapter, ValidationError
from typing_extensions import Annotated

from understudy import registry
from understudy.config.section import describe
from understudy.control.drivers import is_model
from understudy.control.summary import outcome_name
from understudy.datasets.reader import Episode
from understudy.episode import DIFFICULT, IMPORTED, EpisodeHeader, EpisodeResult
from understudy.errors import UnderstudyError
from understudy.evaluation.driving import DrivingFigures
from understudy.evaluation.scores import Score
from understudy.files import refuse_oversized
from understudy.messages import Outcome
from understudy.policies.model import ModelFile
from understudy.policies.policy import Policy
from understudy.workflows.report.scores import Scored

MAX_BYTES = 20_000_000
MAX_STEPS = 10**9
"""Of one run, which in a continuous task may have no limit."""
UNJUDGED = ("interrupted", "unknown")
"""Outcomes that are neither success nor failure."""


@dataclass(frozen=True)
class Row:
    """One driver's runs."""

    driver: str
    clone: bool
    score: Score | None
    """None if no run was finished."""
    interrupted: int = 0
    """Runs with no outcome, which `score` leaves out."""
    p_against_first: float | None = None
    about: str = ""
    """What kind of model a clone is, if that is known, or what another policy does."""
    failed_seeds: dict[str, list[int]] = field(default_factory=dict)
    """Of an evaluation: the `--seed` of each run that was no success, by how it ended."""
    driving: dict[str, str] = field(default_factory=dict)
    """Of an evaluation of continuous driving: its other figures, by heading."""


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
    name = _policy_name("expert" if header.scripted else header.policy)
    return f"{name} ({header.model_hash[:8]})" if _is_clone(header) else name


def recorded_tables(episodes: Iterable[Episode], model: ModelFile | None = None) -> list[Table]:
    """Score the episodes by their drivers, the real robot's first and never with simulated ones."""
    groups: dict[tuple[bool, str], dict[str, list[Episode]]] = defaultdict(dict)
    for episode in episodes:
        header, task = episode.header, episode.header.settings.task
        scene = task.scene if header.simulated else None  # It says nothing of a real robot's.
        conditions = _conditions(task.name, scene, DIFFICULT in header.tags)
        groups[header.simulated, conditions].setdefault(driver_name(header), []).append(episode)
    return [
        Table(*key, "recorded episodes", [_row(*each, model) for each in sorted(drivers.items())])
        for key, drivers in sorted(groups.items())
    ]


class _Run(BaseModel):
    outcome: Outcome
    steps: int = Field(ge=0, le=MAX_STEPS)
    interventions: int = Field(ge=0, le=MAX_STEPS)


class _Evaluation(DrivingFigures):
    """What is needed of one result of `understudy evaluate --json`."""

    policy: str
    task: str
    kind: str | None = None
    course: str | None
    difficult: bool
    perturbed: bool = False
    seed: int
    p_against_first: float | None = Field(ge=0, le=1)
    runs: list[_Run] = Field(min_length=1)


def _kind_of(result: object) -> str:
    return "recordings" if isinstance(result, dict) and "baselines" in result else "runs"


_Result = Annotated[
    Union[Annotated[_Evaluation, Tag("runs")], Annotated[Scored, Tag("recordings")]],
    Discriminator(_kind_of),
]


def read_results(path: Path) -> tuple[list[Table], list[Scored]]:
    """Read what `understudy evaluate --json` printed: simulated runs, or scores on recordings."""
    refuse_oversized(path, MAX_BYTES, "file of results")
    text = path.read_text("utf-8-sig", errors="replace").strip()
    try:
        results = TypeAdapter(List[_Result]).validate_json(
            text if text.startswith("[") else f"[{text}]"
        )
    except ValidationError as error:
        raise UnderstudyError(
            f"{path}: not what `understudy evaluate --json` prints: {describe(error)}"
        ) from None
    if not results:
        raise UnderstudyError(f"{path}: it holds no results")
    tables = _evaluated_tables([each for each in results if isinstance(each, _Evaluation)], path)
    return tables, [each for each in results if isinstance(each, Scored)]


def _evaluated_tables(results: Sequence[_Evaluation], path: Path) -> list[Table]:
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for result in results:
        conditions = _conditions(result.task, result.course, result.difficult)
        conditions += ", perturbed world" * result.perturbed
        name = _policy_name(result.policy)
        runs = [EpisodeResult(**run.model_dump()) for run in result.runs]
        failed: dict[str, list[int]] = {}
        for seed, run in enumerate(runs, result.seed):
            if not run.success:
                failed.setdefault(outcome_name(run), []).append(seed)
        is_clone = bool(result.kind) or is_model(result.policy)
        about = _kind(result.kind) if is_clone else _description(result.policy)
        p_value = result.p_against_first
        groups[conditions, f"unseen seeds from {result.seed}, in {path.name}"].append(
            Row(name, is_clone, Score.of(runs), 0, p_value, about, failed, result.cells)
        )
    return [Table(True, *key, rows) for key, rows in groups.items()]


def _row(driver: str, episodes: Sequence[Episode], model: ModelFile | None) -> Row:
    finished = [each.result for each in episodes if each.result.outcome not in UNJUDGED]
    score = Score.of(finished) if finished else None
    header = episodes[0].header
    about = _kind(model.card.kind) if model and model.hash == header.model_hash else ""
    if header.driver == "policy" and not header.model_hash:
        about = _description(header.policy)
    return Row(driver, _is_clone(header), score, len(episodes) - len(finished), about=about)


def _kind(kind: str | None) -> str:
    return f"A {kind} model." if kind else ""


def _description(policy: str) -> str:
    """Return the first line of a registered policy's docstring."""
    text = registry.find("policy", policy).__doc__ if registry.has("policy", policy) else None
    return (text or "").strip().partition("\n")[0]


def _is_clone(header: EpisodeHeader) -> bool:
    return header.driver == "policy" and bool(header.model_hash)


def _policy_name(policy: str) -> str:
    if policy == "expert":
        return "scripted expert"
    baseline = registry.has(Policy.group, policy) and not Policy.named(policy).demonstrates
    return f"{policy} (baseline)" if baseline else policy


def _conditions(task: str, scene: str | None, difficult: bool) -> str:
    parts = (task, scene and f"{scene} course", difficult and "difficult starts")
    return ", ".join(str(part) for part in parts if part)
