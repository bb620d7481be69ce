"""The `understudy` command: one subcommand per module of this package."""

from __future__ import annotations

import importlib
import sys
from typing import Callable

import typer
from typing_extensions import Annotated, get_type_hints

from understudy import registry
from understudy.cli import options
from understudy.cli.help import Command, Group
from understudy.cli.output import err
from understudy.cli.scene import SceneCommand
from understudy.errors import UnderstudyError

COMMANDS = (
    "collect", "import_", "train", "evaluate", "dagger", "features", "inspect", "edit", "export",
    "repair", "report", "doctor", "calibrate",
)  # fmt: skip
SIMULATING = ("collect", "evaluate", "dagger")
EXTRAS = {
    "workstation": (
        "gymnasium", "jinja2", "joblib", "matplotlib", "mujoco", "pyarrow",
        "pypcd4", "skl2onnx", "sklearn",
    ),
    "torch": ("huggingface_hub", "onnxscript", "psutil", "safetensors", "torch", "torchvision"),
    "ray": ("ray",),
}  # fmt: skip
"""The modules that a robot's install leaves out, each under the smallest extra that has it."""

app = typer.Typer(
    help="Teach a ROS 1 robot by demonstration: record, train, run, correct.",
    cls=Group,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"understudy {version('understudy')}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", help="Print the version and exit.", callback=_print_version)
]


def _register_plugins(plugin: options.Plugins = None, version: Version = False) -> None:
    for path in plugin or ():
        registry.register_path(path)


def _evaluated(command: Callable[..., None]) -> Callable[..., None]:
    """Before Python 3.10, typer finds no option in an annotation that is still text."""
    command.__annotations__ = get_type_hints(command, include_extras=True)
    return command


app.callback()(_evaluated(_register_plugins))
for _name in COMMANDS:
    _module = importlib.import_module(f"understudy.cli.{_name}")
    _kind = SceneCommand if _name in SIMULATING else Command
    app.command(_name.rstrip("_"), cls=_kind)(_evaluated(getattr(_module, _name)))


def main() -> None:
    """Run a command. What the user can put right is one line on standard error."""
    try:
        app()
    except UnderstudyError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        if error.name in ("rosgraph", "rospy"):
            _fail("this command needs ROS; run it through scripts/run, or source your ROS first")
        for extra, modules in EXTRAS.items():
            if error.name in modules:
                install = f'in the Understudy folder, pip install ".[{extra}]"'
                _fail(f"this command needs {error.name}; {install}")
        raise


def _fail(message: str) -> None:
    err.print(f"understudy: {message}")
    sys.exit(1)
