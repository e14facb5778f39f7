-- The folded rows under each standard grouping, in the shape that fourfold_tallies reads.

create or replace view fourfold_by_model as
with keyed as not materialized (select *, 0 as grp from fourfold_folded where not superseded)
from fourfold_merged('keyed');

create or replace view fourfold_by_period as
with keyed as not materialized (
    select *, period as grp from fourfold_folded where not superseded and period is not null
)
from fourfold_merged('keyed');

create or replace view fourfold_by_run as
with keyed as not materialized (select *, run_id as grp from fourfold_folded)
from fourfold_merged('keyed');

-- Each row once for each slice column of its model. UNPIVOT needs a column even in a store with no slices.
create or replace view fourfold_by_slice as
with keyed as not materialized (
    select * exclude (slice_by, slice), {'slice_by': slice_by, 'slice': slice} as grp
    from (select *, null::varchar as fourfold_no_slice from fourfold_folded where not superseded)
    unpivot include nulls (slice for slice_by in (columns(* exclude (
        model, run_id, period, actual, predicted, n, weight, label_sets, listed_by, superseded
    ))))
    where slice_by <> 'fourfold_no_slice'
),
used as (select model, unnest(arg_max(slices, run_id)) as slice_by from fourfold_runs group by model)
select merged.* from fourfold_merged('keyed') as merged
semi join used on used.model = merged.model and used.slice_by = merged.grp.slice_by;
