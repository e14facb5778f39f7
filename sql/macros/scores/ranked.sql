{# The score metrics that need a ranking read points: one row per group and distinct score, with the weight of
   positives and negatives at that score (`tp_here`, `fp_here`), at or above it (`tp`, `fp`) and in all. #}

{# Points for any scores. fourfold's own commands get the same points from a faster sort. #}
{% macro points(scores, keys) %}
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
    sum(tp_here) over from_the_top as tp,
    sum(fp_here) over from_the_top as fp,
    sum(tp_here) over ({{ fourfold.partition(keys) }}) as positives,
    sum(fp_here) over ({{ fourfold.partition(keys) }}) as negatives
from ties
window from_the_top as ({{ fourfold.partition(keys) }} order by score desc rows unbounded preceding)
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

{# One row per point: the fourfold table of flagging every score at or above its own. #}
{% macro cutoffs(points, keys) %}
select
    {{ fourfold.leading(keys) }}score as threshold,
    tp::double as tp,
    fp::double as fp,
    {{ fourfold.rest('positives', 'tp') }}::double as fn,
    {{ fourfold.rest('negatives', 'fp') }}::double as tn
from {{ points }}
{% endmacro %}

{# The same rows, and for each group one that flags nobody, where the ROC curve starts. #}
{% macro from_the_origin(cutoffs, keys) %}
select {{ fourfold.leading(keys) }}threshold, tp, fp, fn, tn from {{ cutoffs }}
union all
select {{ fourfold.leading(keys) }}null as threshold, 0 as tp, 0 as fp, max(tp) as fn, max(fp) as tn
from {{ cutoffs }}
{{ fourfold.group_by(keys) }}
{% endmacro %}

{# The same rows with every rate. #}
{% macro threshold_metrics(cutoffs) %}
{{ fourfold.class_metrics('(select *, tp + fn as support, tp + fp as flagged from ' ~ cutoffs ~ ') as counts') }}
{% endmacro %}

{# One row per group. `classes` has the keys and the columns of fourfold_score_cache. #}
{% macro score_summary(classes, keys) %}
select
    {{ fourfold.leading(keys) }}
    {% for metric in fourfold.metrics_of_scored_classes() -%}
    {{ metric.formula }} as {{ metric.name }}{{ ',' if not loop.last }}
    {% endfor %}
from {{ classes }}
{{ fourfold.group_by(keys) }}
{% endmacro %}
