"""The commands and their options. Nothing slow is imported here, so that --help is quick."""

from collections import defaultdict
from dataclasses import Field
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand, TyperOption

from fourfold.job import DEFAULT_STORE, OPTIONS, default_store, flag

app = typer.Typer(
    help="Evaluate classifiers where their predictions live.\n\nStart with: fourfold run predictions.csv",
    epilog="Exit codes: 0 done, 1 a rule failed, 2 bad input, 3 a rule could not be judged, 4 anything else.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


class Command(TyperCommand):
    """Plain help in groups. Typer's own groups need rich, which doubles the time that help takes."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups = defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                kind = "Options" if isinstance(parameter, TyperOption) else "Arguments"
                groups[getattr(parameter, "rich_help_panel", None) or kind].append(record)
        for title, records in groups.items():
            with formatter.section(title):
                formatter.write_dl(records)


def keyword(name: str, kind: Any, default: Any, about: str, metavar: str | None = None, **more: Any) -> Parameter:
    info = typer.Option(flag(name.rstrip("_")), help=about, metavar=metavar, show_default=bool(default), **more)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])


def argument(name: str, kind: Any, about: str, default: Any = Parameter.empty) -> Parameter:
    info = typer.Argument(help=about, metavar=name.upper() + "..." * (kind == list[str]), show_default=False)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])


def job_option(spec: Field[Any]) -> Parameter:
    """An option of `run`. It defaults to None, which tells a flag that was left out from one that was given."""
    kind, about = spec.metadata["kind"], spec.metadata["about"]
    metavar = "|".join(kind) if isinstance(kind, tuple) else spec.metadata["metavar"] or None
    kind = (
        list[str]
        if spec.default == () and spec.name not in ("classes", "scores")
        else kind
        if kind in (int, float, bool)
        else str
    )
    about += f" Default {DEFAULT_STORE if spec.name == 'db' else spec.default}." * bool(spec.default)
    return keyword(spec.name, kind | None, None, about, metavar, rich_help_panel=spec.metadata["group"])


def shared(*names: str) -> list[Parameter]:
    return [job_option(OPTIONS[name]) for name in names]


def command(name: str, about: str, examples: list[str], parameters: list[Parameter]) -> None:
    """Each command hands its options to the function of its name in `actions`, under the library's names."""

    def call(**options: Any) -> None:
        from fourfold.cli import actions

        # A repeatable option that was left out is an empty list, and a job's option is None.
        given = {key: value for key, value in options.items() if key not in OPTIONS or value not in (None, [])}
        if name == "run":
            own = {key: given.pop(key) for key in ("config", "format", "show_sql")}
            actions.run({key: value for key, value in given.items() if value is not None}, **own)
        else:
            store = actions.opened(given.pop("db", default_store()), given.pop("wait", OPTIONS["wait"].default))
            getattr(actions, name)(
                store, **{key: options[key] for key in ("model", "by", "html") if key in options} | given
            )

    call.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    epilog = "\b\nExamples:\n" + "\n".join(f"  fourfold {name} {example}".rstrip() for example in examples)
    app.command(name, cls=Command, help=about, epilog=epilog)(call)


MODEL = argument("model", str | None, "May be left out when the store holds one model.", None)
FORMAT = keyword("format", Literal["table", "json", "csv", "markdown"], "table", "How to print the result.")
CONFIDENCE = keyword("confidence", float, 0.95, "The level of the intervals.", "LEVEL")
SEED = keyword("seed", int, 0, "The seed of the bootstrap.", "N")
STORE, WINDOW = shared("db", "wait"), shared("since", "until")

command(
    "run",
    "Land predictions and print the report.\n\nThen judge rules, export and write a web page, if asked.",
    [
        "predictions.csv --by region",
        "'scored/*.parquet' --model churn --score p --time ts --since 30d --until 7d --require 'roc_auc >= 0.8'",
        "predictions.parquet --id id --truth labels.csv",
        "postgresql://host/shop --table predictions",
        "--config fourfold.toml",
    ],
    [
        argument("source", list[str] | None, "Files, globs, folders, - for standard input, or a database URL.", None),
        *shared(*OPTIONS),
        keyword("config", Path | None, None, "A TOML file of jobs. Flags override it.", "FILE"),
        keyword("show_sql", bool, False, "Print the query for the source, and run nothing."),
        FORMAT,
    ],
)
command(
    "report",
    "Print the report on a model's current rows.",
    ["", "churn --by region --by month", "--ci --html report.html"],
    [
        MODEL,
        keyword("by", list[str] | None, None, "A slice column, period or a coarser grain. Repeat to cross.", "COL"),
        keyword("ci", bool, False, "Add confidence intervals."),
        CONFIDENCE, SEED, FORMAT, *WINDOW, *shared("beta", "html"), *STORE,
    ],
)  # fmt: skip
command(
    "check",
    "Judge rules on a model's current rows.",
    [
        "--require 'macro_f1 >= 0.8' --require 'low(recall[fraud]) >= 0.7'",
        "--require 'accuracy >= 0.9' --each region --max-age 2d",
    ],
    [
        MODEL,
        FORMAT,
        *shared("require", "baseline", "each", "min_n", "max_age"),
        *WINDOW,
        *shared("as_of", "beta"),
        *STORE,
    ],
)
command(
    "threshold",
    "Choose the cut-off for scores.",
    ["--maximize recall --subject-to 'precision >= 0.9'", "--cost-fp 1 --cost-fn 20"],
    [
        MODEL,
        keyword("maximize", str | None, None, "f1, f2, f0_5, informedness, recall or precision. Default f1.", "METRIC"),
        keyword("subject_to", list[str], [], "A constraint such as 'precision >= 0.9'. Repeatable.", "RULE"),
        keyword("cost_fp", float | None, None, "The cost of a false positive.", "X"),
        keyword("cost_fn", float | None, None, "The cost of a false negative.", "Y"),
        keyword("max_flagged", float | None, None, "Flag at most this many.", "N"),
        keyword("class_", str | None, None, "The class, where several have scores.", "LABEL"),
        FORMAT, *WINDOW, *STORE,
    ],
)  # fmt: skip
command(
    "compare",
    "Compare two models, row by row if both have ids.",
    ["old new --by region"],
    [
        argument("baseline", str, "The model to beat."),
        argument("candidate", str, "The model that may be better."),
        keyword("by", list[str] | None, None, "A slice column or period. Default: the slices that both have.", "COL"),
        CONFIDENCE, SEED, FORMAT, *WINDOW, *shared("html"), *STORE,
    ],
)  # fmt: skip
command(
    "slices",
    "List the slices that do worse than the rest.",
    ["", "--class fraud"],
    [
        MODEL,
        keyword("class_", str | None, None, "Rank by the recall of this class, not by accuracy.", "LABEL"),
        keyword("fdr", float, 0.05, "The false discovery rate to allow.", "RATE"),
        keyword("all", bool, False, "Also list those that may be worse only by chance."),
        CONFIDENCE, FORMAT, *WINDOW, *STORE,
    ],
)  # fmt: skip
command(
    "errors",
    "List the misclassified rows of a model with ids.",
    ["--actual-is cat --predicted-is dog", "new --regressions-from old"],
    [
        MODEL,
        keyword("actual_is", str | None, None, "Only rows with this actual label.", "LABEL"),
        keyword("predicted_is", str | None, None, "Only rows with this predicted label.", "LABEL"),
        keyword("regressions_from", str | None, None, "Only rows that this model got right.", "MODEL"),
        keyword("limit", int | None, None, "At most this many. Default: 50 in a table, else all.", "N"),
        FORMAT, *WINDOW, *STORE,
    ],
)  # fmt: skip
command(
    "sql",
    "Run a read-only query on the views.",
    ['"select class, f1 from class_metrics order by f1"'],
    [argument("query", str, "The query, or - to read it from standard input."), FORMAT, *STORE],
)
command(
    "export",
    "Write facts and views for BI tools.",
    ["bi/", "bi/ --format csv --by region"],
    [
        argument("folder", str, "Where to write. Other files in it are left alone."),
        keyword("format", Literal["parquet", "csv"], "parquet", "The kind of file."),
        keyword("by", list[str] | None, None, "Keep only these slice columns in the facts. Repeatable.", "COL"),
        *STORE,
    ],
)
command("runs", "List the runs.", [""], [argument("model", str | None, "Only this model's.", None), FORMAT, *STORE])
command(
    "prune",
    "Delete wholly superseded runs, and give their space back.",
    ["--keep 3"],
    [keyword("keep", int, 0, "Spare each model's newest N superseded runs.", "N"), *STORE],
)
command(
    "drop",
    "Delete a model, or one run.",
    ["churn", "--run 12 --yes"],
    [
        argument("model", str | None, "The model to delete, with all its runs.", None),
        keyword("run", int | None, None, "The run to delete. What it superseded is current again.", "ID"),
        keyword("yes", bool, False, "Do not ask."),
        *STORE,
    ],
)
