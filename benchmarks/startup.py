"""Time `understudy --help` against a bare Python and a one-command typer program.

    scripts/run python benchmarks/startup.py [ROUNDS]

It also lists any heavy library that the help loads, which should be none.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from harness import interleaved

OURS = [sys.executable, str(Path(sys.executable).with_name("understudy")), "--help"]
CONTENDERS = {
    "python, doing nothing": [sys.executable, "-c", ""],
    "typer's own help": [sys.executable, "-c", "import typer; typer.run(lambda: 0)", "--help"],
    "understudy --help": OURS,
}
HEAVY = {"cv2", "mujoco", "numpy", "pydantic", "rosbags", "rospy", "scipy", "sklearn", "torch"}

run = partial(subprocess.run, check=True, capture_output=True, text=True)


def main(rounds=20):
    imports = run([OURS[0], "-X", "importtime", *OURS[1:]]).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    seconds = interleaved({name: partial(run, words) for name, words in CONTENDERS.items()}, rounds)
    for name, median in seconds.items():
        print(f"{name:<24}{median * 1000:6.0f} ms")
    _, peer, ours = seconds.values()
    print(f"{ours / peer:.2f}× typer's own. Heavy imports: {', '.join(HEAVY & loaded) or 'none'}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
