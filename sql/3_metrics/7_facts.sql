-- Counts that add up along every column, for BI tools.

-- One row per group.
create or replace macro fourfold_coverage(source) as table
select
    model, grp,
    sum(case when labelled then n else 0 end)::bigint as n,
    sum(case when labelled then 0 else n end)::bigint as unlabelled,
    sum(coalesce(label_sets.unanswered, n * (labelled and predicted is null)::integer))::bigint as unanswered,
    sum(coalesce(label_sets.n_exact, case when actual = predicted then n else 0 end))::bigint as correct,
    sum(case when labelled then weight else 0 end) as weight,
    sum(coalesce(label_sets.exact, case when actual = predicted then weight else 0 end)) as correct_weight
from (select *, actual is not null or label_sets is not null as labelled from query_table(source))
group by model, grp;

-- One row per group and class of the model. A class that a group lacks still has its true negatives there.
create or replace macro fourfold_class_facts(source) as table
with tallies as (from fourfold_tallies(source)),
groups as (select distinct model, grp, group_n, group_weight from tallies where group_n > 0),
classes as (select distinct model, class from tallies where reported)
select
    groups.model, groups.grp, classes.class,
    coalesce(n_tp, 0) as tp, coalesce(n_fp, 0) as fp, coalesce(n_fn, 0) as fn,
    groups.group_n - coalesce(n_tp + n_fp + n_fn, 0) as tn,
    coalesce(tallies.tp, 0) as tp_weight, coalesce(tallies.fp, 0) as fp_weight, coalesce(tallies.fn, 0) as fn_weight,
    coalesce(tallies.tn, groups.group_weight) as tn_weight
from groups
join classes on classes.model = groups.model
left join tallies
    on tallies.model = groups.model and tallies.grp is not distinct from groups.grp and tallies.class = classes.class;
