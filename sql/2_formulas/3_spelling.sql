-- A typed value as text, spelled by value: the integer 1, the double 1.0 and the decimal 1.00 are all '1'.
create or replace macro fourfold_spelled(value) as case
    when typeof(value) in ('DOUBLE', 'FLOAT') or starts_with(typeof(value), 'DECIMAL')
        then regexp_replace(nullif(value::varchar, 'nan'), '^-(0)\.0+$|(\.\d*[1-9])0+$|\.0+$', '\1\2')
    else value::varchar
end;

-- The same, trimmed and Unicode-normalised. `trim` alone would leave tabs, and the spaces of other scripts.
create or replace macro fourfold_text(value) as case
    when contains(typeof(value), 'INT') then value::varchar
    else nfc_normalize(trim(
        fourfold_spelled(value), decode(' \x00\x09\x0A\x0D\xC2\xA0\xE2\x80\x8B\xE3\x80\x80\xEF\xBB\xBF')
    ))
end;

-- Sorts numbers by value, then text with its runs of digits by value: 2 before 10, and c2 before c10.
create or replace macro fourfold_natural(label) as (
    try_cast(label as double),
    case when try_cast(label as double) is null then regexp_replace(
        regexp_replace(lower(label), '\d+', '0000000000000000000\0', 'g'), '0*(\d{20,}?)', '\1', 'g'
    ) end,
    label
);
