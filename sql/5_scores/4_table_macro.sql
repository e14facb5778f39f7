-- Over `scores`, or any table with `actual` and `score`. It sorts the rows each time.
create or replace macro score_metrics_of(
    source, keys := [], positive := null, count_column := null, weight_column := null
) as table
with fourfold_labelled as (
    select
        {'keys': grp, 'class': case when fields.is_positive is null then positive::varchar else fields.class end}
            as grp,
        coalesce(
            fields.is_positive,
            regexp_replace(fourfold_text(fields.actual), '^(-?\d+)\.0+$', '\1') = fourfold_text(positive),
            try_cast(regexp_replace(fields.actual, '\.0+$', '') as boolean),
            error('name the positive class, as in positive := ''fraud''')
        ) as is_positive,
        case when isfinite(fields.score) then fields.score else error('a score is missing or not finite') end as score,
        fields.class_rank, n, weight
    from fourfold_any_rows(source, list_filter(keys::varchar[], lambda k: k <> 'class'), count_column, weight_column)
    where fields.is_positive is not null or fourfold_text(fields.actual) <> ''
),

fourfold_scored_points as (from fourfold_points('fourfold_labelled')),

fourfold_result as (
    select '' as model, grp.keys as grp, grp.class, roc_auc, average_precision, ks, log_loss, brier, ece
    from fourfold_pointwise('fourfold_labelled')
    join fourfold_ranked('fourfold_scored_points') using (grp)
)

from fourfold_ungrouped('fourfold_result');

comment on macro table score_metrics_of is 'score_metrics for a named table, grouped by a list of its columns.';
