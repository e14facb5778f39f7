{# Counts that add up along every column, for BI tools. The first key is the model. #}

{# One row per group. #}
{% macro coverage_facts(pairs, keys, sets=false) %}
select {{ fourfold.leading(keys) }}n, unlabelled, unanswered, correct, weight, correct_weight
from ({{ fourfold.totals(pairs, keys, sets) }}) as totals
{% endmacro %}

{# One row per group and class of the model. A class that a group lacks still has its true negatives there. #}
{% macro class_facts(pairs, keys, sets=false, listed=none, weighted=true) %}
{% set weights = 'weights' if weighted else 'examples' %}
with totals as ({{ fourfold.totals(pairs, keys, sets) }}),

examples as ({{ fourfold.class_counts(pairs, keys, sets, listed, keys[0], measure='n') }}),

{% if weighted %}
weights as ({{ fourfold.class_counts(pairs, keys, sets) }}),
{% endif %}

classes as (select distinct {{ keys[0] }}, class from examples)

select
    {{ fourfold.leading(keys, 'totals') }}classes.class,
    {% for count in ['tp', 'fp', 'fn'] -%}
    {{ fourfold.whole('coalesce(examples.' ~ count ~ ', 0)') }} as {{ count }},
    {% endfor -%}
    {{ fourfold.whole('totals.n - coalesce(examples.tp + examples.fp + examples.fn, 0)') }} as tn,
    {% for count in ['tp', 'fp', 'fn'] -%}
    {{ fourfold.real('coalesce(' ~ weights ~ '.' ~ count ~ ', 0)') }} as {{ count }}_weight,
    {% endfor -%}
    {{ fourfold.real('coalesce(' ~ weights ~ '.tn, totals.weight)') }} as tn_weight
from totals
inner join classes on totals.{{ keys[0] }} = classes.{{ keys[0] }}
{% for counts in ['examples', weights] | unique -%}
left join {{ counts }} on {{ fourfold.same(keys, 'totals', counts) }} and classes.class = {{ counts }}.class
{% endfor -%}
where totals.n > 0
{% endmacro %}
