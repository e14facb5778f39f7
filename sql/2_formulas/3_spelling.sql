-- A typed value as text, spelled by value: the integer 1, the double 1.0 and the decimal 1.00 are all '1'.
create or replace macro fourfold_spelled(value) as case
    when typeof(value) in ('DOUBLE', 'FLOAT') or starts_with(typeof(value), 'DECIMAL')
        then nullif(regexp_replace(value::varchar, '^-(0)\.0+$|(\.\d*[1-9])0+$|\.0+$', '\1\2'), 'nan')
    else value::varchar
end;

-- The same, trimmed and Unicode-normalised. Empty text is NULL. `trim` alone would leave tabs.
create or replace macro fourfold_text(value) as case
    when regexp_matches(typeof(value), 'INT|BOOL') then value::varchar
    else nullif(nfc_normalize(trim(
        fourfold_spelled(value), e' \t\r\n' || chr(0) || chr(160) || chr(8203) || chr(12288) || chr(65279)
    )), '')
end;

-- Sorts numbers by value, then text with its runs of digits by value: 2 before 10, and c2 before c10.
create or replace macro fourfold_natural(label) as (
    try_cast(label as double),
    case when try_cast(label as double) is null then regexp_replace(
        regexp_replace(lower(label), '\d+', '0000000000000000000\0', 'g'), '0*(\d{20,}?)', '\1', 'g'
    ) end,
    label
);
