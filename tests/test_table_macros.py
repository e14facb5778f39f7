import duckdb
import polars as pl
import pytest

import fourfold
from fourfold import InputError, evaluate
from support import DATA, predictions, same_rows


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    db = tmp_path_factory.mktemp("macros") / "store.duckdb"
    frame = predictions(0)
    evaluate(frame, db=db, model="plain", by="shop", time="ts")
    evaluate(frame, db=db, model="listed", weight="w", classes=frame["actual"].unique().sort()[:2])
    evaluate(frame, db=db, model="scored", actual="hit", score="p", threshold=0.5, by="shop", id="id")
    evaluate(DATA / "tags.csv", db=db, multilabel=True, id="id")
    return fourfold.open(db)


@pytest.mark.parametrize("view", ["summary", "class_counts", "class_metrics", "class_intervals"])
def test_on_predictions_they_agree_with_the_views(store, view):
    same_rows(store.sql(f"from {view}_of('predictions', ['model'])"), store.sql(f"from {view}"))


def test_they_know_the_stores_rows_after_a_projection(store):
    for source in ("confusion_matrix", "(select model, actual, predicted, n, weight from predictions)"):
        query = f"with mine as (from {source} where model = 'listed') from summary_of('mine', ['model'])"
        same_rows(store.sql(query), store.summary("listed"))


def test_a_key_may_be_null(store):
    query = "with mine as (from predictions where model = 'plain') from summary_of('mine', ['model', 'shop'])"
    same_rows(store.sql(query), store.summary("plain", by="shop"))


def test_scores_by_any_grouping(store):
    same_rows(store.sql("from score_metrics_of('scores', ['model', 'shop'])"), store.score_metrics("scored", by="shop"))
    own = "with mine(actual, score) as (values ('x', 0.9), ('y', 0.5), ('x', 0.4), (null, 1)) "
    assert store.sql(own + "select roc_auc from score_metrics_of('mine', positive := 'x')").item() == 0.5
    with pytest.raises(InputError, match="name the positive class"):
        store.sql(own + "from score_metrics_of('mine')")


OWN = "with mine(actual, predicted, weight, n, run_id) as (values ('x', 'x', 9, 2, 'r1'), ('x', 'y', 1, 1, 'r1')) "


def test_an_analysts_row_is_one_example_unless_a_parameter_says_otherwise(store):
    assert store.sql(OWN + "select n, accuracy from summary_of('mine')").row(0) == (2, 1 / 2)
    assert store.sql(OWN + "select n, accuracy from summary_of('mine', count_column := 'n')").row(0) == (3, 2 / 3)
    both = "select n, accuracy from summary_of('mine', count_column := 'n', weight_column := 'weight')"
    assert store.sql(OWN + both).row(0) == (3, 18 / 19)


@pytest.mark.parametrize("predicted", ["1.0::double", "1.00", "true", "' 1'"])
def test_an_analysts_typed_labels_are_spelled_by_value(store, predicted):
    query = f"with mine as (select 1 as actual, {predicted} as predicted) select accuracy from summary_of('mine')"
    assert store.sql(query).item() == 1


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("with mine as (select ['a'] as actual, ['a'] as predicted) from summary_of('mine')", "label sets"),
        ("with mine as (from examples where model = 'tags') from summary_of('mine')", "multi-label"),
        (
            "with mine as (select * exclude (label_sets) from predictions) from summary_of('mine', ['model'])",
            "multi-label",
        ),
        ("from summary_of('predictions')", "add 'model' to the keys"),
        ("from summary_of('predictions', ['modle'])", "modle"),
        (
            "with mine as (select 1 as actual, 1 as predicted, -1 as w) from summary_of('mine', weight_column := 'w')",
            "negative",
        ),
    ],
)
def test_what_they_cannot_evaluate_is_refused(store, query, message):
    with pytest.raises(InputError, match=message):
        store.sql(query)


def test_a_stated_weight_column_weighs_the_stores_rows(store):
    rows = "with mine as (select *, (actual = predicted)::integer as cost from predictions where model = 'plain') "
    assert store.sql(rows + "select n, accuracy from summary_of('mine', weight_column := 'cost')").row(0) == (300, 1)


def test_an_analysts_columns_named_like_the_stores_change_nothing(store):
    rows = "with mine(model, run_id, actual, predicted, n, weight) as "
    rows += "(values ('z', 1, 1, 1, 3, 15), ('z', 1, 1, 0, 1, 1)) "
    assert store.sql(rows + "select n, accuracy from summary_of('mine')").row(0) == (2, 1 / 2)


@pytest.mark.parametrize("columns", ["actual, predicted, n, weight", "model, actual, predicted, n"])
def test_the_stores_rows_are_refused_once_they_cannot_be_traced(store, columns):
    with pytest.raises(InputError, match="look like rows of predictions"):
        store.sql(f"with mine as (select {columns} from predictions where model = 'plain') from summary_of('mine')")


def test_the_positive_class_of_an_analysts_scores(store):
    rows = "with mine(actual, score, is_positive) as (values (true, 0.9, false), (false, 0.1, true)) "
    assert store.sql(rows + "select roc_auc from score_metrics_of('mine', positive := 1)").item() == 1
    with pytest.raises(InputError, match="no row has the positive class"):
        store.sql(rows + "from score_metrics_of('mine', positive := 'fraud')")


def test_equal_multi_label_groups_both_count():
    frame = pl.DataFrame({"actual": ["a|b"] * 2, "predicted": ["a"] * 2, "shop": ["x", "y"]})
    result = evaluate(frame, multilabel=True, by="shop")
    assert result.sql("select tp, fn from class_counts_of('predictions') order by class").rows() == [(2, 0), (0, 2)]


def test_the_views_work_under_attach_beside_a_table_of_the_same_name(folder):
    evaluate(DATA / "animals.csv", db="store.duckdb")
    with duckdb.connect() as connection:
        connection.execute("create table predictions as select 1 as x; attach 'store.duckdb' as other (read_only)")
        assert connection.execute("select n from other.summary").fetchall() == [(27,)]
