"""A whole import: from the paths that the user gave to a folder of episodes and its task."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from understudy.config import Settings, load_settings
from understudy.datasets.disk import explained, move
from understudy.datasets.layout import HEADER
from understudy.errors import UnderstudyError
from understudy.files import scratch_folder, sync
from understudy.importing.bags import find_recordings
from understudy.importing.episodes import Destination, Written
from understudy.importing.index import Progress
from understudy.importing.inference import infer
from understudy.importing.plan import Plan
from understudy.importing.planning import Options, make_plan
from understudy.importing.task_file import TASK_FILE, task_text
from understudy.messages import Outcome


class Imported(NamedTuple):
    """One recording, and what came of it."""

    plan: Plan
    written: Written


class Importer:
    """Imports recordings into `out`. With no `task` it uses the folder's, or works one out."""

    def __init__(
        self,
        paths: Sequence[Path],
        out: Path,
        task: str,
        robot: str,
        options: Options,
        progress: Progress,
    ) -> None:
        self._out, self._options, self._progress = out, options, progress
        self.task = task or str(out / TASK_FILE)
        self.is_new_task = not task and not (out / TASK_FILE).exists()
        if self.is_new_task and robot:
            raise UnderstudyError(
                "--robot needs a --task; without one, the robot is worked out too"
            )
        given = None if self.is_new_task else load_settings(self.task, robot)
        self._recordings = find_recordings(paths, out)
        for recording in self._recordings:
            if HEADER in recording.types:
                raise UnderstudyError(f"{recording}: already an episode, so train on it as it is")
        self._text = "" if given else task_text(infer(self._recordings, options, progress))
        self.settings = given or self._inferred_settings()

    def run(self, outcome: Outcome | None) -> Iterator[Imported]:
        """Import each recording. One with no driving is passed over, unless all are so."""
        destination, idle = Destination(self._out), []
        for recording in self._recordings:
            plan = make_plan(recording, self.settings, self._options, self._progress)
            if not plan.episodes:
                idle.append(plan)
                continue
            written = destination.write(plan, outcome, self._options.simulated)
            self._save_task()
            yield Imported(plan, written)
        if len(idle) == len(self._recordings):
            raise UnderstudyError(f"{idle[0].recording}: {_why_empty(idle[0])}")
        for plan in idle:
            plan.notes.insert(0, f"Passed over: {_why_empty(plan)}")
            yield Imported(plan, Written())

    def _inferred_settings(self) -> Settings:
        with explained(self._out), scratch_folder(self._out) as scratch:
            (scratch / TASK_FILE).write_text(self._text, encoding="utf-8")
            return load_settings(str(scratch / TASK_FILE))

    def _save_task(self) -> None:
        """A task is saved only once it has given an episode, so a failed guess binds no rerun."""
        if self._text:
            with explained(self._out), scratch_folder(self._out) as scratch:
                (scratch / TASK_FILE).write_text(self._text, encoding="utf-8")
                sync(scratch / TASK_FILE)
                move(scratch / TASK_FILE, self._out / TASK_FILE)
            self._text = ""


def _why_empty(plan: Plan) -> str:
    causes = "; ".join(f"{seconds:.1f} s: {cause}" for cause, seconds in plan.left_out.items())
    return f"no step to import, going by {plan.commands} ({causes or 'it is too short'})"
