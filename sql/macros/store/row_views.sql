{# A stored view: its comment, each column's comment, and its query. With no comment it is internal.

   The views are rendered for a store's `shape`, and again when that changes, so that they hold only the steps that
   its models need. See store/shape.py. #}
{% macro view(name, about, columns, query) %}
{{ return(dict(name=name, about=about, columns=columns, query=query)) }}
{% endmacro %}

{# The views of what was landed. Only here do slices and carried columns get their users' names. #}
{% macro row_views(shape) %}
{% set view, described = fourfold.view, fourfold.described %}
{% set slices, extras = {}, {} %}
{% for column in shape.columns %}
    {% if column.slice %}{% do slices.update({column.name: 'A slice column, as text. NULL where empty or not used.'}) %}
    {% endif %}
    {% do extras.update({column.name: slices.get(column.name, 'A carried column. NULL where empty or not used.')}) %}
{% endfor %}
{% set slice_columns %}
{% for column in shape.columns if column.slice %}
, groups.slices[{{ column.literal }}] as {{ column.quoted }}
{% endfor %}
{% endset %}
{% set labels -%}
{{ fourfold.current_label('actual', shape.merged) }}, {{ fourfold.current_label('predicted', shape.merged) }}
{%- endset %}

{% set predictions %}
select model, run_id, period, {{ labels }}, n, weight, label_sets{{ slice_columns }}
from fourfold_counts
inner join {{ fourfold.predicted_groups('fourfold_current_groups', shape.markers) }} as groups using (group_id)
{% endset %}

{% set examples %}
select
    model, run_id, period, id, {{ labels }}, n, weight, score, scores
    {%- for column in shape.columns %},
    coalesce(
        {% if column.slice %}groups.slices[{{ column.literal }}], {% endif %}
        {% for stored in column.carried %}cast(examples.{{ stored }} as {{ column.type }}), {% endfor %}
        cast(null as {{ column.type }})
    ) as {{ column.quoted }}
    {%- endfor %}
from fourfold_examples as examples
inner join fourfold_current_groups as groups using (group_id)
{% endset %}

{% set scores %}
select
    model, run_id, period, class, is_positive, score,
    case when true_rank > 0 then true_rank end as class_rank, n, weight{{ slice_columns }}
from ({{ fourfold.scores_in('fourfold_current_groups', ['model', 'run_id', 'period', 'slices']) }}) as groups
{% endset %}

{% set runs %}
with groups as (
    select
        run_id, model,
        bool_or(group_id not in (select group_id from fourfold_superseded)) as is_current,
        sum(unscored)::bigint as unscored
    from fourfold_groups
    group by run_id, model
)

select run_id, model, landed_at, source, since, until, is_current, untimed, unscored, options
from fourfold_runs
inner join groups using (run_id, model)
{% endset %}

{{ return([
    view('fourfold_current_groups', none, {}, fourfold.current_groups()),
    view('predictions', 'One row per current run, period, slices and label pair, with a column for each slice.',
        dict(described('model run_id period actual predicted n weight label_sets'), **slices), predictions),
    view('examples', 'One row per current source row of a model with --id, with its slices and carried columns.',
        dict(described('model run_id period id actual predicted n weight score scores'), **extras), examples),
    view('scores', 'One row per scored class and current labelled example, or group of equal ones, with slices.',
        dict(described('model run_id period class is_positive score class_rank n weight'), **slices), scores),
    view('runs', 'One row per run and model, superseded ones too.', dict(
        described('run_id model'),
        landed_at='When the run landed, in UTC.',
        source='What it read, without secrets.',
        since='Local start of its window. NULL is open.',
        until='Local end of its window, itself left out. NULL is open.',
        is_current='Whether any of its rows are current.',
        untimed='Rows left out because they had no time.',
        unscored='Labelled rows left out of the score metrics by --missing-scores skip.',
        options='The options that it was given, as JSON.',
    ), runs),
]) }}
{% endmacro %}
