"""What the stepfield results need that no `understudy` command gives."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnx
import typer
from onnx import numpy_helper

from understudy.config import load_settings
from understudy.policies.model import read_model
from understudy.policies.network import seal
from understudy.sim.seeds import evaluation_seeds
from understudy.sim.simulation import Setup, Simulation
from understudy.tasks.stepfield.sim.fields import LEVELS, random_course
from understudy.tasks.stepfield.teacher import NETWORK

LAST_LAYER = "0.net.head.5."
app = typer.Typer()


@app.command()
def field() -> None:
    """Print one `paper` course as a table of heights in cm."""
    heights = random_course(np.random.default_rng(0), LEVELS["paper"])
    np.savetxt(sys.stdout, 100 * heights, fmt="%g", delimiter=",")


@app.command()
def walls(episodes: int) -> None:
    """Print how many of the blind driver's interventions come at a wall."""
    simulation = Simulation(Setup(load_settings("stepfield"), "forward"))
    world, at_wall = simulation.world, []
    free = world.intervene

    def note_and_free() -> None:
        at_wall.append(world.chassis.at_wall)
        free()

    with patch.object(world, "intervene", note_and_free):
        for seed in evaluation_seeds(0, episodes):
            simulation.reset(seed, lazy=True)
            simulation.run(f"trial-{seed}")
    print(json.dumps({"runs": episodes, "interventions": len(at_wall), "at_wall": sum(at_wall)}))


@app.command()
def teacher(clone: Path, out: Path) -> None:
    """Write the teacher's network as a model with a map CLONE's card, for `train --from`."""
    model, card = onnx.load(NETWORK), read_model(clone).card
    for each in model.graph.initializer:
        if each.name.startswith(LAST_LAYER):  # It has further outputs, which the graph discards.
            kept = numpy_helper.to_array(each)[: len(card.actions)]
            each.CopyFrom(numpy_helper.from_array(kept, each.name))
    del model.graph.value_info[:]
    out.write_bytes(seal(model.SerializeToString(), card))


if __name__ == "__main__":
    app()
