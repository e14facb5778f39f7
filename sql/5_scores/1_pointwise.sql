-- The score metrics that need no ranking. `source` has grp, is_positive, score, class_rank and weight.

-- Clipped at the epsilon of a double, so that a certain miss costs 36 and not infinity.
create or replace macro fourfold_loss(is_positive, score) as
-ln(least(greatest(case when is_positive then score else 1 - score end, pow(2, -52)), 1 - pow(2, -52)));

-- One row per group and tenth of 0 to 1, with 1.0 in the last. Scores outside that range fall in bin NULL.
create or replace macro fourfold_bins(source) as table
select
    grp,
    case when score between 0 and 1 then least(floor(score * 10), 9)::utinyint end as bin,
    sum(n)::bigint as n,
    sum(weight) as weight,
    sum(weight * is_positive::integer) as positives,
    sum(weight * score) as score_sum,
    sum(weight * fourfold_loss(is_positive, score)) as loss_sum,
    sum(weight * (is_positive::integer - score) * (is_positive::integer - score)) as squared_error_sum,
    sum(case when class_rank is not null then weight * fourfold_loss(true, score) end) as true_class_loss,
    sum(weight * (class_rank <= 2)::integer) as in_top_2,
    sum(weight * (class_rank <= 5)::integer) as in_top_5
from query_table(source)
group by all;

-- One row per group.
create or replace macro fourfold_pointwise(source) as table
select
    grp,
    sum(positives) as support,
    count(*) = count(bin) as probabilities,
    case when probabilities then ratio(sum(loss_sum), sum(weight)) end as log_loss,
    case when probabilities then ratio(sum(squared_error_sum), sum(weight)) end as brier,
    case when probabilities then ratio(sum(abs(positives - score_sum)), sum(weight)) end as ece,
    sum(true_class_loss) as true_class_loss, sum(in_top_2) as in_top_2, sum(in_top_5) as in_top_5
from fourfold_bins(source)
group by grp;
