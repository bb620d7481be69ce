"""`--help` in the usual Unix form. Typer's own shows Python's types, as in `--json <bool>`."""

from __future__ import annotations

import inspect
from typing import Any

from typer.core import TyperArgument, TyperCommand, TyperGroup


class Command(TyperCommand):
    """Lists the parameters under their headings, those that are required first."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [each for each in self.params if isinstance(each, TyperArgument)]
        required = [each for each in self.params if each.required and each not in arguments]
        return [*map(_as_typed, [*arguments, *required]), "[OPTIONS]"]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_help(self, ctx, formatter)


class Group(TyperGroup):
    """Lists the commands, each with the whole first line of its help."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_help(self, ctx, formatter)
        rows = [(name, _text(each).partition("\n")[0]) for name, each in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


def _write_help(command: Any, ctx: Any, formatter: Any) -> None:
    command.format_usage(ctx, formatter)
    formatter.write_paragraph()
    formatter.write_text(_text(command))
    sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
    for each in sorted(command.get_params(ctx), key=lambda each: not each.required):
        usual = "Arguments" if isinstance(each, TyperArgument) else "Options"
        heading = getattr(each, "rich_help_panel", None) or usual
        sections.setdefault(heading, []).append((_as_typed(each), _explanation(each)))
    for heading, rows in sections.items():
        if rows:
            with formatter.section(heading):
                formatter.write_dl(rows)


def _text(command: Any) -> str:
    return inspect.cleandoc(command.help)


def _as_typed(parameter: Any) -> str:
    if isinstance(parameter, TyperArgument):
        name = f"{parameter.metavar}{'...' if parameter.nargs < 0 else ''}"
        return name if parameter.required else f"[{name}]"
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar}"


def _explanation(parameter: Any) -> str:
    has_default = parameter.default not in (None, "") and not getattr(parameter, "is_flag", False)
    return f"{parameter.help} [default: {parameter.default}]" if has_default else parameter.help
