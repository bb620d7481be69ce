"""Torch's optimisers crash a process in which MuJoCo has rendered, as it may have in this."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CUDA_CHECKS = Path(__file__).with_name("cuda_checks.py")


def run_apart(checks, **variables):
    words = [sys.executable, "-m", "pytest", "-q", *checks]
    result = subprocess.run(words, capture_output=True, env={**os.environ, **variables})
    assert result.returncode == 0, (result.stdout + result.stderr).decode()


def test_the_network_checks_pass_on_a_cpu():
    checks = set(CUDA_CHECKS.parent.glob("*_checks.py")) - {CUDA_CHECKS}
    run_apart(sorted(checks), CUDA_VISIBLE_DEVICES="")


@pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")
def test_the_network_checks_pass_on_a_gpu():
    run_apart([CUDA_CHECKS])
