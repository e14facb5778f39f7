-- The stored data. All else in sql/ is rebuilt from the code, but a change here needs a migration.
-- The tables of folded rows, examples and scores gain a text column for each slice.

-- One row: what wrote this store. `objects` names the views and macros that are fourfold's to replace.
create table fourfold_meta (
    format_version integer not null, catalog_digest varchar, objects varchar[] not null, last_run_id bigint not null
);

-- One row per run. `definition` is what the current runs of a model share.
-- `size_before` is how many current rows the model had, which tells whether that state can still be rebuilt.
-- `unit_weights` says that each of its rows in fourfold_scores is one example of weight 1.
create table fourfold_runs (
    run_id bigint not null, model varchar not null, landed_at timestamp not null,
    source varchar not null, source_identity varchar not null, options varchar not null, definition varchar not null,
    since timestamp, until timestamp, untimed bigint not null, unscored bigint not null, size_before bigint not null,
    slices varchar[] not null, carried varchar[] not null,
    classes_digest varchar, weighted boolean not null, multilabel boolean not null, unit_weights boolean not null
);

-- One row per run and class given with --classes.
create table fourfold_listed (listed_by bigint not null, class varchar not null, position bigint not null);

-- One row per run, period, slices and label pair. A multi-label group has `label_sets` in place of a pair.
-- `listed_by` is the run's id if it listed classes. `superseded` spares every view a look at the runs' windows.
create table fourfold_folded (
    model varchar not null, run_id bigint not null, period timestamp,
    actual varchar, predicted varchar, n bigint not null, weight double not null,
    label_sets struct(
        unanswered bigint, n_exact bigint, exact double, f1 double,
        classes struct(class varchar, tp double, fp double, fn double, n_tp bigint, n_fp bigint, n_fn bigint)[]
    ),
    listed_by bigint, superseded boolean not null
);

-- One row per source row of a run with --id. It also gains a text column for each --carry.
create table fourfold_examples (
    model varchar not null, run_id bigint not null, period timestamp, id varchar not null,
    actual varchar, predicted varchar, n bigint not null, weight double not null,
    score double, scores map(varchar, double)
);

-- One row per scored class and labelled example, or per group of examples with equal scores.
create table fourfold_scores (
    model varchar not null, run_id bigint not null, period timestamp,
    class varchar not null, is_positive boolean not null, score double not null, class_rank integer,
    n bigint not null, weight double not null
);

-- The one cache: what ranking the current scores gave. One row per scored class of a model, slice or period.
create table fourfold_score_cache (
    model varchar not null, slice_by varchar, slice varchar, period timestamp, class varchar not null,
    listed boolean not null, support double,
    roc_auc double, average_precision double, ks double, log_loss double, brier double, ece double,
    score_sum double, true_class_loss double, in_top_2 double, in_top_5 double
);

-- The same cache, with one row per model, scored class and threshold.
create table fourfold_threshold_cache (
    model varchar not null, class varchar not null, threshold double not null,
    tp double not null, fp double not null, fn double not null, tn double not null
);
