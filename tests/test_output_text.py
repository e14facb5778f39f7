"""Whatever a label holds, it stays one cell of text: in a file, in a pipe and on a terminal."""

import csv
import io
import json
import os
import pty
import shlex
import subprocess
import tty
from contextlib import suppress
from pathlib import Path

import pytest

from fourfold import evaluate
from support import FOURFOLD

BREAKS = ["a\r=1+1", "b\n=1+1", "c\r\n=1+1", "d,=1+1", 'e",=1+1', "f;=1+1", "g\t=1+1", "h\u2028=1+1", "i\x0b=1+1"]
# Each label, and how a terminal shows it.
CONTROLS = {
    "a\x1b[2J": r"a\x1b[2J",
    "b\x9b2J": r"b\x9b2J",
    "c\x7f": r"c\x7f",
    "d\u202ex": r"d\u202ex",
    "e\u200fx": r"e\u200fx",
    "f\rx": r"f\rx",
    "g猫": "g猫",
}


def land(labels):
    """Each label is a class, a slice and an id, and its example is a mistake."""
    columns = {"id": labels, "actual": labels, "predicted": [*labels[1:], labels[0]], "shop": labels}
    evaluate(columns, id="id", by="shop", db="fourfold.duckdb")


def column(text, name):
    return [row[name] for row in csv.DictReader(io.StringIO(text, newline=""))]


def piped(line):
    """Bytes as they were written: pytest's capture is not used, so that no line break is translated."""
    return subprocess.run([FOURFOLD, *shlex.split(line)], stdout=subprocess.PIPE, check=True).stdout.decode()


def on_terminal(line):
    screen, terminal = pty.openpty()
    tty.setraw(terminal)  # Or it would add \r to each \n.
    with subprocess.Popen([FOURFOLD, *shlex.split(line)], stdout=terminal) as process:
        os.close(terminal)
        output = b""
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while chunk := os.read(screen, 4096):
                output += chunk
    os.close(screen)
    assert process.returncode == 0
    return output.decode()


def exported(name):
    return Path("bi", name).read_bytes().decode()


def test_a_label_stays_in_one_cell(cli):
    land(BREAKS)
    assert column(cli("report --format csv").out, "class") == BREAKS
    assert column(cli("report --by shop --format csv").out, "shop") == BREAKS
    assert column(cli("errors --format csv").out, "id") == BREAKS
    cli("export bi --format csv")
    assert column(exported("class_counts.csv"), "class") == BREAKS
    assert column(exported("facts/confusion.csv"), "shop") == BREAKS


def test_a_cell_is_quoted_if_any_reader_would_split_it(cli):
    land(["a", "b"])
    query = "select unnest(['a b', 'a;b', 'a' || chr(9), 'a' || chr(13), 'a\"b', null]) as x"
    assert cli(f"sql {shlex.quote(query)} --format csv").out == 'x\na b\n"a;b"\n"a\t"\n"a\r"\n"a""b"\n""\n'


def test_a_column_name_stays_in_one_cell(cli):
    evaluate({"actual": ["a"], "predicted": ["a"], "s\r=1": ["x"]}, by="s\r=1", db="fourfold.duckdb")
    assert column(cli("report --by 's\r=1' --format csv").out, "s\r=1") == ["x"]
    cli("export bi --format csv")
    assert column(exported("facts/confusion.csv"), "s\r=1") == ["x"]


def test_no_blank_hides_a_formula(cli):
    labels = ["\x01=1", "\x0b=2", "\x1f=3"]
    land(labels)
    cli("export bi --format csv")
    for text in (cli("report --format csv").out, exported("class_counts.csv")):
        assert column(text, "class") == ["'\x01=1", "'\x0b=2", "'\x1f=3"]


def test_csv_is_escaped_on_a_terminal_and_exact_in_a_pipe(folder):
    land(list(CONTROLS))
    assert column(on_terminal("report --format csv"), "class") == list(CONTROLS.values())
    assert column(piped("report --format csv"), "class") == list(CONTROLS)


@pytest.mark.parametrize("output", [on_terminal, piped])
def test_json_is_always_escaped_and_loses_nothing(folder, output):
    land(list(CONTROLS))
    text = output("report --format json")
    assert text.removesuffix("\n").isprintable()
    assert "猫" in text
    assert [row["class"] for row in json.loads(text)["classes"]] == list(CONTROLS)
