-- From counts, not from precision and recall, so that it is 0 and not undefined when every answer is wrong.
create or replace macro f_beta(tp, fp, fn, beta) as
ratio(tp, tp + (fp + fn * pow(beta, 2)) / (1 + pow(beta, 2)));
comment on macro f_beta is
'F-score in which recall counts beta times as much as precision: 0 to 1. NULL when tp, fp and fn are all 0.';
