-- One row per group, class and proportion, with its Wilson interval.
-- Sums of weights are not trials, so where `source.weighted` the ends are NULL.
create or replace macro fourfold_class_intervals(source, confidence) as table
with counts as (from fourfold_class_counts(source)),

-- F1 is an increasing function of the Jaccard proportion, so it borrows that interval.
proportions as (
    select model, grp, class, unnest([
        {'metric': 'precision', 'value': precision, 'hits': tp, 'misses': fp},
        ('recall', recall, tp, fn),
        ('specificity', specificity, tn, fp),
        ('npv', npv, tn, fn),
        ('fpr', fpr, fp, tn),
        ('fdr', fdr, fp, tp),
        ('fnr', fnr, fn, tp),
        ('false_omission_rate', false_omission_rate, fn, tn),
        ('accuracy', accuracy, tp + tn, fp + fn),
        ('prevalence', prevalence, tp + fn, fp + tn),
        ('jaccard', jaccard, tp, fp + fn),
        ('f1', f1, tp, fp + fn)
    ], recursive := true)
    from fourfold_rates('counts')
),

unweighted as (
    select model as unweighted_model, grp as unweighted_grp, fourfold_z(confidence) as z
    from query_table(source)
    group by model, grp
    having not bool_or(weighted)
),

ends as (
    select
        model, grp, class, metric, value,
        case when z is not null then wilson_low(hits, hits + misses, z) end as low,
        case when z is not null then wilson_high(hits, hits + misses, z) end as high
    from proportions
    left join unweighted on unweighted_model = model and unweighted_grp is not distinct from grp
)

select * replace (
    case when metric = 'f1' then f_beta(low, 1 - low, 0, 1) else low end as low,
    case when metric = 'f1' then f_beta(high, 1 - high, 0, 1) else high end as high
)
from ends;
