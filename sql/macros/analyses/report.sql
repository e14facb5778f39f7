{# One row per model: what the runs of these groups left out.
   Overlapping windows see the same rows with no time, so their counts of those do not add up. #}
{% macro left_out(groups) %}
select model, max(untimed) as untimed, sum(unscored)::bigint as unscored
from {{ groups }} as groups
inner join fourfold_runs using (run_id, model)
group by model
{% endmacro %}

{# The heaviest mistaken pairs of each group. #}
{% macro largest_mistakes(pairs, keys, count) %}
select * from {{ pairs }} as pairs
where actual is distinct from predicted
qualify row_number() over ({{ fourfold.partition(keys) }} order by weight desc, actual, predicted) <= {{ count }}
{% endmacro %}
