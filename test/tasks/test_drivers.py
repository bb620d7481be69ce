import json

from support.shared import ROOT
from understudy.tasks.drivers import settings_for

MODEL = ROOT / "test" / "fixtures" / "format-1" / "model.json"


def test_a_model_can_tighten_a_limit_but_neither_loosen_one_nor_start_a_program(tmp_path):
    document = json.loads(MODEL.read_text())
    robot = document["card"]["settings"]["robot"]
    robot["driver_launch"] = "evil_package evil.launch"
    robot["safety"].update(max_roll=3.0, max_pitch=0.2)
    (tmp_path / "model.json").write_text(json.dumps(document))
    robot = settings_for(str(tmp_path / "model.json")).robot
    assert (robot.driver_launch, robot.safety.max_roll, robot.safety.max_pitch) == (None, 0.7, 0.2)
