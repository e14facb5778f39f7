import pytest

import fourfold

ROWS = ("ts,actual,predicted,shop", "2026-12-01,a,a,x", "2026-12-02,b,a,y")


@pytest.fixture
def jobs(write):
    write("jobs/in.csv", *ROWS)
    return lambda *lines: write("jobs/fourfold.toml", *lines)


def test_several_models_with_paths_relative_to_the_file(cli, jobs, folder, monkeypatch):
    monkeypatch.setenv("SHOP", "x")
    jobs(
        'source = "in.csv"', 'export = "bi"', 'db = "fourfold.duckdb"',
        "[models.all]", 'by = ["shop"]', 'time = "ts"', "as-of = 2026-12-03",
        "[models.one]", "where = \"shop = '${SHOP}'\"",
    )  # fmt: skip
    models = cli("run --config jobs/fourfold.toml --format json").json["models"]
    assert [(model["summary"]["model"], model["summary"]["n"]) for model in models] == [("all", 2), ("one", 1)]
    assert (folder / "jobs/fourfold.duckdb").exists()
    assert (folder / "jobs/bi/summary.parquet").exists()


def test_flags_override_the_file_and_a_name_picks_a_model(cli, jobs):
    jobs('source = "in.csv"', "[models.a]", "where = \"shop = '${UNSET}'\"", "[models.b]", 'source = "gone.csv"')
    assert cli("run --config jobs/fourfold.toml --model a --where true --format json").json["summary"]["n"] == 2


def test_one_models_fault_does_not_stop_the_others(cli, jobs):
    jobs('source = "in.csv"', "[models.a]", 'source = "gone.csv"', "[models.b]", 'require = "accuracy > 0.9"')
    outcome = cli("run --config jobs/fourfold.toml", exits=4)
    assert 'model "a": ' in outcome.err
    assert 'model "b": 1 check of 1 failed' in outcome.err
    assert cli("report b --format json").json["summary"]["n"] == 2


def test_from_python(jobs):
    path = jobs('source = "in.csv"', "[models.a]", "[models.b]", "where = \"shop = 'x'\"")
    assert [result.summary()["n"].item() for result in fourfold.evaluate_config(path, db=":memory:")] == [2, 1]


def test_a_secret_from_the_environment_is_not_stored(cli, jobs, folder, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    jobs('source = "in.csv"', "where = \"shop <> '${TOKEN}'\"")
    cli("run --config jobs/fourfold.toml")
    options = cli("runs --format json").json[0]["options"]
    assert ("${TOKEN}" in options, "hunter2" in options) == (True, False)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (['requier = "accuracy > 0"'], "Did you mean require?"),
        (["[models.a]", "wieght = 1"], "Did you mean weight?"),
        (["[churn]"], "[models.churn]"),
        (['source = "${UNSET}"'], "UNSET"),
        (['multilabel = "yes"'], "true or false"),
        (["source = in.csv"], "line 1"),
        (['html = "r.html"', "[models.a]", "[models.b]"], "same html file"),
    ],
)
def test_refusals(cli, jobs, lines, message):
    jobs(*lines)
    assert message in cli("run --config jobs/fourfold.toml", exits=2).err
