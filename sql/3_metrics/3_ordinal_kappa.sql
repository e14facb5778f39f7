-- One row per group: weighted kappa over the `n` examples whose two labels both have a rank.
-- A class's rank is its place in --classes, or else its place among the group's numeric classes.
--
-- Chance disagreement sums over every two classes, but running totals give it in one pass:
-- the sum of |i - j| is each rank times (the other side's weight below it - that weight above it).
create or replace macro fourfold_ordinal_kappa(tallies, source) as table
with ranks as (
    select
        model, grp, class,
        coalesce(position, row_number() over up_to_here)::double as rank,
        2 * sum(tp + fp) over up_to_here - (tp + fp) - group_weight as predicted_balance,
        2 * sum(tp + fn) over up_to_here - (tp + fn) - group_weight as actual_balance
    from query_table(tallies)
    where reported and occurs and isfinite(coalesce(position, try_cast(class as double)))
    window up_to_here as (
        partition by model, grp order by coalesce(position, try_cast(class as double)), class rows unbounded preceding
    )
),

sums as (
    select
        pair.model, pair.grp,
        sum(n) as n,
        sum(weight) as total,
        sum(weight * abs(a.rank - p.rank)) as distance,
        sum(weight * (a.rank * a.predicted_balance + p.rank * p.actual_balance)) as chance_distance,
        sum(weight * (a.rank - p.rank) * (a.rank - p.rank)) as squared_distance,
        sum(weight * (a.rank * a.rank + p.rank * p.rank)) as squares,
        sum(weight * a.rank) as actual_ranks,
        sum(weight * p.rank) as predicted_ranks
    from query_table(source) as pair
    join ranks as a on a.model = pair.model and a.grp is not distinct from pair.grp and a.class = pair.actual
    join ranks as p on p.model = pair.model and p.grp is not distinct from pair.grp and p.class = pair.predicted
    group by pair.model, pair.grp
)

select
    model, grp, n,
    -- With one class, both chance terms are 0 but for rounding.
    fourfold_rest(total * squares, 2 * actual_ranks * predicted_ranks) as chance_squared_distance,
    1 - ratio(total * distance, sign(chance_squared_distance) * chance_distance) as kappa_linear,
    1 - ratio(total * squared_distance, chance_squared_distance) as kappa_quadratic
from sums;
