"""A table with odd rows is read alike when it is small, padded to half a million rows, or split over 200 files."""

import random
import re

import pytest

from fourfold import InputError, evaluate

ODD_ROWS = [
    *(b"", b"   ", b",,", b" , ,", b",,,,", b"# batch 2", b"# batch 2,,", b"// note", b"```", b"cat,dog,x,"),
    *(
        b"actual,predicted,shop",
        b"Actual, Predicted,SHOP",
        b"\xef\xbb\xbfactual,predicted,shop",
        b"predicted,actual,shop",
    ),
    *(b"Subtotal,,", b",Total,", b"total,cat,x", b"dog,cat,x\r", b'dog,  "cat",x', b'dog,"cat', b'a,"b,x\nc,d",x'),
    *(b"dog,cat", b"dog,cat,x,y", b"# checked, twice, by us", b"\nSource: our own survey,,", b",cat,x", b"dog,,"),
    *(b"\nSource: our lab, , ", b"actual,shop,predicted", b"Total:,,", b"TOTAL ,12,"),
    *("café,café,x".encode("cp1252"), "café,café,x\n".encode() + "café,café,x".encode("cp1252")),
]
HEADER, PADDING = b"actual,predicted,shop\n", b"pad,pad,x\n"


def outcome(source):
    """The label pairs but for the padding, or the kind of refusal."""
    try:
        result = evaluate(source)
    except InputError as error:
        return re.sub(r"\S*\.csv|parts|line \d+", "", str(error))
    pairs = result.confusion_matrix().select("actual", "predicted", "n").rows()
    return [pair for pair in pairs if pair[0] != "pad"], result.summary()["unlabelled"][0]


def read_alike(saved, odd_rows, rows):
    odd = b"cat,cat,x\ndog,cat,x\n" + b"".join(row + b"\n" for row in odd_rows)
    small = outcome(saved(HEADER + PADDING * 3 + odd + PADDING))
    assert outcome(saved(HEADER + PADDING * (rows // 2) + odd + PADDING * (rows // 2))) == small, odd
    for number in range(200):
        saved(HEADER + PADDING * 3 + odd * (number == 90) + PADDING, f"parts/{number}.csv")
    assert outcome("parts") == small, odd


@pytest.mark.parametrize("row", ODD_ROWS, ids=repr)
def test_each_odd_row_is_read_as_it_is_where_the_file_is_tidied_from_the_start(read, saved, row):
    table = HEADER + PADDING * 150 + b"cat,cat,x\ndog,cat,x\n" + row + b"\n" + PADDING
    assert outcome(saved(table)) == outcome(saved(b"A title\n" + table))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_random_odd_rows(read, saved, seed):
    rows = random.Random(0).sample(ODD_ROWS, len(ODD_ROWS))
    read_alike(saved, rows[seed::8][: 1 + seed % 4], 500_000)


@pytest.mark.slow
@pytest.mark.parametrize("row", ODD_ROWS[-2:], ids=repr)
def test_another_encoding_beyond_the_first_megabyte(read, saved, row):
    read_alike(saved, [row], 500_000)


def test_a_header_that_comes_again_with_late_columns_swapped_is_refused(read, saved):
    text = "id,site,day,actual,predicted\n1,x,1,a,b\nid,site,day,predicted,actual\n2,x,1,a,b\n"
    assert "another order" in outcome(saved(text))
