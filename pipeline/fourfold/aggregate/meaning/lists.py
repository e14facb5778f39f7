"""Lists that are no sets of labels."""

from collections.abc import Callable, Collection, Iterable, Mapping

from fourfold.aggregate.aggregation import Aggregation
from fourfold.aggregate.meaning.evidence import GLANCE, as_query, check
from fourfold.engine import identifier, literal, values
from fourfold.spelling import label_key


@check
def refuse_flags_as_sets(aggregation: Aggregation, lists: Mapping[str, Collection[str]]) -> str | None:
    """`lists` has the labels of each side that is a column of lists, as for the next."""
    if not lists or aggregation.job.spelling == "exact":
        return None
    if not all(set(map(label_key, labels)) <= {"0", "1"} for labels in lists.values()):
        return None
    sizes = ", ".join(f"len({side})" for side in lists)
    is_even = f"select min(least({sizes})) = max(greatest({sizes})) and min(least({sizes})) > 1 from staged_read"
    if not values(aggregation.connection, is_even)[0]:
        return None

    first = next(iter(lists))
    ones = f"len([x for x in {first}::varchar[] if x in ('1', '1.0', 'true')])"
    [(width, most)] = aggregation.connection.execute(
        f"select max(len({first})), max({ones}) from staged_read"
    ).fetchall()
    listed, is_one_hot = aggregation.vocabulary.listed, most == 1 and bool(aggregation.roles.scores)
    name = f"{literal(listed)}[i]" if len(listed) == width else "i - 1"

    def as_classes(column: str, cell: str) -> str:
        flags = f"regexp_extract_all(lower({column}::varchar), '[0-9.]+|true|false')"
        return f"[{name} for x, i in {flags} if x not in ('0', '0.', '0.0', 'false')]{'[1]' if is_one_hot else ''}"

    return (
        f"{aggregation.place(first)} holds lists of 0 and 1 of one length, which look like one flag per "
        f"class. Turn them into classes with {replacing(aggregation, lists, as_classes)}"
        f"{' in place of --multilabel, as each row has one' if is_one_hot else ''}."
    )


@check
def refuse_sequences_as_sets(aggregation: Aggregation, lists: Mapping[str, Collection[str]]) -> str | None:
    """A set repeats no label, and a predicted one may have any size."""
    if len(lists) < 2 or aggregation.job.spelling == "exact":
        return None
    connection = aggregation.connection
    is_padded = "-100" in lists["actual"] and "-100" not in lists["predicted"]
    if not (is_padded or values(connection, "select bool_and(len(actual) = len(predicted)) from staged_read")[0]):
        return None
    repeats = " and ".join(f"bool_or(list_unique({side}) < list_count({side}))" for side in lists)
    are_tags = all("O" in labels and any(one.startswith(("B-", "I-")) for one in labels) for labels in lists.values())
    if not (is_padded or are_tags or values(connection, f"select {repeats} from staged_read")[0]):
        return None

    def as_rows(column: str, cell: str) -> str:
        if cell.startswith("[") and "," in cell:
            return f"unnest({column}::varchar[])"
        if cell.startswith(("[", "(")):
            return f"unnest(regexp_extract_all({column}::varchar, '[[:alnum:]_:+-]+'))"
        return f"unnest(string_split({column}, {literal(aggregation.plan.separator)}))"

    return (
        f"the lists of {aggregation.place('actual')} look like a tag for each token, not like sets. To judge each "
        f"token, give {replacing(aggregation, lists, as_rows)} in place of --multilabel"
        f"{' and --id' if aggregation.roles.ids else ''}."
    )


def replacing(aggregation: Aggregation, sides: Iterable[str], rewrite: Callable[[str, str], str]) -> str:
    """The --query that rewrites these sides' columns, given each one's name and one of its longer cells."""
    table, columns = aggregation.roles.predictions, []
    for side in () if aggregation.roles.truths or table.source.remote else sides:
        cells = f"select {side}::varchar as cell from ({table.select(side)} limit {GLANCE})"
        [cell] = values(aggregation.connection, f"select arg_max(trim(cell), len(cell)) from ({cells})")
        columns.append(f"{rewrite(identifier(table.columns[side]), cell or '')} as {identifier(table.columns[side])}")
    query = as_query(aggregation, f"* replace ({', '.join(columns)})") if columns else None
    return query or "the query or the program that writes them"
