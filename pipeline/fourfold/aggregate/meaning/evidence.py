"""What the checks share: refusing, and spelling out a way out."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Mapping

from fourfold.aggregate.aggregation import Aggregation
from fourfold.errors import InputError

Pairs = Counter[tuple[str, str]]  # by actual and predicted class
GLANCE = 10_000  # rows
MAX_PAIRED_CLASSES = 2000
BY_ITSELF = "Land that model in a run of its own, and there"


def check(finding: Callable[..., str | None]) -> Callable[..., None]:
    def refuse(aggregation: Aggregation, *evidence: object) -> None:
        if not aggregation.job.as_is and (message := finding(aggregation, *evidence)):
            raise InputError(f"{message} If it is meant as it was read, add --as-is.")

    return refuse


def for_a_shell(sql: str) -> str:
    """In the kind of quotes that leaves it readable."""
    is_safe = "'" in sql and not re.search(r"[$`\\!]", sql)
    return '"{}"'.format(sql.replace('"', '\\"')) if is_safe else shlex.quote(sql)


def as_query(aggregation: Aggregation, columns: str) -> str | None:
    """The --query with this select list, if the source is a file or frame that has none yet."""
    source = aggregation.roles.predictions.source
    if source.remote or source.is_fetched or aggregation.job.query:
        return None
    return f"--query {for_a_shell(f'select {columns} from source')}"


def hits(pairs: Pairs, names: Mapping[str, str]) -> int:
    return sum(n for (truth, answer), n in pairs.items() if names.get(answer, answer) == truth)
