import subprocess
import sys
from pathlib import Path


def test_the_network_checks_pass_in_a_process_of_their_own():
    """Torch's optimisers crash a process in which MuJoCo has rendered, as it may have in this."""
    checks = sorted(Path(__file__).parent.glob("*_checks.py"))
    result = subprocess.run([sys.executable, "-m", "pytest", "-q", *checks], capture_output=True)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()
