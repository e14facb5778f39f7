"""Notice where the data contradicts the way in which its columns are read.

Each check looks for evidence, and gives a message with a way out. --as-is says that the reading is meant.
"""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from fourfold.engine import identifier, literal, rows, values
from fourfold.errors import InputError, listing, shown
from fourfold.spelling import label_key, name_key

if TYPE_CHECKING:
    from fourfold.aggregate.aggregation import Aggregation


Pairs = Counter[tuple[str, str]]  # by actual and predicted class

GAP_MARKERS = ("-100", "-99", "-999", "-9999", "?", "<pad>", "[pad]", "unlabeled", "unlabelled")
COUNT_NAME = re.compile(r"n|n(um)?(rows|obs|examples|samples)?|cnt|count(s|star)?(\(.*\))?|freq(uency)?|total|size|len")
WHOLE = re.compile(r"-?\d{1,15}")
GLANCE = 10_000  # rows
MAX_PAIRED_CLASSES = 2000


def check(finding: Callable[..., str | None]) -> Callable[..., None]:
    def refuse(aggregation: "Aggregation", *evidence: object) -> None:
        if not aggregation.job.as_is and (message := finding(aggregation, *evidence)):
            raise InputError(f"{message} If it is meant as it was read, add --as-is.")

    return refuse


def as_query(query: str) -> str:
    """For a shell, in the kind of quotes that leaves it readable."""
    is_safe = "'" in query and not re.search(r"[$`\\!]", query)
    return '--query "{}"'.format(query.replace('"', '\\"')) if is_safe else f"--query {shlex.quote(query)}"


@check
def refuse_unnamed_counts(aggregation: "Aggregation") -> str | None:
    """In a table of counts, the label pairs are what tells the rows apart. In one of examples, other columns do."""
    roles, connection = aggregation.roles, aggregation.connection
    table = roles.predictions
    named = [name for name in table.unclaimed() if COUNT_NAME.fullmatch(name_key(name))]
    if (
        not named
        or roles.has("count")
        or roles.ids
        or roles.scores
        or not {"actual", "predicted"} <= table.columns.keys()
    ):
        return None
    others = [name for name, kind in table.source.columns.items() if not re.match(r"STRUCT|MAP|.*\]$", kind)]
    others = [name for name in others if name not in (named[0], table.columns["actual"], table.columns["predicted"])]
    columns = {side: table.columns[side] for side in ("actual", "predicted")} | {"size": named[0]}
    columns |= {f"other_{place}": name for place, name in enumerate(others[:20])}
    try:
        glance = table.source.run(f"select * from ({table.source.select(columns, table.where)}) as raw limit {GLANCE}")
    except InputError:  # Some of its files lack one of these columns.
        return None
    keys = ", ".join(["1", *list(columns)[3:]])
    number = "try_cast(replace(size::varchar, ',', '') as double)"
    [seen] = rows(
        connection,
        f"""select count(*) as size, count(distinct (actual, predicted)) as pairs,
            count(distinct row({keys})) as groups, count(distinct (actual, predicted, {keys})) as cells,
            count(distinct actual) * count(distinct predicted) as possible_pairs,
            max({number}) as largest,
            bool_and(coalesce({number} >= 0 and {number} = floor({number}), false)) as is_whole
        from {glance}""",
    )
    is_grid = seen["cells"] == seen["size"] and seen["groups"] <= 0.75 * seen["size"]
    is_matrix = seen["pairs"] == seen["size"] >= max(4, 0.75 * seen["possible_pairs"])
    if not (seen["is_whole"] and seen["largest"] > 1 and (is_grid or is_matrix)):
        return None
    return (
        f"the rows of {table.source.description} look like counts: no label pair repeats within a group, and column "
        f"{shown(named[0])} has whole numbers. If it says how many examples a row stands for, add "
        f"--count {shlex.quote(named[0])}."
    )


@check
def refuse_gap_markers(aggregation: "Aggregation", actual: set[str], predicted: set[str]) -> str | None:
    """-1 and 255 are ordinary classes too, so they count only beside the codes 0, 1 and 2, and well above them."""
    markers = list(GAP_MARKERS)
    if {"0", "1", "2"} <= actual and "-2" not in actual:
        markers.append("-1")
    if {"0", "1", "255"} <= actual and not any(
        str(code) in actual or str(code) in predicted for code in range(200, 255)
    ):
        markers.append("255")
    scored = set(aggregation.scored_names().values())
    for marker in (case(text) for text in markers for case in (str.lower, str.upper, str.title)):
        is_stranger = marker in actual and marker not in predicted and marker not in scored
        if is_stranger and aggregation.job.spelling != "exact" and not aggregation.vocabulary.declares([marker]):
            return (
                f"{aggregation.place('actual')} has {shown(marker)}, which is never predicted and often marks a row "
                f"to be ignored. To leave those rows out, add --missing={shlex.quote(marker)}."
            )
    return None


@check
def refuse_other_codes(
    aggregation: "Aggregation", actual: set[str], predicted: set[str], count_pairs: Callable[[], Pairs]
) -> str | None:
    """Each side has a label that the other lacks, and under other names far more predictions would be right."""
    vocabulary = aggregation.vocabulary
    if actual <= predicted or predicted <= actual or vocabulary.spelling == "exact":
        return None
    if vocabulary.declares(actual ^ predicted):
        return None
    recodings = numeric_recodings(actual, predicted)
    if len(actual | predicted) > MAX_PAIRED_CLASSES:
        recodings = [names for names in recodings if set(names.values()) == actual and is_shift(names)]
        if not recodings:
            return None
    pairs = count_pairs()
    size, now = pairs.total(), hits(pairs, {})
    candidates = [(names, 3) for names in recodings] + [(commonest_truths(pairs, actual, predicted), 10)]
    positive = aggregation.job.positive
    for names, least in sorted(candidates, key=lambda candidate: -hits(pairs, candidate[0])):
        then, moved = hits(pairs, names), {old: new for old, new in names.items() if old != new}
        matters = positive is None or vocabulary.spell(str(positive)) in (*moved, *moved.values())
        if matters and then - now >= max(least, 0.05 * size) and then >= (0.6 if size >= 20 else 0.75) * size:
            return (
                f"{aggregation.place('actual')} has {listing(sorted(actual), 6)}, and "
                f"{aggregation.place('predicted')} has {listing(sorted(predicted), 6)}. They look like different codes "
                f"for the same classes: accuracy is {now / size:.3f}, and would be {then / size:.3f} "
                f"with {renaming(moved)}."
            )
    return None


def numeric_recodings(actual: set[str], predicted: set[str]) -> list[dict[str, str]]:
    """Codes that count from elsewhere, or that are in the same order."""
    if not all(map(WHOLE.fullmatch, actual | predicted)):
        return []
    found = [{label: str(int(label) + step) for label in predicted} for step in (-1, 1)]
    if len(actual) == len(predicted):
        found.insert(0, dict(zip(sorted(predicted, key=int), sorted(actual, key=int), strict=True)))
    return found


def is_shift(names: Mapping[str, str]) -> bool:
    return len({int(new) - int(old) for old, new in names.items()}) == 1


def commonest_truths(pairs: Pairs, actual: set[str], predicted: set[str]) -> dict[str, str]:
    """For each label that is only ever predicted, the class that it nearly always is, if that is never predicted."""
    answers, truths = Counter[str](), Counter[str]()
    for (truth, answer), n in pairs.items():
        answers[answer] += n
        truths[truth] += n
    return {
        answer: truth
        for (truth, answer), n in pairs.items()
        if answer not in actual and truth not in predicted and n >= max(5, 0.7 * answers[answer], 0.51 * truths[truth])
    }


def hits(pairs: Pairs, names: Mapping[str, str]) -> int:
    return sum(n for (truth, answer), n in pairs.items() if names.get(answer, answer) == truth)


def renaming(names: Mapping[str, str]) -> str:
    if len(names) <= 12:
        return " ".join(f"--map-predicted={shlex.quote(f'{old}={new}')}" for old, new in sorted(names.items()))
    some = listing((f"{old},{new}" for old, new in sorted(names.items())), 3)
    return f"--map-predicted FILE, where the file has a line for each code: {some}"


@check
def refuse_confidence_as_score(aggregation: "Aggregation", sides: Mapping[bool, Mapping[str, float]]) -> str | None:
    """`sides` has the `n`, `lowest`, `highest` and `mean` score of the rows that are predicted positive, and the rest.

    The score of a class is low where another is predicted. The confidence of an answer is high for every answer.
    """
    if len(sides) < 2 or sides[False]["n"] < 2:
        return None
    table, flagged, rest = aggregation.roles.predictions, sides[True], sides[False]
    place, column = table.place("score"), shlex.quote(table.columns["score"])
    is_ordered = rest["highest"] <= flagged["lowest"]
    if aggregation.job.top_score is not None:
        if not is_ordered or rest["highest"] > 0.5 or rest["mean"] > 0.45:
            return None
        return (
            f"{place} is low wherever the other class is predicted, as the positive class's score is. "
            f"If so, give --score {column} in place of --top-score."
        )
    lowest, highest = min(rest["lowest"], flagged["lowest"]), max(rest["highest"], flagged["highest"])
    scale, classes = 1 if highest <= 1 else 100, len(set().union(*aggregation.seen.values()))
    if is_ordered or highest > scale or lowest < scale / max(classes, 2) or rest["mean"] < scale / 2:
        return None
    return (
        f"{place} is at least {lowest:g} in every row, also where the positive class is not predicted. It looks like "
        f"the confidence of the predicted class. If so, give --top-score {column} in place of --score."
    )


@check
def refuse_stray_score_column(aggregation: "Aggregation", actual: set[str]) -> str | None:
    """A pattern such as p* may fit an id or a label. The other columns then add up to 1 without it."""
    assert aggregation.matrix
    strays = [alias for alias, name in aggregation.scored.items() if name not in actual]
    if not strays or aggregation.matrix.adds_up_to_one():
        return None
    for alias in (alias for alias in strays[:50] if aggregation.matrix.adds_up_to_one(without=alias)):
        table = aggregation.roles.predictions
        query = f"select * exclude ({identifier(table.columns[alias])}) from source"
        return (
            f"--scores takes {table.place(alias)} for a class, but no row has that class, and the other scores add up "
            f"to 1 without it. Leave it out with {as_query(query)}, or name it with --predicted if it holds those."
        )
    return None


@check
def refuse_one_hot_beside_other_scores(aggregation: "Aggregation") -> str | None:
    assert aggregation.matrix
    if aggregation.job.multilabel is False or aggregation.matrix.adds_up_to_one():
        return None
    return (
        f"{aggregation.place('actual')} have one label a row, but the scores do not add up to 1. "
        "If each class was scored by itself, add --multilabel."
    )


@check
def refuse_flags_as_sets(aggregation: "Aggregation", lists: Mapping[str, Collection[str]]) -> str | None:
    """`lists` has the labels of each side that is a column of lists, as for the next."""
    if not lists or aggregation.job.spelling == "exact":
        return None
    if not all(set(map(label_key, labels)) <= {"0", "1"} for labels in lists.values()):
        return None
    sizes = ", ".join(f"len({side})" for side in lists)
    is_even = f"select min(least({sizes})) = max(greatest({sizes})) and min(least({sizes})) > 1 from staged_read"
    if not values(aggregation.connection, is_even)[0]:
        return None

    def as_set(column: str, kind: str) -> str:
        flags = f"regexp_extract_all(lower({column}::varchar), '[0-9.]+|true|false')"
        return f"[i - 1 for x, i in {flags} if x not in ('0', '0.', '0.0', 'false')]"

    return (
        f"{aggregation.place(next(iter(lists)))} holds lists of 0 and 1 of one length, which look like one flag per "
        f"class. Turn them into the numbers of the classes with {replacing(aggregation, lists, as_set)}."
    )


@check
def refuse_sequences_as_sets(aggregation: "Aggregation", lists: Mapping[str, Collection[str]]) -> str | None:
    """A set repeats no label, and a predicted one may have any size."""
    if len(lists) < 2 or aggregation.job.spelling == "exact":
        return None
    connection = aggregation.connection
    if not values(connection, "select bool_and(len(actual) = len(predicted)) from staged_read")[0]:
        return None
    repeats = " and ".join(f"bool_or(list_unique({side}) < list_count({side}))" for side in lists)
    are_tags = all("O" in labels and any(one.startswith(("B-", "I-")) for one in labels) for labels in lists.values())
    if not (are_tags or values(connection, f"select {repeats} from staged_read")[0]):
        return None

    def as_rows(column: str, kind: str) -> str:
        split = f"string_split({column}, {literal(aggregation.plan.separator)})"
        return f"unnest({column if kind.endswith(']') else f'coalesce(try_cast({column} as varchar[]), {split})'})"

    return (
        f"the lists of {aggregation.place('actual')} are as long as the predicted ones in every row, and look like a "
        f"tag for each token, not like sets. To judge each token, give {replacing(aggregation, lists, as_rows)} "
        "in place of --multilabel."
    )


def replacing(aggregation: "Aggregation", sides: Iterable[str], rewrite: Callable[[str, str], str]) -> str:
    """The --query that rewrites these sides' columns, given each one's name and type."""
    table = aggregation.roles.predictions
    if aggregation.roles.truths or table.source.remote or aggregation.job.query:
        return "a query that does so"
    names = {identifier(table.columns[side]): table.type_of(side) for side in sides}
    columns = ", ".join(f"{rewrite(name, kind)} as {name}" for name, kind in names.items())
    return as_query(f"select * replace ({columns}) from source")
