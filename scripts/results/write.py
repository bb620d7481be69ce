"""Write a section of docs/results.md from what scripts/reproduce left in a folder."""

from __future__ import annotations

import json
import re
from pathlib import Path

import typer
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from understudy.episode import EpisodeResult
from understudy.evaluation.scores import Score, paired_p_value, percent
from understudy.files import atomic
from understudy.policies.model import read_model


def with_section(page: str, section: str) -> str:
    """Return a page with a section in the place of the one that has its heading, or at the end."""
    sections = re.split(r"(?m)^(?=## )", page)
    by_heading = {text.partition("\n")[0]: text for text in (*sections, section.lstrip())}
    return "\n\n".join(text.strip() for text in by_heading.values()) + "\n"


def main(section: str, folder: Path, page: Path) -> None:
    def has(name: str) -> bool:
        return (folder / "results" / f"{name}.json").exists()

    def result(name: str):
        return json.loads((folder / "results" / f"{name}.json").read_text())

    def runs(name: str) -> list[EpisodeResult]:
        keys = ("outcome", "steps", "interventions")
        return [EpisodeResult(*map(run.get, keys)) for run in result(name)[0]["runs"]]

    def score(name: str) -> Score:
        return Score.of(runs(name))

    def rate(name: str) -> str:
        low, high = map(percent, score(name).interval)
        return f"{100 * score(name).success_rate:g}% ({low[:-1]}–{high})"

    def p(name: str, other: str) -> str:
        value = paired_p_value(runs(name), runs(other))
        return f"{value:.2g}" if value >= 0.001 else "< 0.001"

    def training(model: str):
        return read_model(folder / model).card.training

    def steps(model: str) -> str:
        return f"{sum(training(model).histogram.values()):,}"

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    helpers = (has, result, runs, score, rate, p, training, steps, percent)
    template = environment.get_template(f"{section}.md.j2")
    text = template.render({helper.__name__: helper for helper in helpers})
    with atomic(page) as scratch:
        scratch.write_text(with_section(page.read_text("utf-8"), text), "utf-8")


if __name__ == "__main__":
    typer.run(main)
