"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import List, Optional

from typer import Argument, Option
from typing_extensions import Annotated

Folders = Annotated[
    List[Path], Argument(metavar="PATH", help="Folders of episodes, or episodes by path or name.")
]
Tags = Annotated[
    Optional[List[str]],
    Option(metavar="NAME", help="Use only episodes with this tag. Repeat it to allow others."),
]
SkippedTags = Annotated[
    Optional[List[str]],
    Option(metavar="NAME", help="Leave out episodes with this tag. Repeatable."),
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Task = Annotated[
    str, Option(metavar="TASK", help="A shipped task's name, such as stepfield, or a YAML file.")
]
TaskOfModel = Annotated[
    str, Option(metavar="TASK", help="A task's name or YAML file. By default, the model's.")
]
Robot = Annotated[
    str, Option(metavar="ROBOT", help="A robot's name or YAML file, in place of the task's own.")
]
Episodes = Annotated[int, Option(metavar="N", help="How many episodes.")]
Seed = Annotated[
    int, Option(metavar="N", help="The first episode's seed; the others count up from it.")
]
Jobs = Annotated[int, Option(metavar="N", help="Worker processes; 0 means one per core.", min=0)]
Ray = Annotated[
    str, Option(metavar="HOST:PORT", help="Use the workers of the Ray cluster at this address.")
]
Difficult = Annotated[bool, Option("--difficult", help="Start in the task's difficult situations.")]
Vary = Annotated[
    bool, Option(help="On stepfields: vary friction, mass, noise and camera pose by episode.")
]
Plugins = Annotated[
    Optional[List[str]],
    Option(metavar="package.module:Class", help="Register a plug-in that is not installed."),
]
