-- The score metrics that need a ranking. They read points: one row per group and distinct score, with the weight of
-- positives and negatives at that score (`tp_here`, `fp_here`), at or above it (`tp`, `fp`) and in all.

-- Points for any table with grp, is_positive, score and weight. Landing gets the same points from a faster sort.
create or replace macro fourfold_points(source) as table
with ties as (
    select
        grp, score,
        sum(weight * is_positive::integer) as tp_here,
        sum(weight * (not is_positive)::integer) as fp_here
    from query_table(source)
    group by grp, score
)
select
    *,
    sum(tp_here) over from_the_top as tp, sum(fp_here) over from_the_top as fp,
    sum(tp_here) over (partition by grp) as positives, sum(fp_here) over (partition by grp) as negatives
from ties
window from_the_top as (partition by grp order by score desc rows unbounded preceding);

-- The share of one side that outscores a point. A tie counts half.
create or replace macro fourfold_share_above(at_or_above, here, total) as ratio(at_or_above - here / 2, total);

-- One row per group. Only the points that hold a positive matter.
create or replace macro fourfold_ranked(points) as table
select
    grp,
    1 - ratio(sum(tp_here * fourfold_share_above(fp, fp_here, negatives)), sum(tp_here)) as roc_auc,
    ratio(sum(tp_here * precision_of(tp, fp)), sum(tp_here)) as average_precision,
    -- The gap between the two distributions peaks at a positive's score, or just above one.
    max(greatest(
        ratio(tp, positives) - ratio(fp, negatives), ratio(fp - fp_here, negatives) - ratio(tp - tp_here, positives)
    )) as ks
from query_table(points)
group by grp;

-- The fourfold table of flagging every score at or above a point's.
create or replace macro fourfold_cutoffs(points) as table
select
    grp, score as threshold, tp::double as tp, fp::double as fp,
    fourfold_rest(positives, tp)::double as fn, fourfold_rest(negatives, fp)::double as tn
from query_table(points);

-- One row per group of scored classes. `classes` has grp and the columns of fourfold_score_cache.
-- Classes that exclude each other, known by their ranks, pool their losses; others average them.
create or replace macro fourfold_score_summary(classes) as table
select
    grp,
    avg(case when listed then roc_auc end) as macro_roc_auc,
    ratio(sum(case when listed then roc_auc * support end), sum(support) filter (listed and roc_auc is not null))
        as weighted_roc_auc,
    avg(case when listed then average_precision end) as macro_average_precision,
    -- Scores that add up to more than 1 would earn a low loss by being high for every class.
    case when count(log_loss) = count(*) and (count(true_class_loss) = 0 or sum(score_sum) <= 1.05 * sum(support))
        then coalesce(ratio(sum(true_class_loss), sum(support)), avg(case when listed then log_loss end))
    end as log_loss,
    case when count(brier) = count(*)
        then coalesce(
            case when count(in_top_2) > 0 and count(*) > 2 then sum(brier) end, avg(case when listed then brier end)
        )
    end as brier,
    ratio(sum(in_top_2), sum(support)) as top_2_accuracy,
    ratio(sum(in_top_5), sum(support)) as top_5_accuracy
from query_table(classes)
group by grp;
