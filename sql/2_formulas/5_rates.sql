-- The rates of a fourfold table. Each is NULL when its denominator is 0.

create or replace macro precision_of(tp, fp) as ratio(tp, tp + fp);
comment on macro precision_of is 'Share of the predictions of a class that were right.';

create or replace macro recall_of(tp, fn) as ratio(tp, tp + fn);
comment on macro recall_of is 'Share of the examples of a class that were found.';

create or replace macro specificity_of(tn, fp) as ratio(tn, tn + fp);
comment on macro specificity_of is 'Share of the other examples that were not given the class.';

create or replace macro npv_of(tn, fn) as ratio(tn, tn + fn);
comment on macro npv_of is 'Share of the examples not given the class that do not have it.';

create or replace macro fpr_of(fp, tn) as ratio(fp, fp + tn);
comment on macro fpr_of is 'False positive rate: 1 - specificity.';

create or replace macro fdr_of(fp, tp) as ratio(fp, fp + tp);
comment on macro fdr_of is 'False discovery rate: 1 - precision.';

create or replace macro fnr_of(fn, tp) as ratio(fn, fn + tp);
comment on macro fnr_of is 'False negative rate: 1 - recall.';

create or replace macro false_omission_rate_of(fn, tn) as ratio(fn, fn + tn);
comment on macro false_omission_rate_of is 'False omission rate: 1 - npv.';

create or replace macro accuracy_of(tp, fp, fn, tn) as ratio(tp + tn, tp + fp + fn + tn);
comment on macro accuracy_of is 'Share of all examples that were right about one class.';

create or replace macro prevalence_of(tp, fp, fn, tn) as ratio(tp + fn, tp + fp + fn + tn);
comment on macro prevalence_of is 'Share of all examples that have the class.';

create or replace macro jaccard_of(tp, fp, fn) as ratio(tp, tp + fp + fn);
comment on macro jaccard_of is 'Overlap of the actual and the predicted examples of a class, over their union.';

create or replace macro informedness_of(tp, fp, fn, tn) as recall_of(tp, fn) - fpr_of(fp, tn);
comment on macro informedness_of is 'Recall + specificity - 1, also called Youden''s J: -1 to 1.';

create or replace macro markedness_of(tp, fp, fn, tn) as precision_of(tp, fp) - false_omission_rate_of(fn, tn);
comment on macro markedness_of is 'Precision + npv - 1: -1 to 1.';

create or replace macro lr_plus_of(tp, fp, fn, tn) as ratio(recall_of(tp, fn), fpr_of(fp, tn));
comment on macro lr_plus_of is 'Positive likelihood ratio, recall / fpr: 0 and up, higher is better.';

create or replace macro lr_minus_of(tp, fp, fn, tn) as ratio(fnr_of(fn, tp), specificity_of(tn, fp));
comment on macro lr_minus_of is 'Negative likelihood ratio, fnr / specificity: 0 and up, lower is better.';
