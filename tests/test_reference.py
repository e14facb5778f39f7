"""docs/reference.md is generated from the commands' help and the store's comments. Run this file to rewrite it."""

import tempfile
from pathlib import Path

import typer.main

from fourfold import evaluate
from fourfold.cli.commands import app
from fourfold.store import catalog
from fourfold.store.shape import Shape
from support import DATA, ROOT

COOKBOOK = ROOT / "docs/sql.md"
PAGE = ROOT / "docs/reference.md"


def table(titles, rows):
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def commands():
    group = typer.main.get_command(app)
    for name, command in group.commands.items():
        context = command.make_context(f"fourfold {name}", [], resilient_parsing=True, terminal_width=110)
        yield f"### {name}\n\n```text\n{command.get_help(context)}\n```"


def views(store):
    described = {}
    for view in catalog.public_views():
        [(about,)] = store.sql(f"select comment from duckdb_views() where view_name = '{view}'").rows()
        query = f"select column_name, data_type, comment from duckdb_columns() where table_name = '{view}'"
        query += " order by column_index"
        columns = store.sql(query).rows()
        known = [f"`{name}`" for name, _, comment in columns if (name, comment) in described]
        fresh = [
            (f"`{name}`", kind.partition("(")[0], comment)
            for name, kind, comment in columns
            if (name, comment) not in described
        ]
        described |= {(name, comment): view for name, _, comment in columns}
        yield f"### {view}\n\n{about}"
        yield from [f"As above: {', '.join(known)}."] * bool(known) + [
            table(["column", "type", "meaning"], fresh)
        ] * bool(fresh)


def macros(store):
    query = """
        select '`' || function_name || '(' || array_to_string(parameters, ', ') || ')`', comment from duckdb_functions()
        where database_name = current_database() and comment is not null order by function_type desc, function_name"""
    return table(["macro", "gives"], store.sql(query).rows())


def reference():
    with tempfile.TemporaryDirectory() as folder:
        store = evaluate(DATA / "animals.csv", db=Path(folder, "store.duckdb"))
        intro = "Generated from the commands' help and the store's comments."
        return (
            "\n\n".join(
                [
                    "# Reference",
                    intro,
                    "## Commands",
                    *commands(),
                    "## Views",
                    *views(store),
                    "## Macros",
                    macros(store),
                ]
            )
            + "\n"
        )


def cookbook():
    """With the text that creates `class_counts` in a store of label pairs."""
    [query] = (view["query"] for view in catalog.views(Shape().to_json()) if view["name"] == "class_counts")
    lines = "\n".join(line for line in query.splitlines() if line.strip()).replace("\n    ),", "\n),")
    before, opening, rest = COOKBOOK.read_text("utf-8").partition("```text\n")
    return f"{before}{opening}{lines}\n{rest[rest.index('```') :]}"


def test_the_cookbook_shows_the_real_class_counts():
    assert COOKBOOK.read_text("utf-8") == cookbook(), "run: python tests/test_reference.py"


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: python tests/test_reference.py"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
    COOKBOOK.write_text(cookbook(), "utf-8")
