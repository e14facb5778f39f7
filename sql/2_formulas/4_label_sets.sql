-- Folds multi-label rows into the shape of fourfold_folded: one row per group, and one for its unlabelled rows.
-- `source` has grp, n, weight, and `actual` and `predicted` as lists without repeats.
-- An example's F1 looks only at the `listed` classes, if there are any.
create or replace macro fourfold_fold_sets(source, listed) as table
with examples as (
    select
        grp, n, weight,
        actual is not null as labelled,
        predicted is not null as answered,
        case when len(listed) = 0 then actual else [c for c in actual if list_contains(listed, c::varchar)] end
            as listed_actual,
        len(case
            when len(listed) = 0 then predicted else [c for c in predicted if list_contains(listed, c::varchar)]
        end) as predicted_size,
        len(list_filter(listed_actual, lambda class: list_contains(predicted, class))) as tp,
        len(actual) = len(predicted) and len(actual) = case
            when len(listed) = 0 then tp else len([c for c in actual if list_contains(predicted, c)])
        end as is_exact
    from query_table(source)
),

totals as (
    select
        grp, labelled,
        sum(n)::bigint as n,
        sum(weight) as weight,
        sum(case when answered then 0 else n end)::bigint as unanswered,
        sum(case when is_exact then n else 0 end)::bigint as n_exact,
        sum(case when is_exact then weight else 0 end) as exact,
        sum(answered::integer * weight * coalesce(f_beta(tp, predicted_size - tp, len(listed_actual) - tp, 1), 1)) as f1
    from examples
    group by grp, labelled
),

outcomes as (
    select grp, n, weight, class, coalesce(list_contains(predicted, class), false) as is_tp, false as is_fp
    from (select *, unnest(actual) as class from query_table(source))
    union all
    select grp, n, weight, class, false, true
    from (select *, unnest(predicted) as class from query_table(source))
    where not list_contains(actual, class)
),

classes as (
    select grp, struct_pack(
        class := class::varchar,
        tp := sum(weight * is_tp::integer),
        fp := sum(weight * is_fp::integer),
        fn := sum(weight * (not (is_tp or is_fp))::integer),
        n_tp := sum(case when is_tp then n else 0 end)::bigint, n_fp := sum(case when is_fp then n else 0 end)::bigint,
        n_fn := sum(case when is_tp or is_fp then 0 else n end)::bigint
    ) as counts
    from outcomes
    group by grp, class
)

select
    totals.grp, null::varchar as actual, null::varchar as predicted, n, weight,
    case when labelled then struct_pack(unanswered, n_exact, exact, f1, classes := coalesce(classes, [])) end
        as label_sets
from totals
left join (select grp, list(counts) as classes from classes group by grp) as lists
    on lists.grp is not distinct from totals.grp;
