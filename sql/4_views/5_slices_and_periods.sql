create or replace view slice_summary as
select model, unnest(grp), * exclude (model, grp) from fourfold_summary('fourfold_by_slice');
comment on view slice_summary is 'One row per model and slice. The slices of each slice_by add up to the model.';
comment on column slice_summary.slice_by is 'The slice column.';
comment on column slice_summary.slice is 'Its value. NULL is the slice of empty values.';

create or replace view slice_class_metrics as
select model, unnest(grp), * exclude (model, grp) from fourfold_class_metrics('fourfold_by_slice');
comment on view slice_class_metrics is 'One row per model, slice and class that occurs in it.';

create or replace view period_summary as
select model, grp as period, * exclude (model, grp) from fourfold_summary('fourfold_by_period');
comment on view period_summary is 'One row per model and period.';

create or replace view period_class_metrics as
select model, grp as period, * exclude (model, grp) from fourfold_class_metrics('fourfold_by_period');
comment on view period_class_metrics is 'One row per model, period and class that occurs in it.';
