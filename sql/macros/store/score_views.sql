{# The views of score metrics. All but `calibration` read the cache that each run refreshes. #}
{% macro score_views() %}
{% set view, described, meanings = fourfold.view, fourfold.described, fourfold.meanings %}
{% set metrics = meanings(fourfold.metrics_of_scores()) %}
{% set rates = meanings(fourfold.counts_of_a_class() + fourfold.rates_of_a_class()) %}
{% set pooled = 'slice_by is null and period is null' %}

{% set cutoffs = fourfold.from_the_origin('fourfold_threshold_cache', ['model', 'class']) %}

{% set views = [] %}
{% for name, keys, rows, about in [
    ('score_metrics', 'model', pooled,
        'One row per model and scored class, set against the rest. Exact, never binned.'),
    ('slice_score_metrics', 'model slice_by slice', 'slice_by is not null',
        'One row per model, slice and scored class.'),
    ('period_score_metrics', 'model period', 'period is not null',
        'One row per model, period and scored class.'),
] %}
    {% set columns = dict(described(keys ~ ' class'), **metrics) %}
    {% set query %}select {{ columns | join(', ') }} from fourfold_score_cache where listed and {{ rows }}{% endset %}
    {% do views.append(view(name, about, columns, query)) %}
{% endfor %}

{{ return(views + [
    view('score_summary', 'One row per model with scores.',
        dict(described('model'), **meanings(fourfold.metrics_of_scored_classes())),
        fourfold.score_summary('(select * from fourfold_score_cache where ' ~ pooled ~ ') as classes', ['model'])),
    view('threshold_metrics',
        'One row per model, scored class and threshold: every distinct score up to 2,000 of them, a spread beyond.',
        dict(
            described('model class'),
            threshold='Scores at or above it are flagged. NULL is the row that flags nobody.',
            flagged='tp + fp. Precision and recall in this row are those at k = flagged.',
            **rates
        ),
        fourfold.threshold_metrics('(' ~ cutoffs ~ ') as cutoffs')),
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
