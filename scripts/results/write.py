"""Write docs/results.md from what scripts/reproduce left: write.py FOLDER PAGE."""

from __future__ import annotations

import json
from pathlib import Path

import typer
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from understudy.episode import EpisodeResult
from understudy.evaluation.scores import Score, paired_p_value, percent
from understudy.files import atomic
from understudy.policies.model import read_model


def main(folder: Path, page: Path) -> None:
    def result(name: str):
        return json.loads((folder / "results" / f"{name}.json").read_text())

    def runs(name: str) -> list[EpisodeResult]:
        return [EpisodeResult(**run) for run in result(name)[0]["runs"]]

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
    text = environment.get_template("results.md.j2").render(
        result=result, score=score, rate=rate, p=p, training=training, steps=steps, percent=percent
    )
    with atomic(page) as scratch:
        scratch.write_text(text, "utf-8")


if __name__ == "__main__":
    typer.run(main)
