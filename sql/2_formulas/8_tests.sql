-- Exact tests. Each sums its tail only as far as 20 standard deviations could reach; the rest is below any double.

create or replace macro fourfold_ln_choose(n, k) as lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);

create or replace macro mcnemar_p(fixed, broken) as least(1, 2 * list_sum(list_transform(
    range(greatest(0, least(fixed, broken) - 40 - 10 * sqrt(fixed + broken))::bigint, least(fixed, broken)::bigint + 1),
    lambda k: exp(fourfold_ln_choose(fixed + broken, k) - (fixed + broken) * ln(2))
)));
comment on macro mcnemar_p is 'Two-sided exact McNemar test, from the examples that only one of two models got right.';

-- Fisher's one-sided test: the chance of `misses` or more among `n` examples drawn from all of them.
create or replace macro fourfold_fisher_p(misses, n, all_misses, all_n) as least(1, list_sum(list_transform(
    range(misses::bigint, least(n, all_misses, misses + 40 + 20 * sqrt(misses))::bigint + 1),
    lambda k: exp(
        fourfold_ln_choose(all_misses, k) + fourfold_ln_choose(all_n - all_misses, n - k) - fourfold_ln_choose(all_n, n)
    )
)));
