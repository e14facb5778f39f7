"""The commands and their options. Nothing slow is imported here, so that --help is quick."""

from inspect import Parameter, Signature
from typing import Any

import typer

from fourfold.cli.parameters import Command, Group, argument, keyword, shared
from fourfold.errors import InputError, listing, shown
from fourfold.job import OPTIONS, default_store

FORMATS = ("table", "json", "csv", "markdown")

app = typer.Typer(
    cls=Group,
    help="Evaluate classifiers where their predictions live.\n\nStart with: fourfold run predictions.csv",
    epilog="Exit codes: 0 done, 1 a rule failed, 2 bad input, 3 a rule could not be judged, 4 anything else.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def command(name: str, about: str, examples: list[str], parameters: list[Parameter]) -> None:
    """Each command hands its options to the function of its name in `actions`, under the library's names."""

    def call(**options: Any) -> None:
        if name != "export" and options.get("format", FORMATS[0]) not in FORMATS:
            raise InputError(f"--format is {shown(options['format'])}. It takes one of: {listing(FORMATS)}.")
        from fourfold.cli import actions

        # What was left out is not passed on, so that a config file or the library's default can fill it.
        given = {key: value for key, value in options.items() if value is not None and value != []}
        if name != "run":
            given["store"] = actions.opened(
                given.pop("db", default_store()), given.pop("wait", OPTIONS["wait"].default)
            )
        getattr(actions, name)(**given)

    call.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    epilog = "\b\nExamples:\n" + "\n".join(f"  fourfold {name} {example}".rstrip() for example in examples)
    app.command(name, cls=Command, help=about, epilog=epilog)(call)


MODEL = argument("model", str | None, "May be left out when the store holds one model.", None)
FORMAT = keyword("format", str, "table", "How to print the result.", "|".join(FORMATS))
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
        keyword("config", str | None, None, "A TOML file of jobs. Flags override it.", "FILE"),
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
        keyword("subject_to", list[str] | None, None, "A constraint such as 'precision >= 0.9'. Repeatable.", "RULE"),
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
        keyword("format", str, "parquet", "The kind of file.", "parquet|csv"),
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
