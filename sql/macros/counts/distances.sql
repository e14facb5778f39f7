{# One row per group, for the weighted kappas: how far apart in rank its two labels are, and would be by chance.
   A class's rank is its place in the list, or else its place among the group's numeric classes. #}
{% macro distances(labels, pairs, keys, listed) %}
{% set number = fourfold.as_number('class') %}
with placed as (
    select
        {{ fourfold.leading(keys) }}class, total,
        {% if listed %}position,{% endif %}
        tp + fn as actual,
        tp + fp as predicted,
        {{ 'coalesce(position, ' ~ number ~ ')' if listed else number }} as place
    from {{ labels }}
    where reported = 1
),

-- Chance disagreement sums over every two classes, but running totals give it in one pass:
-- the sum of |i - j| is each rank times (the other side's weight below it - that weight above it).
ranks as (
    select
        {{ fourfold.leading(keys) }}class, actual, predicted,
        {% set place = 'row_number() over up_to_here' -%}
        {{ fourfold.real('coalesce(position, ' ~ place ~ ')' if listed else place) }} as rank,
        actual * (2 * sum(predicted) over up_to_here - predicted - total)
        + predicted * (2 * sum(actual) over up_to_here - actual - total) as balance
    from placed
    where place is not null
    window up_to_here as ({{ fourfold.partition(keys) }} order by place, class rows unbounded preceding)
),

chance as (
    select
        {{ fourfold.leading(keys) }}
        count(*) as ranks,
        sum(actual) as total,
        sum(rank * balance) as distance,
        sum(actual) * sum((actual + predicted) * rank * rank) as squares,
        2 * sum(actual * rank) * sum(predicted * rank) as products
    from ranks
    {{ fourfold.group_by(keys) }}
),

-- The outer join fixes the order: left to itself, the planner may first pair every two ranks.
observed as (
    select
        {{ fourfold.leading(keys, 'misses') }}
        sum(misses.weight * abs(one.rank - other.rank)) as distance,
        sum(misses.weight * (one.rank - other.rank) * (one.rank - other.rank)) as squared_distance
    from {{ pairs }} as misses
    inner join ranks as one on {{ fourfold.same(keys, 'misses', 'one') }} and misses.actual = one.class
    left join ranks as other on {{ fourfold.same(keys, 'misses', 'other') }} and misses.predicted = other.class
    where misses.predicted <> misses.actual
    {{ fourfold.group_by(keys, 'misses') }}
)

-- With all the weight in one class, chance is 0 but for rounding.
{% set chance_squares = fourfold.rest('chance.squares', 'chance.products') %}
select
    {{ fourfold.leading(keys, 'chance') }}chance.ranks,
    chance.total * coalesce(observed.distance, 0) as distance,
    chance.total * coalesce(observed.squared_distance, 0) as squared_distance,
    sign({{ chance_squares }}) * chance.distance as chance_distance,
    {{ chance_squares }} as chance_squared_distance
from chance
left join observed on {{ fourfold.same(keys, 'chance', 'observed') }}
{% endmacro %}
