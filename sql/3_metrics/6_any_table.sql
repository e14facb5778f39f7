-- Prepares a table that an analyst names. A macro sees its caller's CTEs, hence the distinctive names.

-- The table's rows with their group, count and weight. `fields` has NULL for each column that the table lacks.
-- Rows from the store's views keep their own n and weight, unless a parameter names another column. They are known
-- by having both beside a run or a model of the store, so a column that happens to be called weight changes nothing.
create or replace macro fourfold_any_rows(source, keys, count_column, weight_column) as table
with fourfold_picked as (
    select
        struct_pack(*columns(list_append(keys::varchar[], 'fourfold_one'))) as grp,
        struct_pack(*columns(lambda c: lower(c) in ('actual', 'predicted', 'fourfold_one'))) as labels,
        typeof(struct_pack(*columns(lambda c: c in ('period', 'n', 'weight', 'fourfold_one')))) as types,
        try_cast(struct_pack(*columns(lambda c: lower(c) in (
            'model', 'run_id', 'n', 'weight', 'label_sets', 'actual', 'class', 'is_positive', 'score', 'class_rank',
            'fourfold_one'
        ))) as struct(
            model varchar, run_id bigint, n bigint, weight double,
            label_sets struct(
                unanswered bigint, n_exact bigint, exact double, f1 double,
                classes struct(class varchar, tp double, fp double, fn double, n_tp bigint, n_fp bigint, n_fn bigint)[]
            ),
            actual varchar, class varchar, is_positive boolean, score double, class_rank integer, fourfold_one integer
        )) as fields,
        columns([coalesce(count_column::varchar, 'fourfold_one')])::double as stated_count,
        columns([coalesce(weight_column::varchar, 'fourfold_one')])::double as stated_weight
    from (select *, 1 as fourfold_one from query_table(source))
),

fourfold_traced as (
    select
        fourfold_picked.*, run,
        count_column is null and weight_column is null as unstated,
        fields.n is not null and fields.weight is not null and case
            when fields.run_id is null then unstated and run.run_id is not null
            else run.run_id is not null or fields.model is not null and contains(types, 'period')
        end as folded,
        unstated and not folded and fields.n > 1 and contains(types, 'n BIGINT')
            and (contains(types, 'weight DOUBLE') and fields.n = fields.weight or run.run_id is not null) as doubtful
    from fourfold_picked
    left join (select model, max(run_id) as run_id from fourfold_runs group by model) as newest
        on newest.model = fields.model
    left join (select run_id, model, classes_digest, weighted, multilabel from fourfold_runs) as run
        on run.run_id = coalesce(fields.run_id, newest.run_id) and run.model = coalesce(fields.model, run.model)
),

fourfold_counted as (
    select
        *,
        folded and coalesce(weight_column, 'weight') = 'weight' and coalesce(count_column, 'n') = 'n' as as_stored,
        case
            when doubtful
                then error('these look like rows of predictions: keep model, n and weight, or name a count_column')
            when folded and count_column is null then fields.n
            when stated_count >= 0 and stated_count = floor(stated_count) then stated_count::bigint
            else error('the count column has a value that is missing, negative or not whole')
        end as n
    from fourfold_traced
)

select
    grp, labels, fields, n,
    case
        when as_stored then fields.weight
        when fields.label_sets is not null then error('multi-label rows cannot be given other counts or weights')
        when stated_weight >= 0 and isfinite(stated_weight) then n * stated_weight
        else error('the weight column has a value that is missing, negative or not finite')
    end as weight,
    case when as_stored then coalesce(run.weighted, fields.n <> fields.weight) else weight_column is not null end
        as weighted,
    folded and coalesce(run.multilabel, false) as multilabel,
    case when folded then run.classes_digest end as classes_digest,
    case when folded and run.classes_digest is not null then run.run_id end as listed_by
from fourfold_counted;

-- true and false stand for 1 and 0 where the other column holds numbers.
create or replace macro fourfold_label(value, other) as case
    when ends_with(typeof(value), ']') then error('these are label sets: land them with fourfold run --multilabel')
    when typeof(value) = 'BOOLEAN' and typeof(other) not in ('BOOLEAN', 'VARCHAR')
        then case value::varchar when 'true' then '1' when 'false' then '0' end
    else nullif(fourfold_text(value), '')
end;

-- The table's label pairs, folded, in the shape that fourfold_tallies reads.
create or replace macro fourfold_any_pairs(source, keys, count_column, weight_column) as table
with fourfold_pairs as (
    select
        grp, labels.actual, labels.predicted, multilabel, classes_digest, listed_by, weighted,
        -- Two groups with equal label sets must both count.
        case when fields.label_sets is not null then uuid() end as apart,
        any_value(fields.label_sets) as label_sets, sum(n)::bigint as n, sum(weight) as weight
    from fourfold_any_rows(source, keys, count_column, weight_column)
    group by all
)

select
    '' as model, grp, listed_by, weighted, n, weight, label_sets,
    fourfold_label(actual, predicted) as actual, fourfold_label(predicted, actual) as predicted
from fourfold_pairs
qualify case
    when multilabel and label_sets is null and actual is not null
        then error('these are multi-label rows: take them from predictions')
    when multilabel and not bool_or(label_sets is not null) over (partition by multilabel)
        then error('these are multi-label rows: keep the label_sets column of predictions')
    when count(distinct (multilabel, classes_digest)) over (partition by grp) > 1
        then error('a group pools models of different kinds or listed classes: add ''model'' to the keys')
    else true
end;
