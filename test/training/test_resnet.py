import subprocess
import sys
from pathlib import Path


def test_the_network_checks_pass_in_a_process_of_their_own():
    """Torch's optimisers crash a process in which MuJoCo has rendered, as it may have in this."""
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("resnet_checks.py")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
