{# An analyst's `value` as a label, trimmed and spelled by value. true and false are 1 and 0 if `other` is a number. #}
{% macro given_label() -%}
case
    when ends_with(typeof(value), ']') then error('these are label sets: land them with fourfold run --multilabel')
    when typeof(value) = 'BOOLEAN' and typeof(other) not in ('BOOLEAN', 'VARCHAR')
        then case value::varchar when 'true' then '1' when 'false' then '0' end
    else nullif(nfc_normalize(trim(
        {{ fourfold.spelled_any('value') }}, chr({{ fourfold.blanks() | join(') || chr(') }})
    )), '')
end
{%- endmacro %}

{# One row per group and label pair of the analyst's table, in the shape that the models of counts read. #}
{% macro given_pairs() %}
with fourfold_pairs as (
    select
        fourfold_key, labels.actual, labels.predicted, of_sets, list_id, weighted,
        -- Two groups with equal label sets must both count.
        case when fields.label_sets is not null then uuid() end as apart,
        any_value(fields.label_sets) as label_sets,
        sum(n)::bigint as n,
        sum(weight) as weight
    from fourfold_given_rows(source, keys, count_column, weight_column)
    group by all
)

select
    list_id, fourfold_key, n, weight, label_sets,
    bool_or(weighted) over (partition by fourfold_key) as weighted,
    fourfold_label(actual, predicted) as actual,
    fourfold_label(predicted, actual) as predicted
from fourfold_pairs
qualify case
    when of_sets and label_sets is null and actual is not null
        then error('these are multi-label rows: take them from predictions')
    when of_sets and not bool_or(label_sets is not null) over (partition by of_sets)
        then error('these are multi-label rows: keep the label_sets column of predictions')
    when count(distinct (of_sets, list_id)) over (partition by fourfold_key) > 1
        then error('a group pools models of different kinds or listed classes: add ''model'' to the keys')
    else true
end
{% endmacro %}
