{# Prepares a table that an analyst names to a table macro. `source`, `keys`, `count_column` and `weight_column` are
   that macro's parameters. It sees its caller's CTEs, so the steps here have distinctive names. #}

{# One row per row of the table, with its count and weight, and its keys packed into `fourfold_key`. That always has the
   field `fourfold_one`, as a struct cannot be empty. `fields` has NULL for each column that the table lacks.

   Rows from the store's views keep their own n and weight, unless a parameter names another column. They are known
   by having both beside a run or a model of the store, so a column that happens to be called weight changes nothing. #}
{% macro given_rows() %}
with fourfold_picked as (
    select
        struct_pack(*columns(list_append(keys::varchar[], 'fourfold_one'))) as fourfold_key,
        struct_pack(*columns(lambda c: lower(c) in ('actual', 'predicted', 'fourfold_one'))) as labels,
        typeof(struct_pack(*columns(lambda c: c in ('period', 'n', 'weight', 'fourfold_one')))) as types,
        try_cast(struct_pack(*columns(lambda c: lower(c) in (
            'model', 'run_id', 'n', 'weight', 'label_sets', 'actual', 'class', 'is_positive', 'score', 'fourfold_one'
        ))) as struct(
            model varchar, run_id bigint, n bigint, weight double, label_sets {{ fourfold.label_sets_type() }},
            actual varchar, class varchar, is_positive boolean, score double, fourfold_one integer
        )) as fields,
        columns([coalesce(count_column::varchar, 'fourfold_one')])::double as stated_count,
        columns([coalesce(weight_column::varchar, 'fourfold_one')])::double as stated_weight
    from (select *, 1 as fourfold_one from query_table(source))
),

fourfold_newest as (select model, max(run_id) as run_id from fourfold_runs group by model),

fourfold_known as (
    select
        run_id, weighted, task, list(model) as models,
        case when len(classes) > 0 then hash(classes) else 0 end as list_id
    from fourfold_runs
    group by run_id, weighted, task, list_id
),

fourfold_traced as (
    select
        picked.*, run,
        count_column is null and weight_column is null as unstated,
        fields.n is not null and fields.weight is not null and case
            when fields.run_id is null then unstated and run.run_id is not null
            else run.run_id is not null or fields.model is not null and contains(types, 'period')
        end as is_ours,
        unstated and not is_ours and fields.n > 1 and contains(types, 'n BIGINT')
        and (contains(types, 'weight DOUBLE') and fields.n = fields.weight or run.run_id is not null) as doubtful
    from fourfold_picked as picked
    left join fourfold_newest as newest on fields.model = newest.model
    left join fourfold_known as run
        on coalesce(fields.run_id, newest.run_id) = run.run_id
            and coalesce(list_contains(run.models, fields.model), true)
),

fourfold_counted as (
    select
        *,
        is_ours and coalesce(weight_column, 'weight') = 'weight' and coalesce(count_column, 'n') = 'n' as as_stored,
        case
            when doubtful
                then error('these look like rows of predictions: keep model, n and weight, or name a count_column')
            when is_ours and count_column is null then fields.n
            when stated_count >= 0 and stated_count = floor(stated_count) then stated_count::bigint
            else error('the count column has a value that is missing, negative or not whole')
        end as n
    from fourfold_traced
)

select
    fourfold_key, labels, fields, n,
    case
        when as_stored then fields.weight
        when fields.label_sets is not null then error('multi-label rows cannot be given other counts or weights')
        when stated_weight >= 0 and isfinite(stated_weight) then n * stated_weight
        else error('the weight column has a value that is missing, negative or not finite')
    end as weight,
    case when as_stored then coalesce(run.weighted, fields.n <> fields.weight) else weight_column is not null end
        as weighted,
    is_ours and coalesce(run.task = 'label sets', false) as of_sets,
    case when is_ours then coalesce(run.list_id, 0) else 0 end as list_id
from fourfold_counted
{% endmacro %}

{# One row per list of classes in the store, and class. #}
{% macro given_lists() %}
{% set lists = '(select distinct hash(classes) as list_id, classes from fourfold_runs) as runs' %}
{{ fourfold.listed_classes(lists, 'list_id') }}
{% endmacro %}
