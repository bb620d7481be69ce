"""docs/python.md, run as it is written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from support.episodes import write_driving

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
COMMAND = Path(sys.executable).with_name("understudy")


def run(*command, cwd):
    """Always in another process, as torch's optimisers crash one in which MuJoCo has rendered."""
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_pages_models_and_policy_steer_well_on_another_day(tmp_path):
    write_driving(tmp_path / "episodes", count=400)
    write_driving(tmp_path / "next_day", "later", count=50, seed=1)
    *program, policy = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    (tmp_path / "page.py").write_text("\n".join(program))
    (tmp_path / "my_policies.py").write_text(policy)
    assert "(400, 48, 64, 3) (400, 2)" in run(sys.executable, "page.py", cwd=tmp_path)

    lines = re.findall(r"^understudy (.*)", PAGE, re.MULTILINE)
    lines = [line.split() for line in lines if line.startswith("evaluate")]
    models, own = (json.loads(run(COMMAND, *line, "--json", cwd=tmp_path)) for line in lines)
    assert [each["r2"]["angular"] > 0.8 for each in (*models, own)] == [True] * 3
    assert [(each["novel"], each["trained_on"]) for each in models] == [(0, [])] * 2


def test_the_torch_checks_pass():
    checks = Path(__file__).with_name("torch_checks.py")
    assert "passed" in run(sys.executable, "-m", "pytest", "-q", checks, cwd=checks.parents[2])


def test_importing_loads_nothing_and_a_data_set_needs_no_torch(tmp_path):
    write_driving(tmp_path, count=3)
    program = (
        "import sys, understudy; assert 'numpy' not in sys.modules; "
        "understudy.load_dataset('.')[0];"
        "print(sorted({'torch', 'sklearn', 'mujoco', 'rospy'} & set(sys.modules)))"
    )
    assert run(sys.executable, "-c", program, cwd=tmp_path) == "[]\n"
