"""No message shows a password, however the address around it was mistyped."""

import shlex
import traceback

import pytest

import fourfold
from fourfold import redaction
from support import DATA

ANIMALS = DATA / "animals.csv"
ADDRESSES = [
    "host=/nowhere password=tangerine",
    "host=/nowhere password = 'a tangerine' dbname=x",
    "Driver={x};Server=/nowhere;PWD={a;tangerine}",
    "'postgresql://me:tangerine@/x?host=/nowhere'",
    '"nosuch://me:a@b/tangerine@db/x"',
    " nosuch://me:a tangerine@db/x",
    "nosuch:/me:tangerine@db/x",
    "./me:tangerine@db/x",
    "host=/nowhere pasword=tangerine",
    "nosuch//me:tangerine@db/x",
    "nosuch://me:tangerine/x",
    '{"user": "me", "password": "tangerine"}',
    "nosuch://db/x?user=me&password=tangerine",
    "nosuch://me:tangerine" + "s" * 100 + "@db/x",
]


@pytest.fixture(autouse=True)
def no_secret_is_known_yet(monkeypatch):
    monkeypatch.setattr(redaction, "stand_ins", {})


@pytest.mark.parametrize("address", ADDRESSES)
def test_an_address_in_any_place_is_refused_without_its_password(cli, folder, address):
    places = ["run {}", "runs --db {}", "export {}", "run --config {}", "{}", "runs m {}", "prune --keep {}"]
    places += [f"run {ANIMALS} {flag} {{}}" for flag in ("--db", "--export", "--html", "--id id --truth", "--actual")]
    fourfold.evaluate(ANIMALS, db="fourfold.duckdb")
    before = sorted(folder.iterdir())
    for place in places:
        outcome = cli(place.format(shlex.quote(address)), exits=2)
        assert "tangerine" not in outcome.out + outcome.err, place
    assert sorted(folder.iterdir()) == before


@pytest.mark.parametrize("secret", ["tangerine", "sk-tangerine+9/x==", "tangerine" * 30])
@pytest.mark.parametrize(
    "where", ["actual = = '${KEY}'", "actual = ${KEY} ${KEY}", "${KEY}", "a = = 'x_${KEY}'", "actual::int = '${KEY}'"]
)
def test_a_variables_value_is_shown_by_its_name(cli, write, monkeypatch, secret, where):
    monkeypatch.setenv("KEY", secret)
    write("jobs.toml", f'source = "{ANIMALS}"', f'where = "{where}"')
    outcome = cli("run --config jobs.toml", exits=2)
    with pytest.raises(fourfold.InputError) as raised:
        fourfold.evaluate_config("jobs.toml")
    assert "tangerine" not in outcome.out + outcome.err + "".join(traceback.format_exception(raised.value))


def test_the_query_that_is_shown_names_the_variable(cli, write, monkeypatch):
    monkeypatch.setenv("KEY", "tangerine")
    write("jobs.toml", f'source = "{ANIMALS}"', "where = \"actual <> '${KEY}'\"")
    assert "'${KEY}'" in cli("run --config jobs.toml --show-sql").out


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://db.example.com:5432/ml says: role me@corp does not exist.",
        "a URL such as postgresql://user:password@host:5432/database.",
        "s3://bucket/day=2026-12-01/part@1.parquet at 12:30",
        "cannot read postgresql://db:5432: role me@corp",
        "max_tokens=512/a.csv has token_count = 5 and secretary = yes",
    ],
)
def test_text_with_no_secret_is_left_alone(text):
    assert redaction.redacted(text) == text


def test_a_variable_that_holds_a_clause_hides_only_itself_and_its_text():
    redaction.remember_variable("region = 'north' and actual is not null", "${FILTER}", in_sql=True)
    assert redaction.redacted("its columns are: actual, region; near 'north'").endswith("region; near '${FILTER}'")


@pytest.mark.parametrize("name", ["max_tokens=512", "fraud:v2@prod"])
def test_an_ordinary_name_is_no_address(cli, name):
    cli(f"run {ANIMALS} --db {name}.duckdb --html {name}.html")
