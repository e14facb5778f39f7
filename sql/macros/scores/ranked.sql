{# The score metrics that need a ranking read points: one row per group and distinct score, with the weight of
   positives and negatives at that score (`tp_here`, `fp_here`), at or above it (`tp`, `fp`) and in all. #}

{# Points for any scores. fourfold's own commands get the same points from a faster sort.
   If `placed`, each also says where it stands among those of its group. #}
{% macro points(scores, keys, placed=false) %}
with ties as (
    select
        {{ fourfold.leading(keys) }}score,
        sum(weight * is_positive::integer) as tp_here,
        sum(weight * (not is_positive)::integer) as fp_here
    from {{ scores }}
    group by {{ fourfold.leading(keys) }}score
)

select
    *,
    {% if placed %}
    count(*) over whole_group as point_count,
    min(score) over whole_group as lowest,
    max(score) over whole_group as highest,
    lead(score) over from_the_top as next_lower,
    {% endif %}
    sum(tp_here) over from_the_top as tp,
    sum(fp_here) over from_the_top as fp,
    sum(tp_here) over whole_group as positives,
    sum(fp_here) over whole_group as negatives
from ties
window
    whole_group as ({{ fourfold.partition(keys) }}),
    from_the_top as ({{ fourfold.partition(keys) }} order by score desc rows unbounded preceding)
{% endmacro %}

{# The share of one side that outscores a point. A tie counts half. #}
{% macro share_above(at_or_above, here, total) %}{{ fourfold.ratio(at_or_above ~ ' - ' ~ here ~ ' / 2', total) }}
{%- endmacro %}

{# One row per group. Only the points that hold a positive matter. #}
{% macro ranked(points, keys) %}
select
    {{ fourfold.leading(keys) }}
    {% for metric in fourfold.metrics_of_scores() if metric.ranked is defined -%}
    {{ metric.formula }} as {{ metric.name }}{{ ',' if not loop.last }}
    {% endfor %}
from {{ points }}
{{ fourfold.group_by(keys) }}
{% endmacro %}

{# One row per group: all that is known of a scored class. `unranked` is a relation of that model. #}
{% macro scored_classes(unranked, points, keys) %}
select
    unranked.*,
    {% for metric in fourfold.metrics_of_scores() if metric.ranked is defined -%}
    ranked.{{ metric.name }}{{ ',' if not loop.last }}
    {% endfor %}
from {{ unranked }} as unranked
left join ({{ fourfold.ranked(points, keys) }}) as ranked on {{ fourfold.same(keys, 'unranked', 'ranked') }}
{% endmacro %}

{# One row per group. `classes` has the keys, the columns of `scored_classes`, and `listed`. #}
{% macro score_summary(classes, keys) %}
select
    {{ fourfold.leading(keys) }}
    {% for metric in fourfold.metrics_of_scored_classes() -%}
    {{ metric.formula }} as {{ metric.name }}{{ ',' if not loop.last }}
    {% endfor %}
from {{ classes }}
{{ fourfold.group_by(keys) }}
{% endmacro %}
