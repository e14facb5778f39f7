-- One row per folded group of current rows.
create or replace view predictions as
select * exclude (listed_by, superseded) from fourfold_folded where not superseded;

comment on view predictions is 'One row per folded group of current rows, with a text column for each slice.';
comment on column predictions.model is 'The name under which the predictions are kept.';
comment on column predictions.run_id is 'The run that landed the rows.';
comment on column predictions.period is 'Local start of the period. NULL for a model with no --time.';
comment on column predictions.actual is 'The true label. NULL for unlabelled rows.';
comment on column predictions.predicted is 'The predicted label. NULL for unanswered rows.';
comment on column predictions.n is 'How many examples.';
comment on column predictions.weight is 'The sum of their weights. Equal to n when nothing is weighted.';
comment on column predictions.label_sets is 'For a multi-label group, its counts, in place of actual and predicted.';

-- One row per model, run and period that is current.
create or replace view fourfold_current_periods as
select distinct model, run_id, period from fourfold_folded where not superseded;

create or replace macro fourfold_current(source) as table
select landed.* from query_table(source) as landed
semi join fourfold_current_periods as kept
    on kept.model = landed.model and kept.run_id = landed.run_id and kept.period is not distinct from landed.period;

-- One row per current source row of a model with --id.
create or replace view examples as from fourfold_current('fourfold_examples');

comment on view examples is 'One row per current source row of a model with --id, with its slices and carried columns.';
comment on column examples.id is 'The id of the row. A composite id is a JSON list.';
comment on column examples.score is 'The score of the positive class; with several classes, of the predicted one.';
comment on column examples.scores is 'With --scores, the score of each class.';
