-- One row per group and reported class.
create or replace macro fourfold_class_counts(source) as table
select model, grp, class, tp, fp, fn, tn, tp + fn as support
from fourfold_tallies(source)
where reported;

-- Every rate, beside any rows that hold the four counts.
create or replace macro fourfold_rates(counts) as table
select
    *,
    precision_of(tp, fp) as precision,
    recall_of(tp, fn) as recall,
    specificity_of(tn, fp) as specificity,
    npv_of(tn, fn) as npv,
    fpr_of(fp, tn) as fpr,
    fdr_of(fp, tp) as fdr,
    fnr_of(fn, tp) as fnr,
    false_omission_rate_of(fn, tn) as false_omission_rate,
    accuracy_of(tp, fp, fn, tn) as accuracy,
    f_beta(tp, fp, fn, 1) as f1,
    f_beta(tp, fp, fn, 0.5) as f0_5,
    f_beta(tp, fp, fn, 2) as f2,
    jaccard_of(tp, fp, fn) as jaccard,
    mcc_of(tp, fp, fn, tn) as mcc,
    informedness_of(tp, fp, fn, tn) as informedness,
    markedness_of(tp, fp, fn, tn) as markedness,
    lr_plus_of(tp, fp, fn, tn) as lr_plus,
    lr_minus_of(tp, fp, fn, tn) as lr_minus,
    prevalence_of(tp, fp, fn, tn) as prevalence
from query_table(counts);

create or replace macro fourfold_class_metrics(source) as table
with counts as (from fourfold_class_counts(source))
from fourfold_rates('counts');

-- One row per group and label pair that occurred. A NULL prediction is an unanswered row.
create or replace macro fourfold_confusion(source) as table
select model, grp, actual, predicted, sum(n)::bigint as n, sum(weight) as weight
from query_table(source)
where actual is not null and n > 0
group by model, grp, actual, predicted;
