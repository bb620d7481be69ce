"""Putting the page together. Templates escape all text, and the page may load nothing."""

from __future__ import annotations

import base64
import hashlib
import io
from itertools import islice
from pathlib import Path
from typing import Any, Sequence

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from understudy.datasets.reader import Episode
from understudy.evaluation.scores import percent
from understudy.policies.model import Model
from understudy.policies.tree import Tree
from understudy.training.examples import Reporter
from understudy.workflows.report.data import describe_data
from understudy.workflows.report.diagram import lay_out
from understudy.workflows.report.growth import grow_trees
from understudy.workflows.report.results import Table
from understudy.workflows.report.viewer import Viewer, choose_episodes

HERE = Path(__file__).parent
MAX_RULE_LINES = 2_000


def render(
    episodes: Sequence[Episode], model: Model | None, tables: Sequence[Table], reporter: Reporter
) -> str:
    """Return the page, given episodes of one task that the model, if any, fits."""
    chosen = choose_episodes(episodes, model)
    viewed = list(reporter.track(map(Viewer(model).episode, chosen), len(chosen), "viewer"))
    if len(chosen) < len(episodes):
        reporter.say(f"The viewer has room for {len(chosen)} of the {len(episodes)} episodes.")
    tree = _tree(model) if model else None
    growth = grow_trees(episodes, model.card, reporter) if model and tree else None

    environment = Environment(
        loader=FileSystemLoader(HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=percent, number="{:,.0f}".format)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    settings, script = episodes[0].header.settings, (HERE / "viewer.js").read_text("utf-8")
    return environment.get_template("page.html.j2").render(
        settings=settings,
        actions=list(settings.task.actions),
        data=describe_data(episodes),
        tables=tables,
        model=model,
        tree=tree,
        curves=_curves(model) if model and model.card.training.curves else None,
        growth=growth,
        viewed=viewed,
        style=(HERE / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _tree(model: Model) -> dict[str, Any] | None:
    tree = model.predictor
    if not isinstance(tree, Tree):
        return None
    return {
        "knots": lay_out(tree),
        "rules": list(islice(tree.rules(model.card.actions), MAX_RULE_LINES)),
        "lines": max(1, len(tree.nodes) - 1),
    }


def _curves(model: Model) -> str:
    from understudy.training.curves import draw_curves  # A tree needs no matplotlib.

    drawing = io.BytesIO()
    draw_curves(model.card.training).savefig(drawing, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.getvalue()).decode()}"
