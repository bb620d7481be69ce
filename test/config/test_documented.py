import re
from typing import Optional, get_args, get_origin

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo
from ruamel.yaml import YAML

from support.shared import ROOT
from understudy import registry
from understudy.config import Settings, load_settings

PAGE = (ROOT / "docs" / "configuration.md").read_text(encoding="utf-8")
DOCUMENTED = {
    f"{section}.{key}": default
    for section, text in re.findall(r"^### `(\S+)`\n(.*?)(?=^#|\Z)", PAGE, re.M | re.S)
    for key, default in re.findall(r"^\| `(\w+)` \| (.*?) \|", text, re.M)
}


def fields(annotation, path):
    """Yield the dotted path and the field of every key within a type."""
    own = getattr(annotation, "model_fields", {})
    if group := getattr(annotation, "section_group", None):
        optional = {name: Optional[registry.find(group, name)] for name in registry.names(group)}
        own = {
            **own,
            **{k: FieldInfo.from_annotated_attribute(v, None) for k, v in optional.items()},
        }
    for key, field in own.items():
        yield f"{path}.{key}", field
        yield from fields(field.annotation, f"{path}.{key}")
    step = {dict: ".NAME", tuple: ".N"}.get(get_origin(annotation), "")
    for inner in get_args(annotation):
        yield from fields(inner, path + step)


FIELDS = {
    path: field
    for part, own in Settings.model_fields.items()
    for path, field in fields(own.annotation, part)
}


def test_every_key_is_documented_and_no_other():
    assert DOCUMENTED.keys() == FIELDS.keys()


def test_the_documented_defaults_are_the_real_ones():
    for path, cell in DOCUMENTED.items():
        field = FIELDS[path]
        assert (cell == "required") == field.is_required(), path
        if cell.startswith("`") and cell.endswith("`"):
            value = YAML(typ="safe").load(cell.strip("`"))
            assert TypeAdapter(field.annotation).validate_python(value) == field.default, path


def test_the_pages_example_does_what_it_says(tmp_path):
    (tmp_path / "task.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1])
    task = load_settings(str(tmp_path / "task.yaml")).task
    assert task.actions["forward"].linear == 0.15 and task.actions["forward"].closed_loop
    assert "small_forward" not in task.actions and list(task.views) == ["first"]
