"""How often a clone pauses when its world is changed, and how often when it is not.

Lights and floor are changed in the MuJoCo model. A cover is drawn over the rendered image, with
the sensor's noise. A range imager heeds neither light nor colour, so a model on terrain is given
only the cover. Furnished rooms have every kind of floor, so theirs is not changed.

Each picture in `--photos` is shown to the model's score as 20 crops, half of them mirrored.
"""

import argparse
import json
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from understudy.config.loading import revise
from understudy.control.drivers import settings_for
from understudy.encoders.image import shrink
from understudy.policies.model import read_model
from understudy.sim import sensors
from understudy.sim.mujoco.textures import paint
from understudy.sim.seeds import evaluation_seeds, training_seeds
from understudy.sim.simulation import Setup
from understudy.sim.workers import Workers

STEPS, CROPS = 3, 20
# Hue in degrees, saturation and value, each as (least, greatest).
FLOORS = {
    "wood": ((22, 38), (0.45, 0.7), (0.35, 0.75)),
    "concrete": ((0, 60), (0, 0.08), (0.4, 0.7)),
    "white tile": ((0, 360), (0, 0.05), (0.85, 1)),
    "black rubber": ((0, 360), (0, 0.1), (0.05, 0.18)),
    "green lino": ((90, 150), (0.35, 0.7), (0.35, 0.7)),
    "red carpet": ((-15, 10), (0.6, 0.85), (0.35, 0.6)),
}
COVERS = {
    "cap": ((0, 360), (0, 0.2), (0, 0.06)),
    "hand": ((0, 20), (0.5, 0.85), (0.1, 0.45)),
    "tape": ((30, 50), (0.3, 0.7), (0.25, 0.6)),
    "paper": ((0, 360), (0, 0.08), (0.3, 0.8)),
    "cloth": ((0, 360), (0.3, 0.8), (0.1, 0.35)),
}


def draw(kinds, seed):
    """Return the name of the seed's kind, and a colour of it as RGB from 0 to 1."""
    name, random = list(kinds)[seed % len(kinds)], np.random.default_rng([seed, 7])
    return name, paint(random, *kinds[name])


def another_floor(simulation, seed):
    name, colour = draw(FLOORS, seed)
    simulation.world.model.material("floor").rgba[:3] = colour
    return name


def lights_off(simulation, seed):
    """Only a glow is left, as from a door ajar."""
    model, glow = simulation.world.model, np.random.default_rng([seed, 7]).uniform(0, 0.2)
    model.vis.headlight.ambient *= glow
    model.light_diffuse *= glow
    return "dark"


def covered_lens(simulation, seed):
    name, colour = draw(COVERS, seed)
    random = np.random.default_rng([seed, 8])
    mottle = random.uniform(0.7, 1.3, (3, 4))

    def cover(message):
        light = cv2.resize(mottle, (message.width, message.height))[..., None] * colour * 255
        rgb = (light + random.normal(0, 2, light.shape)).clip(0, 255).astype(np.uint8)
        return sensors.colour_image(message.header, rgb)

    def too_near(message):
        return sensors.depth_image(message.header, np.full((message.height, message.width), np.nan))

    alter(simulation, colour=cover, range=too_near)
    return name


def unchanged(simulation, seed):
    return "ordinary"


def alter(simulation, **by_kind):
    """Pass the world's messages of each kind through a function, until `trial` ends."""
    read, streams = simulation.world.read, simulation.setup.settings.robot.streams

    def altered(stream):
        reading, change = read(stream), by_kind.get(streams[stream].kind)
        return replace(reading, message=change(reading.message)) if change else reading

    simulation.world.read = altered


def trial(change, simulation, seed):
    """Return the variant, and whether the clone asked for help."""
    simulation.reset(seed, lazy=True)
    variant, steps = change(simulation, seed), []
    simulation.run(f"trial-{seed}", steps.append)
    vars(simulation.world).pop("read", None)
    return variant, any(each.choice.needs_help for step in steps for each in step.proposals)


def photographs(model, folder):
    """Return how many crops of each photograph are novel to a model of one camera."""
    (name,) = (name for name, encoder in model.encoders.items() if len(encoder.shape) == 3)
    novelty, size = model.card.novelty[name], model.encoders[name].shape[1::-1]
    score, random, caught = novelty.scorer(), np.random.default_rng(0), {}
    for path in sorted(folder.glob("*.jpg")):
        rgb, novel = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB), 0
        for number in range(CROPS):
            height, width = (np.array(rgb.shape[:2]) * random.uniform(0.7, 1)).astype(int)
            top, left = random.integers(np.subtract(rgb.shape[:2], (height, width)) + 1)
            crop = rgb[top : top + height, left : left + width][:, :: (-1) ** number]
            novel += score(shrink(crop.copy(), size)) > novelty.threshold
        caught[path.stem] = [novel, CROPS]
    return caught


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--training-seeds", action="store_true", help="for tuning")
    parser.add_argument("--difficult", action="store_true", help="difficult starts")
    parser.add_argument("--photos", type=Path, help="score these photographs, and do not drive")
    parser.add_argument("--jobs", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()

    model = read_model(given.model)
    if not model.card.novelty:
        raise SystemExit(f"{given.model} has no novelty score; train it again")
    if given.photos:
        print(json.dumps(photographs(model, given.photos)))
        return
    seeds = (training_seeds if given.training_seeds else evaluation_seeds)(
        given.seed, given.episodes
    )
    # With loops unwatched, every request for help is one of novelty.
    whole = settings_for(given.model, changes={"task": {"watch": {"loops": False}}})
    brief = revise(whole, changes={"task": {"step_limit": STEPS}})
    in_colour = any(whole.robot.streams[stream].kind == "colour" for stream in model.streams)
    changes = (lights_off, another_floor) if in_colour else ()
    if whole.task.pick and whole.task.pick.scene == "furnished":
        changes = (lights_off,)
    results, workers = {}, Workers(given.jobs)
    for change in (covered_lens, *changes, unchanged):
        setup = Setup(whole if change is unchanged else brief, given.model, given.difficult)
        runs = list(workers.run(partial(trial, change), [setup], seeds))
        tried, paused = Counter(name for name, _ in runs), Counter(name for name, it in runs if it)
        variants = {name: [paused[name], count] for name, count in sorted(tried.items())}
        count = sum(paused.values())
        results[change.__name__] = {"paused": count, "episodes": len(runs), "variants": variants}
        if not given.json:
            parts = ", ".join(f"{name} {some}/{of}" for name, (some, of) in variants.items())
            print(f"{change.__name__:14} paused in {count / len(runs):6.1%}  ({parts})")
    if given.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
