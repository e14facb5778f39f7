{# One row that is equal for the same labelled counts and scores, however they are split into groups.
   `weighted` is a sum of doubles, so its last digits may differ. #}
{% macro fingerprint(pairs, scores) %}
with parts as (
    select hash(actual, predicted) as part, n, weight from {{ pairs }} where {{ fourfold.is_labelled(true) }}
    union all
    select hash(class_id, {{ fourfold.is_positive() }}, score) as part, n, weight from {{ scores }}
    {% for count in ['tp', 'fp', 'fn'] %}
    union all
    select hash(one.class, '{{ count }}') as part, one.n_{{ count }} as n, one.{{ count }} as weight
    from (select unnest(label_sets.classes) as one from {{ pairs }}) as classes
    {% endfor %}
)

select coalesce(sum(n * part::hugeint), 0) as exact, coalesce(sum(weight * part), 0) as weighted from parts
{% endmacro %}
