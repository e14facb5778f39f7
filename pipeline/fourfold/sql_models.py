"""Render the models in sql/, which are Jinja macros laid out as a dbt package."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import jinja2

FOLDER = Path(import_module("fourfold.sql").__path__[0])
CACHE = FOLDER / "__pycache__"
MACRO = re.compile(r"\{% macro (\w+)")
MAX_RENDERED = 1000


class Returned(Exception):
    """Carries the value of dbt's `return` out of its macro."""


class Bytecode(jinja2.FileSystemBytecodeCache):
    """Compiling the macros takes longer than a small run. As with Python's own cache, failing to write is no error."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


class Package:
    """The macros by name, as dbt gives them under `fourfold`."""

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in files_by_macro():
            raise AttributeError(name)
        macro = getattr(environment().get_template(files_by_macro()[name]).module, name)

        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return macro(*args, **kwargs)
            except Returned as returned:
                return returned.args[0]

        setattr(self, name, call)
        return call


macros = Package()
rendered: dict[str, str] = {}


@cache
def sources() -> dict[str, str]:
    return {
        path.relative_to(FOLDER).as_posix(): path.read_text("utf-8") for path in sorted(FOLDER.glob("macros/**/*.sql"))
    }


@cache
def files_by_macro() -> dict[str, str]:
    return {name: file for file, text in sources().items() for name in MACRO.findall(text)}


@cache
def environment() -> jinja2.Environment:
    def give_back(value: object) -> None:
        raise Returned(value)

    made = jinja2.Environment(
        loader=jinja2.DictLoader(sources()),
        bytecode_cache=Bytecode(str(CACHE)),
        extensions=["jinja2.ext.do"],
        undefined=jinja2.StrictUndefined,
    )
    made.globals.update({"fourfold": macros, "return": give_back})
    return made


def render(model: str, *args: object, **options: object) -> str:
    """A model's SQL. Its arguments are SQL too, so a user's text enters as a literal or a quoted name."""
    call = repr((model, args, options))
    if (text := rendered.get(call)) is None:
        if len(rendered) >= MAX_RENDERED:
            rendered.clear()
        text = rendered[call] = getattr(macros, model)(*args, **options)
    return text
