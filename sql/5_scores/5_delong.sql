-- DeLong's variance of ROC AUC, for unweighted examples. It comes from each example's placement:
-- the share of the other side that outscores it.

create or replace macro fourfold_placements(points) as table
select
    grp, score, tp_here, fp_here,
    fourfold_share_above(fp, fp_here, negatives) as of_positive,
    fourfold_share_above(tp, tp_here, positives) as of_negative
from query_table(points);

-- One row per group, from all of its points. With under 10 examples on a side, the estimate is often far too small.
create or replace macro fourfold_auc_variance(points) as table
select
    grp,
    fourfold_variance_of_mean(of_positive, tp_here) + fourfold_variance_of_mean(of_negative, fp_here) as variance
from fourfold_placements(points)
group by grp
having least(sum(tp_here), sum(fp_here)) >= 10;

-- One row: the AUC of two models on the same examples, and the variance of the difference.
-- `examples` has is_positive, weight, and the two scores `baseline` and `candidate`.
create or replace macro fourfold_paired_auc(examples) as table
with both_models as (
    select unnest([0, 1]) as grp, unnest([baseline, candidate]) as score, is_positive, weight from query_table(examples)
),
points as (from fourfold_points('both_models')),
placements as (from fourfold_placements('points')),
shifts as (
    select
        is_positive, weight,
        case when is_positive then c.of_positive - b.of_positive else c.of_negative - b.of_negative end as shift
    from query_table(examples)
    join placements as b on b.grp = 0 and b.score = baseline
    join placements as c on c.grp = 1 and c.score = candidate
)
select
    max(case when grp = 0 then roc_auc end) as baseline,
    max(case when grp = 1 then roc_auc end) as candidate,
    (
        select fourfold_variance_of_mean(shift, case when is_positive then weight else 0 end)
            + fourfold_variance_of_mean(shift, case when is_positive then 0 else weight end)
        from shifts
    ) as variance
from fourfold_ranked('points');
