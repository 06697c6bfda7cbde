import datetime
import zipfile

import pytest

from fsframework.base.errors import InputError
from fsframework.files.loading import load

openpyxl = pytest.importorskip("openpyxl")

ROWS = [["id", "size", "mass", "kind"], *([f"s{n}", n + 1.125, 7 - n * n, "ab"[n % 2]] for n in range(4))]


@pytest.fixture
def write(tmp_path):
    def write_sheets(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return write_sheets


@pytest.mark.parametrize("decimal", [None, ","])
def test_titles_margins_empty_rows_are_left_out_and_dates_are_days(write, decimal):
    days = ["day", *(datetime.date(2024, 1, 1 + n // 2) for n in range(4))]
    rows = [[None, *row, day] for row, day in zip(ROWS, days, strict=True)]
    X, y = load(write(data=[[None, "A study"], [], *rows[:3], [], *rows[3:]]), decimal=decimal)
    assert X.pop("day").tolist() == [19723, 19723, 19724, 19724]
    assert X.to_dict("list") == {"size": [1.125, 2.125, 3.125, 4.125], "mass": [7, 6, 3, -2]}
    assert y.to_dict() == {"s0": "a", "s1": "b", "s2": "a", "s3": "b"}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("#DIV/0!", "row 6, column 'size'"),
        (datetime.date(2024, 5, 1), "row 6, column 'size': '2024-05-01'"),
        ("=1+1", "cell B6 has a formula"),
    ],
)
def test_a_bad_cell_is_an_error_with_its_place(write, cell, message):
    with pytest.raises(InputError, match=message):
        load(write(data=[*ROWS, ["s9", cell, 1, "a"]]))


def test_saved_results_of_formulas_are_read(write, tmp_path):
    path = write(data=[*ROWS, ["s9", "=1+1", 1, "a"]])
    with zipfile.ZipFile(path) as original, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in original.namelist():
            saved.writestr(name, original.read(name).replace(b"</f>", b"</f><v>2</v>"))
    assert load(tmp_path / "saved.xlsx").X.loc["s9", "size"] == 2


def test_several_tables_need_a_choice_and_one_can_hold_the_labels(write):
    genes = [["gene", "s3", "s2", "s1", "s0"], ["MYC", 1.5, 2, 3, 4], ["TP53", 5, 6.5, 7, 8]]
    path = write(genes=genes, samples=ROWS)
    with pytest.raises(InputError, match="'genes', 'samples'.*--sheet"):
        load(path)
    X, y = load(path, sheet="Genes", labels_sheet="samples")
    assert (list(X), list(y)) == (["MYC", "TP53"], list("baba"))
