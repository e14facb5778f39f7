-- Plain 0/0 is NaN, which spoils an average and passes every >= test.
create or replace macro ratio(part, whole) as part::double / nullif(whole, 0);
comment on macro ratio is 'part / whole, or NULL when the whole is 0.';

-- What is left of a sum of weights. Rounding noise becomes 0, so that an undefined rate stays undefined.
create or replace macro fourfold_rest(whole, part) as if(whole - part > whole * 1e-14, whole - part, 0);

-- Inside an average an undefined rate counts as 0, so that a model gains nothing by never predicting a class.
create or replace macro fourfold_macro_average(rate, averaged) as avg(case when averaged then coalesce(rate, 0) end);

create or replace macro fourfold_weighted_average(rate, support) as
ratio(sum(coalesce(rate, 0) * support), sum(support));
