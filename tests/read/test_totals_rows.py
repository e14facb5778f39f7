import pytest

from fourfold.errors import InputError

COUNTS = "actual,predicted,n\ncat,cat,5\ndog,cat,7\n"


@pytest.mark.parametrize(
    "text",
    [
        COUNTS + "Total,,12\n",
        COUNTS + "Grand total:,,12\n\n",
        COUNTS + ",合计,12\n",
        "actual,predicted\ncat,cat\ndog,cat\nTotal,2\n",
        "id,actual,predicted\na,cat,cat\nb,dog,cat\nTOTAL,,\n",
    ],
)
def test_a_totals_row_is_left_out_with_a_note(read, saved, text):
    assert read(saved(text)) == {("cat", "cat"): 1, ("dog", "cat"): 1}
    assert read.notes == ["Left out the totals row on line 4 of in.csv."]


def test_sums_of_numeric_labels_are_no_example(read, saved):
    assert read(saved("id,actual,predicted\na,1,1\nb,1,0\nc,0,1\nSum,2,2\n")).total() == 3


@pytest.mark.parametrize(
    ("rows", "pair"),
    [
        ("total,cat,12\n", ("total", "cat")),
        ("total,total,3\n", ("total", "total")),
        ("cat,total,1\ntotal,,3\n", ("total", None)),
    ],
)
def test_a_class_called_total_is_kept(read, saved, rows, pair):
    assert read(saved(COUNTS + rows))[pair] == 1
    assert read.notes == []


@pytest.mark.parametrize("row", ["total,,3\n", "total,total,12\n"])
def test_a_row_that_could_be_either_is_refused_until_the_class_is_listed(read, saved, row):
    with pytest.raises(InputError, match=r"line 4: .* a totals row or an example\?.*--classes"):
        read(saved(COUNTS + row))
    assert read(saved(COUNTS + row), classes="cat,dog,total").total() == 3
