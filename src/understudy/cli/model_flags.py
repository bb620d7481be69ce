"""The flags that `train` and `dagger` share. Each kind of model validates those that it takes."""

from __future__ import annotations

import inspect
import os
from dataclasses import asdict, dataclass, fields
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, List, Optional

from typer import Option
from typing_extensions import Annotated, get_type_hints

from understudy.errors import UnderstudyError

if TYPE_CHECKING:
    from understudy.training.learner import Learner

FORMATS = {".json": "JSON", ".onnx": "ONNX"}

_table = partial(Option, rich_help_panel="For tree, forest, svm and bayes")
_network = partial(Option, rich_help_panel="For lidar, map, mlp and resnet18")
_resnet = partial(Option, rich_help_panel="For resnet18")


@dataclass(frozen=True)
class ModelFlags:
    """A kind of model and its options, as they were typed."""

    model: Annotated[
        str,
        Option(
            metavar="KIND",
            help="tree, forest, svm, bayes or mlp (on features), map (on the elevation map), "
            "resnet18 (on images), lidar (on scans), or a plug-in's.",
        ),
    ]
    input: Annotated[
        Optional[List[str]],
        Option(metavar="NAME", help="Learn from this input of the task, or stream. Repeatable."),
    ] = None
    mirror: Annotated[
        Optional[bool],
        Option(help="Also learn each step's mirror image. By default, the task decides."),
    ] = None
    validate: Annotated[
        Optional[List[Path]],
        Option(metavar="PATH", help="Validate on these episodes, and never learn them."),
    ] = None
    hindsight: Annotated[
        Optional[bool],
        Option("--hindsight", help="Learn to reach goals: places where the robot later was."),
    ] = None
    option: Annotated[
        Optional[List[str]],
        Option(metavar="KEY=VALUE", help="An option of a plug-in's model. Repeatable."),
    ] = None
    without: Annotated[
        Optional[List[str]], _table(metavar="FEATURE", help="Leave a feature out. Repeatable.")
    ] = None
    min_leaf: Annotated[
        Optional[int],
        _table(metavar="N", help="A tree's least steps per leaf (J48's -M); 2 by default."),
    ] = None
    confidence: Annotated[
        Optional[float],
        _table(metavar="LEVEL", help="Lower prunes a tree more (J48's -C); 0.25 by default."),
    ] = None
    by_cost: Annotated[
        Optional[bool],
        _table("--by-cost", help="Teach a tree the cheapest action, by the labels' scores."),
    ] = None
    epochs: Annotated[Optional[int], _network(metavar="N", help="Passes over the data.")] = None
    from_: Annotated[
        Optional[Path], _network("--from", metavar="MODEL", help="Fine-tune this model.")
    ] = None
    view: Annotated[
        Optional[str],
        _resnet(metavar="VIEW", help="The task's camera: first (the default) or third."),
    ] = None
    depth: Annotated[Optional[bool], _resnet("--depth", help="Add depth as a fourth channel.")] = (
        None
    )
    size: Annotated[
        Optional[str],
        _resnet(
            metavar="HxW",
            help="The image's pixels. By default 96x128, 48x64 to drive, or 48x48 for a crop.",
        ),
    ] = None
    trunk: Annotated[
        Optional[str],
        _resnet(
            metavar="TRUNK",
            help="full, or light: three stages, twice as quick. Light is usual for driving.",
        ),
    ] = None
    no_augment: Annotated[
        Optional[bool], _resnet("--no-augment", help="Learn each frame just as it was recorded.")
    ] = None
    pretrained: Annotated[
        Optional[str],
        _resnet(
            metavar="WEIGHTS", help="A Hugging Face model, or a folder, with a model.safetensors."
        ),
    ] = None
    from_scratch: Annotated[
        Optional[bool],
        _resnet("--from-scratch", help="Start a continuous task without ImageNet's weights."),
    ] = None

    def given(self) -> dict[str, Any]:
        """Return the value of each flag by its name, which is None if it was not given."""
        return {key.rstrip("_"): None if v == [] else v for key, v in asdict(self).items()}

    def learner(self, out: Path) -> Learner:
        """Return the learner, or raise if a flag or the output's name does not suit it."""
        from understudy.training.learner import learner_for

        options = {key: value for key, value in self.given().items() if value is not None}
        for key in ("validate", "hindsight"):  # These choose the data, for any kind of model.
            options.pop(key, None)
        for pair in options.pop("option", ()):
            key, equals, value = pair.partition("=")
            if not equals:
                raise UnderstudyError(f"--option is KEY=VALUE, not {pair!r}")
            options[key.replace("-", "_")] = value
        learner = learner_for(options.pop("model"), **options)
        if out.suffix.lower() in FORMATS and out.suffix.lower() != learner.suffix:
            raise UnderstudyError(
                f"{out}: --model {self.model} is written as {FORMATS[learner.suffix]}, "
                f"so name it {learner.suffix}"
            )
        if not learner.distributed and os.environ.get("WORLD_SIZE", "1") != "1":
            raise UnderstudyError(
                f"--model {self.model} trains in one process; torchrun is for the networks"
            )
        return learner


def with_model_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Declare every field of `ModelFlags` in place of a command's parameter `flags`."""

    @wraps(command)
    def with_flags(**given: Any) -> None:
        flags = ModelFlags(**{field.name: given.pop(field.name) for field in fields(ModelFlags)})
        command(flags=flags, **given)

    declared = {}
    for owner in (command, ModelFlags):
        hints = get_type_hints(owner, include_extras=True)
        for name, each in inspect.signature(owner).parameters.items():
            declared[name] = each.replace(kind=each.KEYWORD_ONLY, annotation=hints[name])
    del declared["flags"]
    with_flags.__signature__ = inspect.Signature(list(declared.values()))  # type: ignore[attr-defined]
    with_flags.__annotations__ = {name: each.annotation for name, each in declared.items()}
    return with_flags
