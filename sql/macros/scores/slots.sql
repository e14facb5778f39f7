{# Sorting outside SQL needs each score's group and class as one small number, its slot.
   `groups` has `group_id` and the keys. #}

{# One row per value of the keys and class. #}
{% macro slots(groups, keys, classes) %}
select row_number() over (order by {{ fourfold.leading(keys) }}class) - 1 as slot, *
from unnest({{ classes }}) as classes (class)
{% if keys %}cross join (select distinct {{ keys | join(', ') }} from {{ groups }}) as present{% endif %}
{% endmacro %}

{# The scores, each with its slot in the table `fourfold_slots`. #}
{% macro slotted_scores(scores, groups, keys, class_count, type) %}
with firsts as (
    select groups.group_id, slots.slot as first_slot
    from {{ groups }} as groups
    inner join fourfold_slots as slots on {{ fourfold.same(keys, 'groups', 'slots') }}
    where slots.slot % {{ class_count }} = 0
),

places as (select class, slot as place from fourfold_slots where slot < {{ class_count }})

select ({{ 'first_slot' if keys else 0 }} + {{ 'place' if class_count > 1 else 0 }})::{{ type }} as slot, scores.*
from {{ scores }} as scores
{% if keys %}inner join firsts on scores.group_id = firsts.group_id{% endif %}
{% if class_count > 1 %}inner join places on scores.class = places.class{% endif %}
{% endmacro %}
