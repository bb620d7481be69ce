"""Check that `collect`, `dagger` and `evaluate` give on a Ray cluster what they give without one.

    scripts/run python benchmarks/ray_cluster.py

The cluster lives in Linux namespaces of its own, with no network but loopback, and ends with this
script. The commands keep their files on a mount that the cluster's workers cannot see.
"""

import ctypes
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from understudy.datasets.folder import find_episodes

PROGRAMS = Path(sys.executable).parent
PORT, CLONE_NEWNS = 6379, 0x20000
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def start_cluster(folder):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    options = (
        f"--head --block --node-ip-address 127.0.0.1 --port {PORT} --num-cpus 2 "
        "--include-dashboard false --disable-usage-stats --object-store-memory 200000000"
    )
    line = [PROGRAMS / "ray", "start", *options.split(), "--temp-dir", folder]
    head = subprocess.Popen(line, stdout=subprocess.DEVNULL)
    while not (folder / "ray_current_cluster").exists():
        assert head.poll() is None, "Ray did not start"
        time.sleep(0.5)


def hide_from_cluster(folder):
    assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], check=True)
    os.chdir(folder)


def understudy(line):
    command = [PROGRAMS / "understudy", *line.split(), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def results(name, workers):
    """Return all that the three commands produce, but for the names of files."""
    understudy(
        f"collect --task short.yaml --field field.csv --episodes 2 --out {name}/demos {workers}"
    )
    understudy(
        f"dagger {name}/demos --into {name}/rounds --model tree --out {name}/clone.json "
        f"--rounds 1 --episodes 2 {workers}"
    )
    scores = understudy(f"evaluate {name}/clone.json straight --episodes 2 {workers}")
    episodes = sorted(find_episodes([name]), key=lambda episode: episode.header.seed)
    steps = [step for episode in episodes for step in episode.steps()]
    return (
        [
            (step.action, step.label, step.snapshot["range"].message.data.tobytes())
            for step in steps
        ],
        json.loads(Path(name, "clone.json").read_text())["tree"],
        [score["runs"] for score in scores],
    )


def main():
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert os.getpid() == 1 and not routes, "the cluster would not be on its own"
    folder = Path(sys.argv[1])
    (folder / "token").write_text(secrets.token_hex())
    os.environ.update(QUIET, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN_PATH=str(folder / "token"))
    start_cluster(folder / "ray")
    hide_from_cluster(folder / "driver")
    Path("short.yaml").write_text("{extends: stepfield, step_limit: 6}")
    Path("field.csv").write_text("\n".join(["4.5,9,4.5,9,9,4.5,9,4.5,4.5,9,9"] * 11))
    same = results("cluster", f"--ray 127.0.0.1:{PORT}") == results("local", "--jobs 1")
    print(f"Episodes, the tree and its scores {'are the same' if same else 'differ'} on Ray")
    return not same


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(main())
    with tempfile.TemporaryDirectory() as scratch:
        apart = "unshare --map-root-user --net --pid --mount-proc --kill-child"
        sys.exit(subprocess.run([*apart.split(), sys.executable, __file__, scratch]).returncode)
