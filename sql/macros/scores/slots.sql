{# Sorting outside SQL needs each score's group and class as one small number, its slot. #}

{# One row per group. Those with equal keys share a `number`, from 0. `groups` has `group_id` and the keys. #}
{% macro numbered(groups, keys) %}
select *, dense_rank() over ({% if keys %}order by {{ keys | join(', ') }}{% endif %}) - 1 as number from {{ groups }}
{% endmacro %}

{# One row per class and number, of which there are `count`. #}
{% macro slots(numbered, keys, count, classes) %}
select (place - 1) * {{ count }} + number as slot, {{ fourfold.leading(keys) }}class
from unnest({{ classes }}) with ordinality as classes (class, place)
cross join (select distinct {{ fourfold.leading(keys) }}number from {{ numbered }}) as numbers
{% endmacro %}

{# Stored scores with their slots, from the tables that hold the two above. #}
{% macro slotted_scores(scores, by_group, by_class, type) %}
with firsts as (
    select class_id, min(slot) as first_slot
    from fourfold_slots
    inner join fourfold_classes using (class)
    group by class_id
)

select
    ({{ 'number' if by_group else 0 }} + {{ 'first_slot' if by_class else 0 }})::{{ type }} as slot,
    {{ fourfold.is_positive() }} as is_positive,
    scores.*
from {{ scores }} as scores
{% if by_group %}inner join fourfold_numbers using (group_id){% endif %}
{% if by_class %}inner join firsts using (class_id){% endif %}
{% endmacro %}
