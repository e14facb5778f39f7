{# One row per slice, or crossing of two, that does worse than all other examples. `q` is the false discovery rate at
   which Benjamini and Hochberg's rule would flag it. `groups` has `n`, `hits` and a key for each slice column;
   `names` has each key's name as a literal. #}
{% macro weak_slices(groups, names, z) %}
with slices as (
    {% for key, name in names.items() %}
    {{ 'union all' if not loop.first }}
    select
        {{ name }} as slice_by, {{ key }} as slice, null::varchar as crossed_by, null::varchar as crossed_slice,
        sum(n)::bigint as trials, sum(hits)::bigint as hits
    from {{ groups }}
    group by {{ key }}
    {% for other in (names | list)[loop.index:] %}
    union all
    select
        {{ name }} as slice_by, {{ key }} as slice, {{ names[other] }} as crossed_by, {{ other }} as crossed_slice,
        sum(n)::bigint as trials, sum(hits)::bigint as hits
    from {{ groups }}
    group by {{ key }}, {{ other }}
    -- A crossing that holds all of one of its slices says nothing new.
    qualify sum(n) < sum(sum(n)) over (partition by {{ key }}) and sum(n) < sum(sum(n)) over (partition by {{ other }})
    {% endfor %}
    {% endfor %}
),

overall as (select sum(n)::bigint as all_n, sum(n - hits)::bigint as all_misses, {{ z }} as z from {{ groups }}),

tested as (
    select
        *,
        trials as n,
        trials - hits as misses,
        {{ fourfold.ratio('hits', 'trials') }} as value,
        {{ fourfold.ratio('all_n - all_misses - hits', 'all_n - trials') }} as rest,
        case when value < rest then {{ fourfold.fisher_p() }} else 1 end as p
    from slices
    cross join overall
    where trials > 0 and trials < all_n
),

adjusted as (select *, p * count(*) over () / row_number() over (order by p) as step from tested)

select
    slice_by, slice, crossed_by, crossed_slice, n, value, rest, p,
    {{ fourfold.wilson_low() }} as low,
    {{ fourfold.wilson_high() }} as high,
    least(1, min(step) over (order by p desc)) as q,
    -- Tells apart the groups whose p is too small for a double.
    (rest - value) / sqrt(1 / n + 1 / (all_n - n)) as evidence
from adjusted
qualify value < rest
{% endmacro %}
