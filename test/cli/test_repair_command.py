import json

from support.data_commands import understudy
from support.episodes import write_episode


def test_repair_reports_each_file_and_has_nothing_to_do_the_second_time(tmp_path):
    write_episode(tmp_path, "good")
    write_episode(tmp_path, "[red]killed", outcome=None)
    write_episode(tmp_path, "unbegun", steps=[], outcome=None)
    assert "understudy repair" in understudy("inspect", tmp_path).err

    first = understudy("repair", tmp_path)
    assert first.code == 0
    assert "[red]killed.bag.active: steps recovered: 5; outcome: interrupted" in first.out
    assert "unbegun.bag.active: no finished step" in first.out

    second = json.loads(understudy("repair", tmp_path, "--json").out)
    assert (second["repaired"], second["intact"]) == (0, 2)
    assert [file["outcome"] for file in second["files"]] == ["interrupted", "success"]
    assert understudy("inspect", tmp_path).code == 0


def test_a_file_beyond_repair_fails_the_command_but_not_the_other_files(tmp_path):
    (tmp_path / "a.bag").write_text("a shopping list")
    write_episode(tmp_path, "b", outcome=None)
    ran = understudy("repair", tmp_path)
    assert ran.code == 1
    assert "a.bag: not a ROS 1 bag" in ran.err
    assert (tmp_path / "b.bag").exists()


def test_a_missing_folder_is_one_line(tmp_path):
    ran = understudy("repair", tmp_path / "absent")
    assert (ran.code, ran.err) == (1, f"understudy: {tmp_path}/absent: no such folder or episode\n")
