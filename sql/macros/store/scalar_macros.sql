{# A stored macro: its comment, and its text after the name. With no comment it is internal. #}
{% macro stored_macro(name, parameters, body, about, kind='macro') %}
{% set text = '(' ~ parameters ~ ') as ' ~ ('table ' if kind == 'macro table' else '') ~ body %}
{{ return(dict(name=name, kind=kind, text=text, about=about)) }}
{% endmacro %}

{# The formulas, for hand-written SQL. #}
{% macro scalar_macros() %}
{% set stored = fourfold.stored_macro %}
{% set macros = [
    stored('ratio', 'part, whole', fourfold.ratio('part', 'whole'), 'part / whole, or NULL when the whole is 0.'),
    stored('f_beta', 'tp, fp, fn, beta', fourfold.f_score('beta'),
        'F-score in which recall counts beta times as much as precision: 0 to 1. NULL when tp, fp and fn are all 0.'),
    stored('kappa_band_of', 'kappa', fourfold.kappa_band(),
        "Landis and Koch's word for a kappa, from poor to almost perfect."),
    stored('wilson_low', 'hits, trials, z', fourfold.wilson_low(),
        'Lower end of the Wilson interval for hits / trials. z is 1.96 for 95%.'),
    stored('wilson_high', 'hits, trials, z', fourfold.wilson_high(),
        'Upper end of the Wilson interval for hits / trials. z is 1.96 for 95%.'),
    stored('mcnemar_p', 'fixed, broken', fourfold.mcnemar_p(),
        'Two-sided exact McNemar test, from the examples that only one of two models got right.'),
] %}
{% for rate in fourfold.rates_of_a_class() if rate.macro is defined %}
    {% do macros.append(stored(rate.name ~ '_of', rate.macro, rate.formula, rate.about)) %}
{% endfor %}
{{ return(macros) }}
{% endmacro %}
