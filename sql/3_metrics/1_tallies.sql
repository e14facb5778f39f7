-- The layer that every rate reads: one row per group and label, from label pairs or from label sets.
--
-- A `source` here has the columns of fourfold_folded and a group key `grp` of any type. `model` stays apart from the
-- key, so that a filter on it reaches the table.

-- The source with each group's equal pairs added up. It changes no result, but saves time where many rows are pooled.
create or replace macro fourfold_merged(source) as table
select
    model, grp, actual, predicted,
    max(listed_by) as listed_by, sum(n)::bigint as n, sum(weight) as weight, null as label_sets
from query_table(source)
where label_sets is null
group by model, grp, actual, predicted
union all
select model, grp, actual, predicted, listed_by, n, weight, label_sets
from query_table(source)
where label_sets is not null;

-- The row whose class is NULL holds what belongs to no class: unlabelled rows, unanswered rows (as its fp) and the
-- totals of a multi-label group.
create or replace macro fourfold_tallies(source) as table
with sides as (
    -- A pair is a hit or a miss for its actual class. A miss is also a false positive for the predicted one.
    select
        *,
        unnest(case when actual is null then ['none'] when actual = predicted then ['tp'] else ['fn', 'fp'] end) as side
    from query_table(source)
    where label_sets is null
),

outcomes as (
    select
        model, grp, listed_by,
        case when side = 'fp' then predicted else actual end as class,
        case when side = 'tp' then weight else 0 end as tp,
        case when side = 'fp' then weight else 0 end as fp,
        case when side = 'fn' then weight else 0 end as fn,
        case when side = 'tp' then n else 0 end as n_tp,
        case when side = 'fp' then n else 0 end as n_fp,
        case when side = 'fn' then n else 0 end as n_fn,
        case when side = 'none' then n else 0 end as unlabelled,
        n_tp + n_fn as n, tp + fn as weight, null as set_unanswered, null as set_exact, null as set_f1
    from sides
    union all
    select model, grp, listed_by, unnest(label_sets.classes, recursive := true), 0, 0, 0, null, null, null
    from query_table(source)
    where label_sets is not null
    union all
    select
        model, grp, listed_by, null, 0, 0, 0, 0, 0, 0, 0, n, weight,
        label_sets.unanswered, label_sets.exact, label_sets.f1
    from query_table(source)
    where label_sets is not null
),

classes as (
    select
        model, grp, class,
        max(listed_by) as listed_by,
        sum(tp) as tp, sum(fp) as fp, sum(fn) as fn,
        sum(n_tp)::bigint as n_tp, sum(n_fp)::bigint as n_fp, sum(n_fn)::bigint as n_fn,
        sum(n)::bigint as n, sum(weight) as weight, sum(unlabelled)::bigint as unlabelled,
        sum(set_unanswered)::bigint as set_unanswered, sum(set_exact) as set_exact, sum(set_f1) as set_f1
    from outcomes
    group by model, grp, class
)

select
    classes.*,
    position,
    class is not null and (listed_by is null or position is not null) as reported,
    n_tp + n_fp + n_fn > 0 as occurs,
    sum(n) over (partition by model, grp)::bigint as group_n,
    sum(weight) over (partition by model, grp) as group_weight,
    fourfold_rest(group_weight, tp + fp + fn) as tn
from classes
left join fourfold_listed using (listed_by, class);
