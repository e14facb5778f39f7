{# Sets of labels hardly repeat, so a multi-label group is one row of `pairs` that has its counts in `label_sets`,
   in place of `actual` and `predicted`. This needs DuckDB's lists. #}
{% macro label_sets_type() -%}
struct(
    unanswered bigint, n_exact bigint, exact double, f1 double,
    classes struct(class varchar, tp double, fp double, fn double, n_tp bigint, n_fp bigint, n_fn bigint)[]
)
{%- endmacro %}

{# One of those counts, or 0 in a row that has none. #}
{% macro of_sets(count, sets) %}{{ 'coalesce(label_sets.' ~ count ~ ', 0)' if sets else 0 }}{% endmacro %}

{# One row per multi-label row and class. #}
{% macro set_outcomes(pairs, keys, measure) %}
{% set prefix = 'n_' if measure == 'n' else '' %}
select {{ fourfold.leading(keys) }}one.class, one.{{ prefix }}tp, one.{{ prefix }}fp, one.{{ prefix }}fn
from (select {{ fourfold.leading(keys) }}unnest(label_sets.classes) as one from {{ pairs }}) as opened
{% endmacro %}

{# One row per group. An example may have any number of classes, so theirs do not add up to the total. #}
{% macro set_totals(pairs, keys, measure) %}
select {{ fourfold.leading(keys) }}sum({{ measure }}) as total
from {{ pairs }}
where {{ fourfold.is_labelled(true) }}
{{ fourfold.group_by(keys) }}
{% endmacro %}

{# One row of `pairs` per group, and one for its unlabelled examples. `examples` has the keys, `n`, `weight`, and
   `actual` and `predicted` as lists without repeats. An example's F1 looks only at the `listed` classes, if any. #}
{% macro count_label_sets(examples, keys, listed=none) %}
with compared as (
    select
        {{ fourfold.leading(keys) }}n, weight,
        actual is not null as labelled,
        predicted is not null as answered,
        {% for side in ['actual', 'predicted'] -%}
        {% if listed %}list_filter({{ side }}, lambda c: list_contains({{ listed }}, c::varchar))
        {%- else %}{{ side }}{% endif %} as listed_{{ side }},
        {% endfor -%}
        len(list_filter(listed_actual, lambda c: list_contains(predicted, c))) as tp,
        len(listed_predicted) - tp as fp,
        len(listed_actual) - tp as fn,
        {{ 'len(actual) = len(predicted) and list_has_all(actual, predicted)' if listed else 'fp + fn = 0' }}
            as is_exact
    from {{ examples }}
),

totals as (
    select
        {{ fourfold.leading(keys) }}labelled,
        sum(n)::bigint as n,
        sum(weight) as weight,
        sum(case when answered then 0 else n end)::bigint as unanswered,
        sum(case when is_exact then n else 0 end)::bigint as n_exact,
        sum(case when is_exact then weight else 0 end) as exact,
        sum(answered::integer * weight * coalesce({{ fourfold.f_score(1) }}, 1)) as f1
    from compared
    group by {{ fourfold.leading(keys) }}labelled
),

outcomes as (
    select
        {{ fourfold.leading(keys) }}n, weight, class,
        case when list_contains(predicted, class) then 'tp' else 'fn' end as outcome
    from (select *, unnest(actual) as class from {{ examples }}) as actual_labels
    union all
    select {{ fourfold.leading(keys) }}n, weight, class, 'fp' as outcome
    from (select *, unnest(predicted) as class from {{ examples }}) as predicted_labels
    where not list_contains(actual, class)
),

classes as (
    select
        {{ fourfold.leading(keys) }}
        struct_pack(
            class := class::varchar
            {%- for name in ['tp', 'fp', 'fn'] %},
            {{ name }} := sum(case when outcome = '{{ name }}' then weight else 0 end)
            {%- endfor %}
            {%- for name in ['tp', 'fp', 'fn'] %},
            n_{{ name }} := sum(case when outcome = '{{ name }}' then n else 0 end)::bigint
            {%- endfor %}
        ) as counts
    from outcomes
    group by {{ fourfold.leading(keys) }}class
),

lists as (select {{ fourfold.leading(keys) }}list(counts) as classes from classes {{ fourfold.group_by(keys) }})

select
    {{ fourfold.leading(keys, 'totals') }}null::varchar as actual, null::varchar as predicted, n, weight,
    case when labelled then struct_pack(unanswered, n_exact, exact, f1, classes := coalesce(classes, [])) end
        as label_sets
from totals
left join lists on {{ fourfold.same(keys, 'totals', 'lists') }}
{% endmacro %}
