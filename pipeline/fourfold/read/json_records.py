"""JSON Lines, and JSON arrays of objects. Every value is read as text."""

import json
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from fourfold.engine import identifier, literal
from fourfold.errors import InputError, shown
from fourfold.read.failures import explaining, refusal
from fourfold.read.files import File, in_utf8
from fourfold.read.paths import path_list, readable
from fourfold.read.source import Reading
from fourfold.read.tables import Field, Table

SHAPE = "Give one object a line, or one array of objects; in pandas, to_json(orient='records')."


def json_tables(files: Sequence[File], reading: Reading) -> list[Table]:
    by_framing = defaultdict(list)
    for file in (in_utf8(file, reading) for file in files):
        by_framing[framing_of(file)].append(file)
    return [
        json_table(alike, framing, json.loads(structure))
        for framing, framed in by_framing.items()
        for structure, alike in by_structure(framed, framing, reading).items()
    ]


def framing_of(file: File) -> str:
    with open(file.path, "rb") as stream:
        start = stream.read(1 << 16).removeprefix(BOM_UTF8).strip()
    first_line = start.partition(b"\n")[0].strip()
    if start.startswith(b"["):
        return "array"
    return "unstructured" if b"\r" in first_line or first_line.endswith((b"{", b",", b"[")) else "newline_delimited"


def scan_of(function: str, files: Sequence[File], framing: str, *options: str) -> str:
    settings = ", ".join(
        [f"format = '{framing}'", "compression = 'uncompressed'", "hive_partitioning = false", *options]
    )
    return f"{function}({path_list([file.path for file in files])}, {settings})"


def by_structure(files: Sequence[File], framing: str, reading: Reading) -> dict[str, list[File]]:
    """Every record is looked at, since a key may first appear in the last one."""
    query = f"""
        select file_index, json_group_structure(json), count(*)
        from {scan_of("read_json_objects", files, framing)} group by all order by all"""
    with explaining({readable(file.path): file.place for file in files}, files[0].place):
        found = reading.connection.execute(query).fetchall()
    if not found:
        raise InputError(f"{files[0].place} is empty: it has no records.")
    groups = defaultdict(list)
    for index, text, records in found:
        structure = json.loads(text)
        if not isinstance(structure, dict):
            raise InputError(f"{files[index].place} has a record that is not an object with keys. {SHAPE}")
        if (
            records == 1
            and not reading.job.multilabel
            and not any(isinstance(kind, str) for kind in structure.values())
        ):
            raise InputError(f"{files[index].place} is one object, not a record for each example. {SHAPE}")
        groups[json.dumps(structure)].append(files[index])
    return groups


def json_table(files: Sequence[File], framing: str, structure: dict[str, Any]) -> Table:
    # DuckDB splits records into columns fastest itself, but its column names cannot differ only in letter case.
    splits = len({key.lower() for key in structure} - {"", "file_index"}) == len(structure)
    fields: dict[str, Field] = {}
    spellings: dict[str, str] = {}
    for keys, kind in leaves(structure):
        sql, inner = (identifier(keys[0]), keys[1:]) if splits else ("json", keys)
        if inner:
            pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in inner)
            sql = f"json_extract_string({sql}, {literal(pointer)})"
        if kind == "DOUBLE":
            sql = f"case when ends_with({sql}, '.0') then {sql}[:-3] else {sql} end"
        name = ".".join(key.strip() for key in keys)
        name = spellings.setdefault(name.lower(), name)
        fields[name] = Field(either(fields[name].sql, sql, name, files[0].place) if name in fields else sql)
    columns = ", ".join(f"{literal(key)}: 'varchar'" for key in structure)
    if splits:
        scan = scan_of("read_json", files, framing, f"columns = {{{columns}}}", "records = true")
    else:
        scan = scan_of("read_json_objects", files, framing)
    return Table([file.place for file in files], fields, lambda _: scan, [file.path for file in files])


def leaves(structure: dict[str, Any], outer: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, kind in structure.items():
        yield (*outer, key), kind
        if isinstance(kind, dict):
            yield from leaves(kind, (*outer, key))


def either(first: str, second: str, name: str, place: str) -> str:
    """One column for a key that records spell in two ways."""
    problem = refusal(literal(f"{place} has a record with two keys {shown(name)} that differ. Rename or remove one."))
    return f"case when {first} <> {second} then {problem} else coalesce({first}, {second}) end"
