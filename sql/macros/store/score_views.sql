{# One row per value of the keys and scored class of the current groups: from the cache, or else ranked on reading. #}
{% macro current_classes(keys) %}
{% set cache_keys = keys if 'period' in keys else ['model'] %}
{% set groups = fourfold.slices_of('uncached') if 'slice' in keys else 'uncached' %}
{% set scores, class_keys = '(' ~ fourfold.scores_in(groups, keys) ~ ') as scores', keys + ['class'] %}
{% set unranked = '(' ~ fourfold.unranked(scores, class_keys) ~ ')' %}
with cached as ({{ fourfold.cached_classes('fourfold_current_groups', cache_keys) }}),

uncached as (
    select * from fourfold_current_groups
    anti join cached using ({{ cache_keys | join(', ') }})
    {% if 'period' in keys %}where period is not null{% endif %}
)

select * exclude ({{ ['slice_by', 'slice', 'period'] | reject('in', keys) | join(', ') }})
from cached
where slice_by is {{ 'not null' if 'slice' in keys else 'null' }}
union all by name
{{ fourfold.scored_classes(unranked, '(' ~ fourfold.points(scores, class_keys) ~ ') as points', class_keys) }}
{% endmacro %}

{# The views that rank scores. They are internal, and an export puts the results of a faster sort in their place. #}
{% macro ranking_views() %}
{% set view, keys = fourfold.view, ['model', 'class'] %}
{% set points = fourfold.points('scores', keys, placed=true) %}
{{ return([
    view('fourfold_ranked', none, {}, fourfold.current_classes(['model'])),
    view('fourfold_ranked_slices', none, {}, fourfold.current_classes(['model', 'slice_by', 'slice'])),
    view('fourfold_ranked_periods', none, {}, fourfold.current_classes(['model', 'period'])),
    view('fourfold_cutoffs', none, {}, fourfold.spread_cutoffs('(' ~ points ~ ') as placed', keys)),
]) }}
{% endmacro %}

{# The views of score metrics. #}
{% macro score_views() %}
{% set view, described, meanings = fourfold.view, fourfold.described, fourfold.meanings %}
{% set metrics = meanings(fourfold.metrics_of_scores()) %}
{% set rates = meanings(fourfold.counts_of_a_class() + fourfold.rates_of_a_class()) %}
{% set runs = fourfold.newest_classes('model') %}

{% set listed_cutoffs = '(' ~ fourfold.reported_cutoffs('fourfold_cutoffs', runs) ~ ') as reported' %}

{% set views = [] %}
{% for name, keys, ranked, about in [
    ('score_metrics', 'model', 'fourfold_ranked',
        'One row per model and scored class, set against the rest. Exact, never binned.'),
    ('slice_score_metrics', 'model slice_by slice', 'fourfold_ranked_slices',
        'One row per model, slice and scored class.'),
    ('period_score_metrics', 'model period', 'fourfold_ranked_periods',
        'One row per model, period and scored class.'),
] %}
    {% set columns = dict(described(keys ~ ' class'), **metrics) %}
    {% set query -%}
    select {{ columns | join(', ') }} from ({{ fourfold.reported_classes(ranked, runs) }}) as classes where listed
    {%- endset %}
    {% do views.append(view(name, about, columns, query)) %}
{% endfor %}

{{ return(views + [
    view('score_summary', 'One row per model with scores.',
        dict(described('model'), **meanings(fourfold.metrics_of_scored_classes())),
        fourfold.score_summary('(' ~ fourfold.reported_classes('fourfold_ranked', runs) ~ ') as classes', ['model'])),
    view('threshold_metrics',
        'One row per model, scored class and threshold: every distinct score up to 2,000 of them, a spread beyond.',
        dict(
            described('model class'),
            threshold='Scores at or above it are flagged. NULL is the row that flags nobody.',
            flagged='tp + fp. Precision and recall in this row are those at k = flagged.',
            **rates
        ),
        fourfold.threshold_metrics('(' ~ fourfold.from_the_origin(listed_cutoffs, ['model', 'class']) ~ ') as cutoffs')),
    view('calibration', 'One row per model, scored class and tenth of 0 to 1 that holds a score.',
        dict(
            described('model class n weight'),
            bin_low='Lower edge of the bin.',
            bin_high='Upper edge, which only the last bin includes.',
            mean_score='Mean score in the bin.',
            positive_share='Share of the bin that has the class. Near mean_score if calibrated.',
        ),
        fourfold.calibration('scores', ['model', 'class'])),
]) }}
{% endmacro %}
