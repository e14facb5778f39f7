create or replace view confusion_matrix as select * exclude (grp) from fourfold_confusion('fourfold_by_model');
comment on view confusion_matrix is 'One row per model and label pair that occurred. Multi-label models have none.';

create or replace view class_counts as select * exclude (grp) from fourfold_class_counts('fourfold_by_model');
comment on view class_counts is 'One row per model and class: its fourfold table, in sums of weights.';
comment on column class_counts.class is 'The label that is set against all others.';
comment on column class_counts.tp is 'True positives: have the class and were given it.';
comment on column class_counts.fp is 'False positives: were given the class but do not have it.';
comment on column class_counts.fn is 'False negatives: have the class but were not given it.';
comment on column class_counts.tn is 'True negatives: neither have the class nor were given it.';
comment on column class_counts.support is 'Examples that have the class: tp + fn.';

create or replace view class_metrics as select * exclude (grp) from fourfold_class_metrics('fourfold_by_model');
comment on view class_metrics is 'One row per model and class: its counts and rates. An undefined rate is NULL.';
comment on column class_metrics.precision is 'tp / (tp + fp). Also positive predictive value.';
comment on column class_metrics.recall is 'tp / (tp + fn). Also sensitivity, true positive rate.';
comment on column class_metrics.specificity is 'tn / (tn + fp). Also true negative rate.';
comment on column class_metrics.npv is 'tn / (tn + fn). Negative predictive value.';
comment on column class_metrics.fpr is 'fp / (fp + tn). False positive rate, fall-out.';
comment on column class_metrics.fdr is 'fp / (fp + tp). False discovery rate.';
comment on column class_metrics.fnr is 'fn / (fn + tp). False negative rate, miss rate.';
comment on column class_metrics.false_omission_rate is 'fn / (fn + tn).';
comment on column class_metrics.accuracy is '(tp + tn) / all examples, for this class against the rest.';
comment on column class_metrics.f1 is '2 tp / (2 tp + fp + fn). Also the Dice coefficient.';
comment on column class_metrics.f0_5 is 'F-score that favours precision.';
comment on column class_metrics.f2 is 'F-score that favours recall.';
comment on column class_metrics.jaccard is 'tp / (tp + fp + fn). Also intersection over union.';
comment on column class_metrics.mcc is 'Matthews correlation of actual and predicted: -1 to 1.';
comment on column class_metrics.informedness is 'recall + specificity - 1. Also Youden''s J.';
comment on column class_metrics.markedness is 'precision + npv - 1.';
comment on column class_metrics.lr_plus is 'recall / fpr. Positive likelihood ratio.';
comment on column class_metrics.lr_minus is 'fnr / specificity. Negative likelihood ratio.';
comment on column class_metrics.prevalence is '(tp + fn) / all examples.';

create or replace view class_intervals as
with traced as (
    from fourfold_by_model
    join (select model, arg_max(weighted, run_id) as weighted from fourfold_runs group by model) using (model)
)
select * exclude (grp) from fourfold_class_intervals('traced', 0.95);
comment on view class_intervals is 'One row per model, class and proportion or F1, with its 95% Wilson interval.';
comment on column class_intervals.metric is 'A column of class_metrics.';
comment on column class_intervals.value is 'The value of the metric.';
comment on column class_intervals.low is 'Lower end. NULL for weighted rows, whose sums are not numbers of trials.';
comment on column class_intervals.high is 'Upper end. NULL for weighted rows.';
