create or replace view scores as from fourfold_current('fourfold_scores');
comment on view scores is 'One row per scored class and current labelled example, or group of equal ones, with slices.';
comment on column scores.is_positive is 'Whether the example has the class.';
comment on column scores.score is 'The score of the class, at full precision.';
comment on column scores.class_rank is 'In the true class''s row of a multi-class example, its rank: 1 is the top.';

create or replace view score_metrics as
select model, class, roc_auc, average_precision, ks, log_loss, brier, ece
from fourfold_score_cache
where listed and slice_by is null and period is null;

comment on view score_metrics is 'One row per model and scored class, set against the rest. Exact, never binned.';
comment on column score_metrics.roc_auc is 'Chance that a positive outscores a negative; a tie counts half.';
comment on column score_metrics.average_precision is 'Step sum under the precision-recall curve.';
comment on column score_metrics.ks is 'Kolmogorov-Smirnov: the widest gap between recall and fpr.';
comment on column score_metrics.log_loss is 'Mean -ln of the probability given to the truth. NULL outside 0 to 1.';
comment on column score_metrics.brier is 'Mean squared error of the probabilities. NULL outside 0 to 1.';
comment on column score_metrics.ece is 'Expected calibration error over ten equal bins. NULL outside 0 to 1.';

create or replace view slice_score_metrics as
select model, slice_by, slice, class, roc_auc, average_precision, ks, log_loss, brier, ece
from fourfold_score_cache
where listed and slice_by is not null;
comment on view slice_score_metrics is 'One row per model, slice and scored class.';

create or replace view period_score_metrics as
select model, period, class, roc_auc, average_precision, ks, log_loss, brier, ece
from fourfold_score_cache
where listed and period is not null;
comment on view period_score_metrics is 'One row per model, period and scored class.';

create or replace view score_summary as
with classes as (select model as grp, * from fourfold_score_cache where slice_by is null and period is null)
select grp as model, * exclude (grp) from fourfold_score_summary('classes');

comment on view score_summary is 'One row per model with scores.';
comment on column score_summary.macro_roc_auc is 'Mean ROC AUC of the classes that have one.';
comment on column score_summary.weighted_roc_auc is 'The same, weighted by support.';
comment on column score_summary.macro_average_precision is 'Mean average precision of the classes that have one.';
comment on column score_summary.top_2_accuracy is 'Multi-class only: share whose true class is among the top 2 scores.';
comment on column score_summary.top_5_accuracy is 'Multi-class only: share whose true class is among the top 5 scores.';

create or replace macro fourfold_threshold_metrics(cutoffs) as table
with counts as (select *, tp + fn as support, tp + fp as flagged from query_table(cutoffs))
from fourfold_rates('counts');

create or replace view threshold_metrics as from fourfold_threshold_metrics('fourfold_threshold_cache');

comment on view threshold_metrics is
'One row per model, scored class and threshold: every distinct score up to 2,000 of them, a spread beyond.';
comment on column threshold_metrics.threshold is 'Scores at or above it are flagged.';
comment on column threshold_metrics.flagged is 'tp + fp. Precision and recall in this row are those at k = flagged.';

-- One row per group and bin, for groups whose scores all lie in 0 to 1.
create or replace macro fourfold_calibration(source) as table
select
    grp, bin / 10 as bin_low, (bin + 1) / 10 as bin_high, n, weight,
    ratio(score_sum, weight) as mean_score, ratio(positives, weight) as positive_share
from fourfold_bins(source)
qualify bool_and(bin is not null) over (partition by grp);

create or replace view calibration as
with keyed as (select {'model': model, 'class': class} as grp, * from scores)
select unnest(grp), * exclude (grp) from fourfold_calibration('keyed');

comment on view calibration is 'One row per model, scored class and tenth of 0 to 1 that holds a score.';
comment on column calibration.bin_low is 'Lower edge of the bin.';
comment on column calibration.bin_high is 'Upper edge, which only the last bin includes.';
comment on column calibration.mean_score is 'Mean score in the bin.';
comment on column calibration.positive_share is 'Share of the bin that has the class. Near mean_score if calibrated.';
