-- One row per bootstrap draw, by the same formulas as `summary`. `draws` has grp, class, reported, tp, fp, fn, total.
create or replace macro fourfold_drawn(draws) as table
with tallies as (
    select
        '' as model, grp, class, reported, tp::double as tp, fp::double as fp, fn::double as fn,
        (total - tp - fp - fn)::double as tn, tp + fp + fn > 0 as occurs, tp + fn as n, tp + fn as weight,
        total as group_weight, fp as n_fp, 0 as unlabelled,
        null::bigint as set_unanswered, null::double as set_exact, null::double as set_f1
    from query_table(draws)
)
from fourfold_pooled('tallies');

-- The groups that do worse than all other examples, each with a q-value: the false discovery rate at which
-- Benjamini and Hochberg's rule would flag it. `groups` has n and hits, and the same over all examples.
create or replace macro fourfold_weak_groups(groups, confidence) as table
with tested as (
    select
        *,
        ratio(hits, n) as value,
        ratio(all_hits - hits, all_n - n) as rest,
        case when value < rest then fourfold_fisher_p(n - hits, n, all_n - all_hits, all_n) else 1 end as p
    from query_table(groups)
    where n > 0 and n < all_n
),

adjusted as (select *, p * count(*) over () / row_number() over (order by p) as step from tested)

select
    * exclude (hits, all_n, all_hits, step, z),
    wilson_low(hits, n, z) as low,
    wilson_high(hits, n, z) as high,
    least(1, min(step) over (order by p desc)) as q,
    -- Tells apart the groups whose p is too small for a double.
    (rest - value) / sqrt(1 / n + 1 / (all_n - n)) as evidence
from adjusted, (select fourfold_z(confidence) as z)
qualify value < rest;
