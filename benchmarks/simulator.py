"""Time a step of each simulator against bare MuJoCo doing the same physics and pictures.

    scripts/run python benchmarks/simulator.py [ROUNDS]

Ours is `observe`, `judge` and `act` over an episode's actions: every stream as a message,
and at each tick the executor, its hazards, the drives, odometry and the accelerometer. The peer
sets the same controls and calls `mj_step` once a tick, then at each step gets the same images from
`mujoco.Renderer`. A stricter peer takes a camera's colour and depth from one pass, as ours does.
The time that ours spends adding noise to images is measured and taken off. No side runs a policy,
but ours checks for unseen ground and looks for the block before a grasp. Times are CPU times.
"""

import copy
import sys
import time
from functools import partial

import numpy as np

import understudy.sim.mujoco  # noqa: F401  It chooses MuJoCo's renderer.

# isort: split
import mujoco
from harness import interleaved

from understudy.config import load_settings
from understudy.config.scene import with_scene
from understudy.control.loop import carry_out
from understudy.control.task import task_for
from understudy.messages import Choice, StepId
from understudy.sim.camera_noise import CameraNoise
from understudy.sim.in_process import SimEnvironment
from understudy.sim.mujoco.camera import Renderer
from understudy.sim.simulation import Setup, Simulation
from understudy.tasks.stepfield.sim import noise as caster_noise

SEED = 1
CASES = {  # The driver, the images of a step, their size, and physics steps in a tick.
    "stepfield": ("expert", {"range": ["depth"], "colour": ["colour"]}, (160, 124), 2),
    "pick": ("expert", dict.fromkeys(["head", "overhead"], ("colour", "depth")), (320, 240), 4),
}
noise_seconds = [0.0]


def count_as_noise(owner, name):
    plain = getattr(owner, name)

    def timed(*arguments):
        began = time.process_time()
        result = plain(*arguments)
        noise_seconds[0] += time.process_time() - began
        return result

    setattr(owner, name, timed)


def compare(task, rounds):
    driver, images, size, substeps = CASES[task]
    simulation = Simulation(Setup(load_settings(task), driver))
    world, steps = simulation.world, []
    physics = getattr(world, "chassis", world)
    model, data = physics.model, physics.data
    controls = data.ctrl if model.nu else model.geom_surfacevel
    simulation.reset(SEED)
    assert simulation.run("benchmark", steps.append).success
    actions = [step.action for step in steps if step.action]

    def ours(on_step=lambda: None, on_tick=lambda: None):
        simulation.reset(SEED)
        skill = task_for(simulation.setup.settings)
        environment = SimEnvironment(world, skill, "expert", {}, on_tick)
        observe = environment.observe
        environment.observe = lambda *step: (on_step(), observe(*step))[1]
        for number, action in enumerate(actions):
            snapshot = environment.observe(StepId("benchmark", number), "")
            environment.judge()
            carry_out(environment, skill, snapshot, "expert", Choice(action))

    def note_tick():
        script[-1].append(None if np.array_equal(controls, last) else controls.copy())
        last[:] = controls

    script, last = [], np.full_like(controls, np.nan)
    ours(lambda: script.append([]), note_tick)
    end = data.qpos.copy()

    def bare(render):
        simulation.reset(SEED)
        for ticks in script:
            for camera, kinds in images.items():
                render(camera, kinds)
            for changed in ticks:
                if changed is not None:
                    controls[:] = changed
                mujoco.mj_step(model, data, substeps)
        assert np.array_equal(data.qpos, end), "the two sides ran different physics"

    stock, single = mujoco.Renderer(model, *size[::-1]), Renderer(copy.copy(model), *size)

    def render(camera, kinds):
        stock.update_scene(data, camera)
        for kind in kinds:
            (stock.enable_depth_rendering if kind == "depth" else stock.disable_depth_rendering)()
            stock.render()

    noise_seconds[0] = 0.0
    sides = {
        "ours": ours,
        "bare": lambda: bare(render),
        "strict": lambda: bare(lambda camera, _: single.render(data, camera)),
    }
    seconds = interleaved(sides, rounds, time.process_time)
    noise = noise_seconds[0] / rounds
    seconds["ours"] -= noise
    ms = {side: 1e3 * each / len(actions) for side, each in {**seconds, "noise": noise}.items()}
    print(
        f"{task}, {len(actions)} steps: ours {ms['ours']:.1f} ms a step and {ms['noise']:.1f} of "
        f"noise; bare MuJoCo {ms['bare']:.1f} ms: {ms['ours'] / ms['bare']:.2f}×; "
        f"with one pass a camera {ms['strict']:.1f} ms: {ms['ours'] / ms['strict']:.2f}×"
    )
    for each in (single, world):
        each.close()
    stock.close()


def furnished_against_plain(rounds):
    """Time whole steps, with every stream and the noise, through the same actions."""
    simulations, steps = {}, []
    for scene in ("furnished", "plain"):
        settings = with_scene(load_settings("pick"), {"scene": scene})
        simulations[scene] = Simulation(Setup(settings, "expert"))
    simulations["plain"].reset(SEED)
    simulations["plain"].run("benchmark", steps.append)
    moves = [step.action for step in steps if step.action not in ("", "grasp")]

    def drive(simulation):
        simulation.reset(SEED)
        skill = task_for(simulation.setup.settings)
        environment = SimEnvironment(simulation.world, skill, "expert", {})
        for number, action in enumerate(moves):
            snapshot = environment.observe(StepId("benchmark", number), "")
            environment.act(snapshot, "expert", Choice(action))

    sides = {scene: partial(drive, simulation) for scene, simulation in simulations.items()}
    furnished, plain = map(interleaved(sides, rounds, time.process_time).get, sides)
    print(
        f"pick, {len(moves)} steps of the base: furnished {1e3 * furnished / len(moves):.1f} ms a "
        f"step, plain {1e3 * plain / len(moves):.1f} ms: {furnished / plain:.2f}×"
    )


def main(rounds=9):
    for name in ("noisy_depth", "noisy_colour"):
        count_as_noise(caster_noise, name)
    for name in ("depth", "colour"):
        count_as_noise(CameraNoise, name)
    for task in CASES:
        compare(task, rounds)
    furnished_against_plain(rounds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
