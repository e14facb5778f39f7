-- The score metrics that need no ranking. `source` has grp, is_positive, score, class_rank, n and weight.

-- Clipped at the epsilon of a double, so that a certain miss costs 36 and not infinity.
create or replace macro fourfold_loss(chance_of_truth) as
-ln(case when chance_of_truth < pow(2, -52) then pow(2, -52) else chance_of_truth end);

-- One row per group and tenth of 0 to 1, with 1.0 in the last. Scores outside that range fall in bin NULL.
-- The first step does as little as it can for each of millions of rows; the second works on a handful.
create or replace macro fourfold_bins(source) as table
with tenths as (
    select
        grp, floor(score * 10) as tenth,
        max(score) as highest,
        sum(n) as n,
        sum(weight) as weight,
        sum(weight * truth) as positives,
        sum(weight * score) as score_sum,
        sum(weight * fourfold_loss(chance_of_truth)) as loss_sum,
        sum(weight * (truth - score) * (truth - score)) as squared_error_sum
    from (
        select
            grp, score, n, weight, is_positive::double as truth, abs(1 - is_positive::double - score) as chance_of_truth
        from query_table(source)
    )
    group by grp, tenth
)
select
    grp,
    case when tenth >= 0 and highest <= 1 then least(tenth, 9) end as bin,
    sum(n)::bigint as n, sum(weight) as weight, sum(positives) as positives, sum(score_sum) as score_sum,
    sum(loss_sum) as loss_sum, sum(squared_error_sum) as squared_error_sum
from tenths
group by grp, bin;

-- One row per group.
create or replace macro fourfold_pointwise(source) as table
select
    grp,
    sum(positives) as support,
    sum(score_sum) as score_sum,
    count(*) = count(bin) as probabilities,
    case when probabilities then ratio(sum(loss_sum), sum(weight)) end as log_loss,
    case when probabilities then ratio(sum(squared_error_sum), sum(weight)) end as brier,
    case when probabilities then ratio(sum(abs(positives - score_sum)), sum(weight)) end as ece
from fourfold_bins(source)
group by grp;

-- One row per group of multi-class scores: sums over the examples whose true class it is.
create or replace macro fourfold_true_class(source) as table
select
    grp,
    sum(weight * fourfold_loss(score)) as true_class_loss,
    sum(weight * (class_rank <= 2)::integer) as in_top_2,
    sum(weight * (class_rank <= 5)::integer) as in_top_5
from query_table(source)
where class_rank > 0
group by grp;
