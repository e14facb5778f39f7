-- Plain 0/0 is NaN, which spoils an average and passes every >= test.
create or replace macro ratio(part, whole) as part::double / nullif(whole, 0);
comment on macro ratio is 'part / whole, or NULL when the whole is 0.';

-- What is left of a sum of weights. Rounding noise becomes 0, so that an undefined rate stays undefined.
create or replace macro fourfold_rest(whole, part) as
case when whole - part > whole * 1e-14 then whole - part else 0 end;

-- A share as an integer. Integers add up the same in any order, so an average is the same to its last digit each time.
create or replace macro fourfold_fixed(share) as (share * pow(2, 96))::hugeint;

-- Inside an average an undefined rate counts as 0, so that a model gains nothing by never predicting a class.
-- `share` is the class's part in the average: 1 or 0 in a macro average, its prevalence in a weighted one.
create or replace macro fourfold_average(rate, share) as
ratio(coalesce(sum(fourfold_fixed(rate * share)), 0), sum(fourfold_fixed(share)));
