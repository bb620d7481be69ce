"""The scene flags of `collect`, `evaluate` and `dagger`, which the tasks' sections declare."""

from __future__ import annotations

from typing import Any

import typer

from understudy.cli.help import Command


class SceneCommand(Command):
    """A command that adds the flags as it starts, since finding them imports every section."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from understudy.config.scene import scene_flags

        declared = {parameter.name for parameter in self.params}
        for flag, text in scene_flags().items():
            if flag not in declared:
                self.params.append(_option(flag, text))
        return super().parse_args(ctx, args)


def given_scene(context: typer.Context) -> dict[str, str]:
    """Return the value of each scene flag, which is empty if it was not given."""
    return context.meta.setdefault(__name__, {})


def _option(flag: str, text: str) -> Any:
    def keep(context: typer.Context, value: str) -> None:
        given_scene(context)[flag] = value

    option = typer.Option(
        "", f"--{flag.replace('_', '-')}", help=text, callback=keep, expose_value=False,
        metavar=flag.upper(), rich_help_panel="The simulated scene",
    )  # fmt: skip

    def holder(value: str = option) -> None:
        """Typer makes an option only from a function's parameter."""

    app = typer.Typer(add_completion=False)
    app.command()(holder)
    (made,) = typer.main.get_command(app).params
    made.name = flag
    return made
