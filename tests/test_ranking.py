"""numpy's sort, the cache and the views that rank on reading all give scikit-learn's values, by every way in."""

import gc
from datetime import timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score, top_k_accuracy_score

import fourfold
from fourfold import InputError, arrays, evaluate
from fourfold.read import parquet
from fourfold.store import batches, catalog, held, scores
from support import SCORE_VIEWS, START, close, predictions, same_rows, same_views

DB = "fourfold.duckdb"
CLASSES = 6


def class_scores(seed, digits=12):
    rng, rows = np.random.default_rng(seed), predictions(seed, 400).drop("predicted", "p")
    matrix = rng.dirichlet(np.ones(CLASSES), len(rows)).round(digits)
    columns = {f"p_{place}": matrix[:, place] for place in range(CLASSES)}
    return rows.with_columns(actual=rng.integers(0, CLASSES, len(rows)), **columns)


def as_file(frame, name):
    getattr(frame, f"write_{name.partition('.')[2]}")(name)
    return name


SOURCES = {
    "polars": lambda frame: frame,
    "lazy": lambda frame: frame.lazy(),
    "pandas": lambda frame: frame.to_pandas().sample(frac=1, random_state=0),
    "csv": lambda frame: as_file(frame, "in.csv"),
    "parquet": lambda frame: as_file(frame, "in.parquet"),
}


@pytest.fixture
def in_small_pieces(monkeypatch):
    """Takes the ways that only large inputs do."""
    monkeypatch.setattr(parquet, "WORTH_POLARS", 0)
    monkeypatch.setattr(arrays, "BLOCK", 37)
    monkeypatch.setattr(arrays, "WORTH_TWO_THREADS", 50)
    for module in (batches, held):
        monkeypatch.setattr(module, "SCORES_AT_ONCE", 1000)
    monkeypatch.setattr(batches, "WORTH_NUMPY", 70)  # The slices are above it, and the periods below.


@pytest.mark.filterwarnings("ignore:The y_prob values do not sum to one")
@pytest.mark.parametrize(("source", "weight"), zip(SOURCES, ["w", None, None, "w", None], strict=True))
def test_a_score_matrix_stays_with_its_rows_through_a_filter_a_join_and_gaps(folder, in_small_pieces, source, weight):
    frame = class_scores(1, digits=2).with_columns(p_3=pl.when(pl.col("id") % 11 > 0).then("p_3"))
    truth = frame.filter(pl.col("id") % 7 > 0).select("id", "actual").reverse()
    job = {"scores": "p_*", "id": "id", "truth": truth, "where": "id % 5 > 0", "missing_scores": "skip", "by": "shop"}
    result = evaluate(SOURCES[source](frame.drop("actual")), weight=weight, **job)
    kept = frame.filter(pl.col("id") % 11 > 0, pl.col("id") % 7 > 0, pl.col("id") % 5 > 0)
    for row in result.score_metrics(by="shop").iter_rows(named=True):
        own = kept.filter(pl.col("shop").eq_missing(row["shop"]))
        given = {"y_true": own["actual"] == int(row["class"]), "y_score": own[f"p_{row['class']}"]}
        given["sample_weight"] = weight and own[weight]
        assert [row["roc_auc"], row["average_precision"]] == close(
            [roc_auc_score(**given), average_precision_score(**given)]
        )
    matrix, weights = kept.select("^p_.*$").to_numpy(), weight and kept[weight]
    assert list(result.score_summary().select("log_loss", "top_2_accuracy").row(0)) == close(
        [
            log_loss(kept["actual"], matrix, sample_weight=weights),
            top_k_accuracy_score(kept["actual"], matrix, sample_weight=weights),
        ]
    )
    answers = result.sql("""
        select predicted::int, scores['4'] from examples where predicted is not null and actual is not null
        order by id::int""")
    assert answers.rows() == list(zip(matrix.argmax(axis=1), matrix[:, 4], strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"weight": "w"}, {"score_digits": 1}, {"multilabel": True, "classes": "1,4"}])
def test_nights_give_what_one_run_does_in_a_file_in_memory_and_in_an_export(folder, in_small_pieces, options):
    frame, job = class_scores(2), {"scores": "p_*", "by": "shop", "time": "ts", "model": "m", **options}
    frame = frame.with_columns(pl.col("actual").cast(str))
    whole, in_memory = evaluate(frame, db="whole.duckdb", **job), evaluate(frame, **job)
    evaluate(frame.filter(pl.col("ts") < START + timedelta(days=4)), db=DB, **job)
    evaluate(frame, db=DB, model="m", since=START + timedelta(days=3))
    nights = fourfold.open()
    for result in (nights, in_memory):
        for method in ("score_summary", "score_metrics", "threshold_metrics", "calibration"):
            for by in ((), "shop", "period"):
                same_rows(getattr(result, method)(by=by), getattr(whole, method)(by=by))
        same_views(result, whole, SCORE_VIEWS)
    nights.export("bi")
    for view in SCORE_VIEWS:
        same_rows(pl.read_parquet(f"bi/{view}.parquet"), whole.sql(f"from {view}"))


@pytest.mark.parametrize("weight", [None, "w"])
def test_very_many_scores_come_in_parts_and_their_spread_is_the_same_in_sql(folder, in_small_pieces, weight):
    rng = np.random.default_rng(0)
    hit = rng.random(400_000) < 0.2
    frame = pl.DataFrame(
        {"actual": hit, "p": (rng.random(len(hit)) * 0.8 + 0.2 * hit).round(4), "w": rng.random(len(hit))}
    )
    result = evaluate(frame, score="p", weight=weight)
    expected = roc_auc_score(hit, frame["p"], sample_weight=weight and frame[weight])
    assert result.score_metrics()["roc_auc"][0] == close(expected)
    spread = result.threshold_metrics()
    assert 1000 < len(spread) <= 2000
    assert {round(step / 100, 2) for step in range(1, 100)} <= set(spread["threshold"])
    assert set(result.sql("from threshold_metrics")["threshold"]) == set(spread["threshold"])


def test_a_night_ranks_only_its_own_rows_and_an_undone_one_leaves_the_cache_in_use(stored):
    frame, job = predictions(0), {"db": DB, "model": "m", "actual": "hit", "score": "p", "time": "ts", "threshold": 0.5}
    first = evaluate(frame, **job).score_metrics()["roc_auc"][0]
    with duckdb.connect(DB) as connection:
        connection.execute("update fourfold_score_cache set roc_auc = -1")
    evaluate(frame, since=START + timedelta(days=5), **job)
    assert [auc == -1 for (auc,) in stored("select roc_auc from period_score_metrics order by period")] == [
        *[True] * 5,
        False,
    ]
    assert stored("select roc_auc from score_metrics") == [(close(first),)]
    fourfold.open().drop(run=2)
    assert stored("select roc_auc from score_metrics") == [(-1,)]


def test_changing_an_array_after_the_run_changes_no_result():
    matrix = np.asfortranarray([[0.9, 0.1], [0.2, 0.8]])
    result = evaluate(actual=[0, 1], score=matrix)
    matrix[:] = 0.5
    assert result.score_summary()["macro_roc_auc"][0] == 1


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_an_unusable_score_in_a_matrix_is_refused_by_its_column(bad):
    with pytest.raises(InputError, match=r'column "p_b".*in 1 row'):
        evaluate({"actual": ["a", "b"], "p_a": [0.9, 0.2], "p_b": [0.1, bad]}, scores="p_*")


def test_a_matrix_is_let_go_with_its_result_or_once_it_is_in_a_file(folder):
    gc.collect()
    before = len(scores.held)
    results = [evaluate(class_scores(0), scores="p_*", db=db) for db in (":memory:", DB)]
    assert len(scores.held) == before + 1
    del results
    gc.collect()
    assert len(scores.held) == before


def test_every_model_at_once_gets_what_it_does_alone(folder):
    frame, job = class_scores(3), {"db": DB, "scores": "p_*", "time": "ts"}
    evaluate(frame, model="a", **job)
    evaluate(frame, model="b", weight="w", **job)
    evaluate(frame, model="b", since=START + timedelta(days=3), **job)
    store = fourfold.open()
    same_rows(store.score_summary(), pl.concat([store.score_summary("a"), store.score_summary("b")]))


def test_an_interrupted_query_does_not_double_the_scores(monkeypatch):
    result = evaluate(class_scores(0), scores="p_*")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(catalog, "create_temporary_views", interrupt)
        result.sql("from scores")
    assert len(result.sql("from scores")) == 400 * CLASSES
