-- What `Yes` and `yes`, or `true`, `1` and `1.0`, have in common.
create or replace macro fourfold_label_key(label) as
case lower(trim(label::varchar)) when 'true' then '1' when 'false' then '0'
    else regexp_replace(lower(trim(label::varchar)), '^(-?\d+)\.0+$', '\1')
end;

-- Over `scores`, or any table with `actual` and `score`. It sorts the rows each time.
create or replace macro score_metrics_of(
    source, keys := [], positive := null, count_column := null, weight_column := null
) as table
with fourfold_given as (
    select
        *,
        fields.actual is null and fields.is_positive is not null and fields.class is not null as is_scores,
        fourfold_label_key(fields.actual) as label
    from fourfold_any_rows(source, keys, count_column, weight_column)
    where is_scores or label <> ''
),

fourfold_checked as (
    select case
        when count(distinct label) > 1 and not bool_or(label = fourfold_label_key(positive))
            then error('no row has the positive class')
        else true
    end as is_sound
    from fourfold_given
),

fourfold_labelled as (
    select
        {'keys': grp, 'class': case when is_scores then fields.class else positive::varchar end} as grp,
        case
            when is_scores then fields.is_positive
            when positive is not null then label = fourfold_label_key(positive)
            when label in ('1', 'yes', '0', '-1', 'no') then label in ('1', 'yes')
            else error('name the positive class, as in positive := ''fraud''')
        end as is_positive,
        case when isfinite(fields.score) then fields.score else error('a score is missing or not finite') end as score,
        n, weight
    from fourfold_given, fourfold_checked
    where is_sound and (not is_scores or listed_by is null
        or (listed_by, fields.class) in (select (listed_by, class) from fourfold_listed))
),

fourfold_scored_points as (from fourfold_points('fourfold_labelled')),

fourfold_result as (
    select '' as model, grp.keys as grp, grp.class, roc_auc, average_precision, ks, log_loss, brier, ece
    from fourfold_pointwise('fourfold_labelled')
    join fourfold_ranked('fourfold_scored_points') using (grp)
)

from fourfold_ungrouped('fourfold_result');

comment on macro table score_metrics_of is 'score_metrics for a named table, grouped by a list of its columns.';
