{# The score metrics that need no ranking. `scores` has the keys, `is_positive`, `score`, `n` and `weight`. #}

{# Clipped at the epsilon of a double, so that a certain miss costs 36 and not infinity. #}
{% macro loss(chance_of_truth) -%}
-ln(case when {{ chance_of_truth }} < power(2, -52) then power(2, -52) else {{ chance_of_truth }} end)
{%- endmacro %}

{# One row per group and tenth of 0 to 1, with 1.0 in the last. Scores outside that range fall in bin NULL. #}
{% macro bins(scores, keys) %}
with examples as (
    select
        {{ fourfold.leading(keys) }}score, n, weight,
        is_positive::double as truth,
        abs(1 - is_positive::double - score) as chance_of_truth
    from {{ scores }}
),

-- This step does as little as it can for each of millions of rows. The next works on a handful.
tenths as (
    select
        {{ fourfold.leading(keys) }}floor(score * 10) as tenth,
        max(score) as highest,
        sum(n) as n,
        sum(weight) as weight,
        sum(weight * truth) as positives,
        sum(weight * score) as score_sum,
        sum(weight * {{ fourfold.loss('chance_of_truth') }}) as loss_sum,
        sum(weight * (truth - score) * (truth - score)) as squared_error_sum
    from examples
    group by {{ fourfold.leading(keys) }}tenth
)

select
    {{ fourfold.leading(keys) }}case when tenth >= 0 and highest <= 1 then least(tenth, 9) end as bin,
    sum(n)::bigint as n,
    sum(weight) as weight,
    sum(positives) as positives,
    sum(score_sum) as score_sum,
    sum(loss_sum) as loss_sum,
    sum(squared_error_sum) as squared_error_sum
from tenths
group by {{ fourfold.leading(keys) }}bin
{% endmacro %}

{# One row per group. The metrics are NULL unless all its scores are probabilities. #}
{% macro pointwise(scores, keys) %}
select
    {{ fourfold.leading(keys) }}
    {% for metric in fourfold.metrics_of_scores() if metric.ranked is not defined -%}
    case when count(bin) = count(*) then {{ metric.formula }} end as {{ metric.name }},
    {% endfor -%}
    sum(positives) as support,
    sum(score_sum) as score_sum
from ({{ fourfold.bins(scores, keys) }}) as bins
{{ fourfold.group_by(keys) }}
{% endmacro %}

{# One row per group of multi-class scores: sums over the examples whose true class it is, which have `class_rank`. #}
{% macro true_class(scores, keys) %}
select
    {{ fourfold.leading(keys) }}
    sum(weight * {{ fourfold.loss('score') }}) as true_class_loss,
    sum(weight * (class_rank <= 2)::integer) as in_top_2,
    sum(weight * (class_rank <= 5)::integer) as in_top_5
from {{ scores }}
where class_rank > 0
{{ fourfold.group_by(keys) }}
{% endmacro %}

{# One row per group and bin, for groups whose scores all lie in 0 to 1. #}
{% macro calibration(scores, keys) %}
select
    {{ fourfold.leading(keys) }}bin / 10 as bin_low, (bin + 1) / 10 as bin_high, n, weight,
    {{ fourfold.ratio('score_sum', 'weight') }} as mean_score,
    {{ fourfold.ratio('positives', 'weight') }} as positive_share
from ({{ fourfold.bins(scores, keys) }}) as bins
qualify bool_and(bin is not null) over ({{ fourfold.partition(keys) }})
{% endmacro %}

{# One row per group, class and score. Rounded scores repeat, so this makes them far fewer. #}
{% macro pooled_scores(scores, keys) %}
select {{ fourfold.leading(keys) }}class, is_positive, score, class_rank, sum(n)::bigint as n, sum(weight) as weight
from {{ scores }}
group by {{ fourfold.leading(keys) }}class, is_positive, score, class_rank
{% endmacro %}
