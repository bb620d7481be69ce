"""Putting the page together. Templates escape all text, and the page may load nothing."""

from __future__ import annotations

import base64
import hashlib
import io
from itertools import islice
from pathlib import Path
from typing import Any, Sequence

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from understudy.control.viewer import viewers_for
from understudy.datasets.reader import Episode
from understudy.evaluation.scores import percent
from understudy.policies.model import Model
from understudy.policies.tree import Tree
from understudy.training.examples import Reporter
from understudy.workflows.report.clone import held_out
from understudy.workflows.report.data import describe_data
from understudy.workflows.report.diagram import lay_out, subtree
from understudy.workflows.report.disagreements import MAX_OF_EPISODE
from understudy.workflows.report.growth import grow_trees
from understudy.workflows.report.results import Table
from understudy.workflows.report.scores import Scored, validation_rows
from understudy.workflows.report.viewer import view_episodes

HERE = Path(__file__).parent
SCRIPTS = ("elements.js", "charts.js", "edits.js", "viewer.js", "episodes.js")
MAX_RULE_LINES = 2_000
"""Of the whole tree, and of each folded branch."""


def render(
    episodes: Sequence[Episode],
    model: Model | None,
    tables: Sequence[Table],
    scored: Sequence[Scored],
    reporter: Reporter,
) -> str:
    """Return the page, given episodes of one task that the model, if any, fits."""
    viewed = view_episodes(episodes, model, reporter)
    tree = _tree(model) if model else None
    growth = grow_trees(episodes, model.card, reporter) if model and tree else None

    environment = Environment(
        loader=FileSystemLoader(HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, number="{:,.0f}".format, duration=_duration)
    environment.globals.update(held_out=held_out, validation_rows=validation_rows)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    settings = episodes[0].header.settings
    script = "\n".join((HERE / name).read_text("utf-8") for name in SCRIPTS)
    sections = viewers_for(settings, model.card.settings if model else None)
    return environment.get_template("page.html.j2").render(
        settings=settings,
        actions=list(settings.task.actions),
        glossary={name: entry for each in sections for name, entry in each.glossary.items()},
        data=describe_data(episodes),
        tables=tables,
        scored=scored,
        model=model,
        tree=tree,
        curves=_curves(model) if model and model.card.training.curves else None,
        growth=growth,
        viewed=viewed,
        most_of_episode=MAX_OF_EPISODE,
        style=(HERE / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _tree(model: Model) -> dict[str, Any] | None:
    tree = model.predictor
    if not isinstance(tree, Tree):
        return None
    boxes, actions = lay_out(tree), model.card.actions
    tips = sorted(
        (box.row, place) for place, box in boxes.items() if box.leaves > 1 and not box.feature
    )
    folded = {place: _rules(subtree(tree, place), actions) for _, place in tips}
    return {"boxes": boxes, "folded": folded, "whole": _rules(tree, actions)}


def _rules(tree: Tree, actions: Sequence[str]) -> dict[str, Any]:
    lines = list(islice(tree.rules(actions), MAX_RULE_LINES))
    return {"lines": lines, "more": max(0, len(tree.nodes) - 1 - len(lines))}


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    parts = {"h": minutes // 60, "min": minutes % 60, "s": rest}
    return " ".join(f"{amount} {unit}" for unit, amount in parts.items() if amount) or "0 s"


def _curves(model: Model) -> str:
    from understudy.training.curves import draw_curves  # A tree needs no matplotlib.

    drawing = io.BytesIO()
    draw_curves(model.card.training).savefig(drawing, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
