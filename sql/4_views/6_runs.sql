create or replace view runs as
select
    run_id, model, landed_at, source, since, until,
    run_id in (select run_id from fourfold_current_periods) as is_current,
    untimed, unscored, options
from fourfold_runs;

comment on view runs is 'One row per run, superseded ones too.';
comment on column runs.landed_at is 'When the run landed, in UTC.';
comment on column runs.source is 'What it read, without secrets.';
comment on column runs.since is 'Local start of its window. NULL is open.';
comment on column runs.until is 'Local end of its window, itself left out. NULL is open.';
comment on column runs.is_current is 'Whether any of its rows are current.';
comment on column runs.untimed is 'Rows left out because they had no time.';
comment on column runs.unscored is 'Labelled rows left out of the score metrics by --missing-scores skip.';
comment on column runs.options is 'The options that it was given, as JSON.';

create or replace view run_summary as
select grp as run_id, * exclude (grp) from fourfold_summary('fourfold_by_run');
comment on view run_summary is 'One row per run, superseded ones too: the summary of the rows that it landed.';
