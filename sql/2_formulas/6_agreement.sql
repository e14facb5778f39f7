-- Agreement beyond chance. The many-class forms are sums of each class's own table, which keeps
-- rare classes exact among billions of rows. Doubles throughout: four BIGINT factors overflow early.

create or replace macro fourfold_covariance(tp, fp, fn, tn) as tp::double * tn - fp::double * fn;
create or replace macro fourfold_actual_spread(tp, fp, fn, tn) as (tp::double + fn) * (tn::double + fp);
create or replace macro fourfold_predicted_spread(tp, fp, fn, tn) as (tp::double + fp) * (tn::double + fn);

create or replace macro fourfold_correlation(covariance, actual_spread, predicted_spread) as
ratio(covariance, sqrt(actual_spread * predicted_spread));

create or replace macro mcc_of(tp, fp, fn, tn) as fourfold_correlation(
    fourfold_covariance(tp, fp, fn, tn),
    fourfold_actual_spread(tp, fp, fn, tn),
    fourfold_predicted_spread(tp, fp, fn, tn)
);
comment on macro mcc_of is 'Matthews correlation: -1 to 1. NULL when the actual or the predicted label is constant.';

-- The margin keeps a kappa of exactly 0.2 in its band when the division lands a hair above.
create or replace macro kappa_band_of(kappa) as case
    when kappa < -1e-12 then 'poor'
    when kappa <= 0.2 + 1e-12 then 'slight'
    when kappa <= 0.4 + 1e-12 then 'fair'
    when kappa <= 0.6 + 1e-12 then 'moderate'
    when kappa <= 0.8 + 1e-12 then 'substantial'
    when kappa is not null then 'almost perfect'
end;
comment on macro kappa_band_of is 'Landis and Koch''s word for a kappa, from poor to almost perfect.';
