import csv
import gzip
import io
import json
import random
from collections import Counter

import pytest

from fourfold.errors import InputError

pytestmark = pytest.mark.slow

LABELS = [
    "cat",
    "007",
    "7",
    "1.10",
    "a,b",
    "a;b",
    "x|y",
    'say "hi"',
    "it's",
    "猫",
    "café",
    "#1",
    "NA",
    "a\tb",
    "\\",
    "",
]


def random_file(rng):
    """A table in a random dialect, and the pairs of labels in it."""
    names = ["actual", "predicted", *rng.sample(["id", "note", "region"], rng.randint(0, 3))]
    rng.shuffle(names)
    records = [{name: rng.choice(LABELS) for name in names} for _ in range(rng.randint(1, 60))]
    records = [record for record in records if any(record.values())] or [dict.fromkeys(names, "cat")]
    rows = [[rng.choice([name, name.upper(), f" {name} "]) for name in names]]
    rows += [[record[name] for name in names] for record in records]
    for odd_row in ([], [""] * len(names), rows[0]):
        if rng.random() < 0.2:
            rows.insert(rng.randint(1, len(rows)), odd_row)
    if rng.random() < 0.2:
        rows[:0] = [["Model review"], []]
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    line_end = rng.choice(["\n", "\n", "\r\n", "\r"])
    csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=quoting, lineterminator=line_end).writerows(rows)
    content = (
        text.getvalue().removesuffix(rng.choice(["", line_end])).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    )
    pairs = Counter((record["actual"] or None, record["predicted"] or None) for record in records)
    return (gzip.compress(content) if rng.random() < 0.2 else content), pairs


@pytest.mark.parametrize("seed", range(10))
def test_random_tables_in_random_dialects_give_their_counts_back(read, saved, seed):
    rng = random.Random(seed)
    for _ in range(10):
        files = [random_file(rng) for _ in range(rng.randint(1, 3))]
        paths = [saved(content, f"part{index}.csv") for index, (content, _) in enumerate(files)]
        assert read(paths) == sum((pairs for _, pairs in files), Counter()), files


PIECES = [
    *["actual", "predicted", "actual,predicted\n", "id", "Total", "sep=", "cat", "1", "1,5", "é", "#", "# ", "(kg)"],
    *[
        ",",
        ",",
        ",",
        ";",
        "\t",
        "|",
        '"',
        '""',
        " ",
        "\n",
        "\n",
        "\n",
        "\r\n",
        "\r",
        "\0",
        "\ufeff",
        "[",
        "{",
        "\\",
        "'",
    ],
    json.dumps({"actual": 1, "predicted": [2]}) + "\n",
]


@pytest.mark.parametrize("seed", range(10))
def test_any_text_gives_rows_or_a_message(read, saved, seed):
    rng, outcomes = random.Random(seed), Counter()
    for _ in range(100):
        text = rng.choice(["", "actual,predicted\n"]) + "".join(rng.choices(PIECES, k=rng.randint(1, 16)))
        try:
            outcomes["rows"] += read(saved(text), multilabel=rng.random() < 0.2).total()
        except InputError as error:
            assert "in.csv" in str(error), text
            outcomes["messages"] += 1
    assert outcomes["rows"] and outcomes["messages"]
