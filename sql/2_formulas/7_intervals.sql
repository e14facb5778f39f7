-- DuckDB has no inverse normal. These are Newton steps from 0 on the series
-- P(0 < Z < z) = density(z) * z * (1 + z^2/3 + z^4/(3*5) + ...).
create or replace macro fourfold_z(confidence) as case
    when confidence > 0 and confidence <= 0.999999 then list_reduce(
        range(40)::double[],
        lambda z, step: z + confidence / 2 * sqrt(2 * pi()) * exp(z * z / 2)
            - z * list_reduce(range(100, -1, -1)::double[], lambda inner_sum, k: 1 + inner_sum * z * z / (2 * k + 3))
    )
    else error('confidence must be above 0 and at most 0.999999, such as 0.95')
end;

-- The ends are set apart so that 0 of n starts at exactly 0, and n of n ends at exactly 1.
create or replace macro wilson_low(hits, trials, z) as case
    when trials > 0 and hits = 0 then 0
    else ratio(hits + z * z / 2 - z * sqrt(hits * ratio(trials - hits, trials) + z * z / 4), trials + z * z)
end;
comment on macro wilson_low is 'Lower end of the Wilson interval for hits / trials. z is 1.96 for 95%.';

create or replace macro wilson_high(hits, trials, z) as 1 - wilson_low(trials - hits, trials, z);
comment on macro wilson_high is 'Upper end of the Wilson interval for hits / trials. z is 1.96 for 95%.';

-- The sample variance of the mean of values that each occur `times` times.
create or replace macro fourfold_variance_of_mean(value, times) as ratio(
    fourfold_rest(sum(times * value * value), ratio(pow(sum(times * value), 2), sum(times))),
    sum(times)::double * (sum(times) - 1)
);
