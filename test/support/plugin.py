"""Installing examples/plugin where only the processes of one test will find it."""

import shutil
import subprocess
import sys

from support.shared import ROOT

PATROL = ROOT / "examples" / "plugin" / "patrol.yaml"


def install_plugin(folder):
    """Return the folder to put on PYTHONPATH."""
    source = shutil.copytree(PATROL.parent, folder / "source")  # Building leaves files behind.
    options = ["--quiet", "--no-index", "--no-build-isolation", "--target", folder / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    return folder / "site"
