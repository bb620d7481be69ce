"""How many times real time the wheeled simulator runs on one core, with no camera.

    scripts/run python benchmarks/wheeled.py [--policy POLICY] [--episodes N] [--worlds PATH]

It drives `navigate`'s Jackal as `evaluate` does: the reset, the physics, a 720-beam scan at each
step, the executor with and without its obstacle guard, and the judge. Times are CPU times.
"""

from __future__ import annotations

import time

import typer

from understudy.config import load_settings
from understudy.config.scene import with_scene
from understudy.policies.policy import Policy
from understudy.sim.simulation import Setup, Simulation


def main(policy: str = "pretrained", episodes: int = 20, worlds: str = "") -> None:
    choose, deciding = Policy.choose, [0.0]

    def timed(policy, snapshot):
        snapshot["scan"]  # Sensing is the simulator's work, whoever first asks for it.
        began = time.process_time()
        choice = choose(policy, snapshot)
        deciding[0] += time.process_time() - began
        return choice

    Policy.choose = timed
    for guarded in (True, False):
        changes = {"robot": {"safety": {"obstacle_guard": guarded}}}
        settings = with_scene(load_settings("navigate", changes=changes), {"worlds": worlds})
        simulation = Simulation(Setup(settings, policy))
        began, driven, deciding[0] = time.process_time(), 0.0, 0.0
        for seed in range(episodes):
            simulation.reset(seed, lazy=True)
            simulation.run("benchmark")
            driven += simulation.measures().seconds
        spent = time.process_time() - began
        print(
            f"obstacle guard {'on' if guarded else 'off'}, {driven:.0f} s driven: "
            f"{driven / spent:.0f}× real time, and "
            f"{driven / (spent - deciding[0]):.0f}× without the policy's decisions"
        )


if __name__ == "__main__":
    typer.run(main)
