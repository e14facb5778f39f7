"""Build Typer's parameters from plain descriptions, such as the fields of a job."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import Field
from functools import partial
from inspect import Parameter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from fourfold.job import COMMA_LISTS, DEFAULT_STORE, OPTIONS, flag

NUMBERS: set[str] = set()  # the names of the parameters that are not text or switches


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spare_checks(self.get_params(ctx))
        return super().parse_args(ctx, args)


class Command(TyperCommand):
    """Help in groups, as plain text: Typer's own groups import rich, which takes as long as a small run."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spare_checks(self.get_params(ctx))
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                kind = "Options" if isinstance(parameter, TyperOption) else "Arguments"
                groups[getattr(parameter, "rich_help_panel", None) or kind].append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


def spare_checks(parameters: Iterable[Any]) -> None:
    """Typer's checks import pydantic, which is as slow. Only --help, a number or a missing argument needs them."""

    def process_value(parameter: Any, ctx: Any, value: Any) -> Any:
        is_number = parameter.name in NUMBERS and isinstance(value, str)
        if is_number or (parameter.callback and value) or (parameter.required and value is None):
            return type(parameter).process_value(parameter, ctx, value)
        return list(value) if isinstance(value, tuple) else value

    for parameter in parameters:
        parameter.process_value = partial(process_value, parameter)


def keyword(name: str, kind: Any, default: Any, about: str, metavar: str | None = None, **more: Any) -> Parameter:
    if kind in (int, float, int | None, float | None):
        NUMBERS.add(name)
    info = typer.Option(flag(name.rstrip("_")), help=about, metavar=metavar, show_default=bool(default), **more)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])


def argument(name: str, kind: Any, about: str, default: Any = Parameter.empty) -> Parameter:
    info = typer.Argument(help=about, metavar=name.upper() + "..." * (kind == list[str]), show_default=False)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])


def job_option(spec: Field[Any]) -> Parameter:
    """An option of `run`. It defaults to None, which tells a flag that was left out from one that was given."""
    kind, about = spec.metadata["kind"], spec.metadata["about"]
    metavar = "|".join(kind) if isinstance(kind, tuple) else spec.metadata["metavar"] or None
    if spec.default == () and spec.name not in COMMA_LISTS:
        kind = list[str]
    elif kind not in (int, float, bool):
        kind = str
    about += f" Default {DEFAULT_STORE if spec.name == 'db' else spec.default}." * bool(spec.default)
    return keyword(spec.name, kind | None, None, about, metavar, rich_help_panel=spec.metadata["group"])


def shared(*names: str) -> list[Parameter]:
    return [job_option(OPTIONS[name]) for name in names]
