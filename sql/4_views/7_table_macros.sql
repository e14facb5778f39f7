-- The views' metrics for any filter or grouping, over `predictions` or any table with `actual` and `predicted`.

-- Opens the group key into its columns. Its constant field is there because a struct cannot be empty.
create or replace macro fourfold_ungrouped(grouped) as table
select * exclude (fourfold_one) from (select unnest(grp), * exclude (model, grp) from query_table(grouped));

create or replace macro class_counts_of(source, keys := [], count_column := null, weight_column := null) as table
with fourfold_given as (from fourfold_any_pairs(source, keys, count_column, weight_column)),
fourfold_result as (from fourfold_class_counts('fourfold_given'))
from fourfold_ungrouped('fourfold_result');
comment on macro table class_counts_of is 'class_counts for a named table, grouped by a list of its columns.';

create or replace macro class_metrics_of(source, keys := [], count_column := null, weight_column := null) as table
with fourfold_counts as (from class_counts_of(source, keys, count_column, weight_column))
from fourfold_rates('fourfold_counts');
comment on macro table class_metrics_of is 'class_metrics for a named table, grouped by a list of its columns.';

create or replace macro summary_of(source, keys := [], count_column := null, weight_column := null) as table
with fourfold_given as (from fourfold_any_pairs(source, keys, count_column, weight_column)),
fourfold_result as (from fourfold_summary('fourfold_given'))
from fourfold_ungrouped('fourfold_result');
comment on macro table summary_of is 'summary for a named table, grouped by a list of its columns.';

create or replace macro class_intervals_of(
    source, keys := [], confidence := 0.95, count_column := null, weight_column := null
) as table
with fourfold_given as (from fourfold_any_pairs(source, keys, count_column, weight_column)),
fourfold_result as (from fourfold_class_intervals('fourfold_given', confidence))
from fourfold_ungrouped('fourfold_result');
comment on macro table class_intervals_of is 'class_intervals for a named table, grouped by a list of its columns.';
