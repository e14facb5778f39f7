-- One row per group: weighted kappa, and how many actual and predicted labels have a rank.
-- A class's rank is its place in --classes, or else its place among the group's numeric classes.
--
-- Chance disagreement sums over every two classes, but running totals give it in one pass:
-- the sum of |i - j| is each rank times (the other side's weight below it - that weight above it).
create or replace macro fourfold_ordinal_kappa(tallies, source) as table
with ranks as (
    select
        model, grp, class, n + n_tp + n_fp as labels, tp + fn as actual, tp + fp as predicted,
        coalesce(position, row_number() over up_to_here)::double as rank,
        actual * (2 * sum(tp + fp) over up_to_here - predicted - group_weight)
            + predicted * (2 * sum(tp + fn) over up_to_here - actual - group_weight) as balance
    from query_table(tallies)
    where reported and occurs and isfinite(coalesce(position, try_cast(class as double)))
    window up_to_here as (
        partition by model, grp order by coalesce(position, try_cast(class as double)), class rows unbounded preceding
    )
),

chance as (
    select
        model, grp,
        sum(labels) as labels,
        sum(actual) as total,
        sum(rank * balance) as distance,
        -- With one class, this is 0 but for rounding.
        fourfold_rest(total * sum((actual + predicted) * rank * rank), 2 * sum(actual * rank) * sum(predicted * rank))
            as squared_distance
    from ranks
    group by model, grp
),

-- The outer join fixes the order: left to itself, the planner may first pair every two ranks.
observed as (
    select
        pair.model, pair.grp,
        sum(weight * abs(a.rank - p.rank)) as distance,
        sum(weight * pow(a.rank - p.rank, 2)) as squared_distance
    from query_table(source) as pair
    join ranks as a on a.model = pair.model and a.grp is not distinct from pair.grp and a.class = pair.actual
    left join ranks as p on p.model = pair.model and p.grp is not distinct from pair.grp and p.class = pair.predicted
    group by pair.model, pair.grp
)

select
    chance.model, chance.grp, labels,
    1 - ratio(total * observed.distance, sign(chance.squared_distance) * chance.distance) as kappa_linear,
    1 - ratio(total * observed.squared_distance, chance.squared_distance) as kappa_quadratic
from chance
join observed on observed.model = chance.model and observed.grp is not distinct from chance.grp;
