-- The folded rows under each standard grouping, in the shape that fourfold_tallies reads.

create or replace view fourfold_by_model as
select *, 0 as grp from fourfold_folded where not superseded;

create or replace view fourfold_by_period as
select *, period as grp from fourfold_folded where not superseded and period is not null;

create or replace view fourfold_by_run as
select *, run_id as grp from fourfold_folded;

-- Each row once for each slice column of its own run. UNPIVOT needs a column even in a store with no slices.
create or replace view fourfold_by_slice as
select * exclude (slice_by, slice), {'slice_by': slice_by, 'slice': slice} as grp
from (select *, null::varchar as fourfold_no_slice from fourfold_folded where not superseded)
unpivot include nulls (slice for slice_by in (columns(* exclude (
    model, run_id, period, actual, predicted, n, weight, label_sets, listed_by, superseded
))))
semi join (select run_id, unnest(slices) as slice_by from fourfold_runs) using (run_id, slice_by);
