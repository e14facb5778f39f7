-- One row per group, from its tallies. Accuracy, kappa and MCC take in every label; the averages only reported ones.
create or replace macro fourfold_pooled(tallies) as table
with classes as (
    select
        *, (reported and occurs)::integer as averaged, averaged * ratio(tp + fn, group_weight) as prevalence,
        precision_of(tp, fp) as precision, recall_of(tp, fn) as recall, f_beta(tp, fp, fn, 1) as f1
    from query_table(tallies)
),

totals as (
    select
        model, grp,
        sum(n)::bigint as n,
        sum(unlabelled)::bigint as unlabelled,
        coalesce(sum(set_unanswered), sum(case when class is null then n_fp else 0 end))::bigint as unanswered,
        sum(averaged)::bigint as classes,
        sum(weight) as total,
        coalesce(sum(set_exact), sum(tp)) as correct,
        sum(set_f1) as set_f1,
        max(tp + fn) as commonest,
        sum(fourfold_covariance(tp, fp, fn, tn)) as covariance,
        sum(fourfold_actual_spread(tp, fp, fn, tn)) as actual_spread,
        sum(fourfold_predicted_spread(tp, fp, fn, tn)) as predicted_spread,
        sum((tp + fn) * (tn + fn)) as chance_misses,
        sum(case when reported then tp end) as all_tp,
        sum(case when reported then fp end) as all_fp,
        sum(case when reported then fn end) as all_fn,
        fourfold_average(recall, sign(prevalence)) as balanced_accuracy,
        fourfold_average(precision, averaged) as macro_precision,
        fourfold_average(recall, averaged) as macro_recall,
        fourfold_average(f1, averaged) as macro_f1,
        fourfold_average(precision, prevalence) as weighted_precision,
        fourfold_average(recall, prevalence) as weighted_recall,
        fourfold_average(f1, prevalence) as weighted_f1
    from classes
    group by model, grp
)

select
    model, grp, n, unlabelled, unanswered, classes,
    ratio(correct, total) as accuracy,
    balanced_accuracy,
    case when set_f1 is null then ratio(commonest, total) end as baseline_accuracy,
    case when set_f1 is null then ratio(covariance, chance_misses) end as kappa,
    case when set_f1 is null then fourfold_correlation(covariance, actual_spread, predicted_spread) end as mcc,
    precision_of(all_tp, all_fp) as micro_precision,
    recall_of(all_tp, all_fn) as micro_recall,
    f_beta(all_tp, all_fp, all_fn, 1) as micro_f1,
    macro_precision, macro_recall, macro_f1,
    weighted_precision, weighted_recall, weighted_f1,
    case when set_f1 is not null then ratio(coalesce(all_fp + all_fn, 0), total * greatest(classes, 1)) end
        as hamming_loss,
    ratio(set_f1, total) as samples_f1
from totals;

-- The weighted kappas stand only where every example has both ranks.
create or replace macro fourfold_summary(source) as table
with fourfold_pairs as (
    select model, grp, listed_by, actual, predicted, n, weight, label_sets from query_table(source)
),
tallies as (from fourfold_tallies('fourfold_pairs'))
select pooled.*, kappa_band_of(kappa) as kappa_band, kappa_linear, kappa_quadratic
from fourfold_pooled('tallies') as pooled
left join fourfold_ordinal_kappa('tallies', 'fourfold_pairs') as ordinal
    on ordinal.model = pooled.model and ordinal.grp is not distinct from pooled.grp
    and ordinal.labels = 2 * pooled.n and pooled.samples_f1 is null;

create or replace macro fourfold_f_beta_averages(source, beta) as table
select
    model, grp,
    f_beta(sum(tp), sum(fp), sum(fn), beta) as micro_f_beta,
    fourfold_average(f_beta(tp, fp, fn, beta), occurs::integer) as macro_f_beta,
    fourfold_average(f_beta(tp, fp, fn, beta), ratio(tp + fn, group_weight)) as weighted_f_beta
from fourfold_tallies(source)
where reported
group by model, grp;
