import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsframework.base.errors import InputError
from fsframework.files import limits
from fsframework.files.loading import load

HEADER = "id,height,weight,kind\n"
ROWS = "a,1.5,60.25,cat\nb,1.75,72.5,dog\nc,1.25,55.5,cat\nd,2.5,80.75,dog\ne,0.5,10.5,cat\n"
CLEAN = HEADER + ROWS
VALUES = [[1.5, 60.25], [1.75, 72.5], [1.25, 55.5], [2.5, 80.75], [0.5, 10.5]]
KINDS = ["cat", "dog", "cat", "dog", "cat"]


@pytest.fixture
def read(tmp_path):
    def write_and_load(contents, name="data.csv", **options):
        (tmp_path / name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return load(tmp_path / name, **options)

    return write_and_load


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace(",", '","').replace(".", ",").replace("\n", '"\n"').join('""'),
    "stray spaces": CLEAN.replace(",", " , "),
    "title": "Pets, by size\n\nExported:,2020,,\n" + CLEAN,
    "comments": "# a, b\n" * 20 + CLEAN + "# end\n",
    "empty rows": CLEAN.replace("\n", "\n,,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": HEADER + ROWS.replace("\n", ",\n"),
    "units": HEADER + ",m,kg,\n" + ROWS,
    "named total": CLEAN + "Mean,1.5,55.9,cat\n",
    "unnamed total": CLEAN + "f,7.5,279.5,cat\n",
    "R's write.csv": CLEAN.replace("id,", '"",'),
    "R's write.table": CLEAN.replace("id,", ""),
    "inch mark": CLEAN.replace("a,", 'a 5",'),
}


@pytest.mark.parametrize("form", SAME)
def test_other_ways_to_write_a_table_give_the_same_result(read, form):
    dataset = read(SAME[form])
    assert dataset.feature_names == ["height", "weight"]
    assert dataset.X.to_numpy().tolist() == VALUES
    assert dataset.y.tolist() == KINDS


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        (HEADER, "no data rows"),
        ("a\n1\n2\n", "only one column"),
        (CLEAN.replace("72.5", "7x"), "line 3, column 'weight': '7x' is not a number"),
        ("Title\n\n" + CLEAN.replace("72.5", "#REF!"), "line 5, column 'weight'"),
        (CLEAN.replace("72.5", "10²"), "line 3, column 'weight'"),
        (CLEAN.replace("72.5", "1e999"), "line 3, column 'weight': the value is infinite"),
        (CLEAN.replace("72.5", '"1,234"'), "line 3, column 'weight': '1,234' is ambiguous"),
        ("a;class\n1.234;x\n2.500;y\n", "'1.234' is ambiguous"),
        ("a,class\n5%,x\n6%,y\n7%,x\n", "'5%' is not a number"),
        (CLEAN.replace("72.5", "72,5"), "line 3 has 5 cells"),
        (CLEAN[:-9], "line 6 has 3 cells"),
        (CLEAN.replace("b,", '"b,'), "line 3 opens a quote"),
        (CLEAN.replace("weight", "height"), "more than one column 'height'"),
        (CLEAN.replace("dog", "d\xf6g").encode("cp1252"), "line 3 is not utf-8 text.*--encoding"),
        (CLEAN.encode("utf-16-le"), "NUL.*--encoding"),
        ("400,410,420\n1.5,2.5,0\n2.5,3.5,1\n", "--header or --no-header"),
    ],
)
def test_a_bad_file_gets_an_error_with_cause_and_place(read, contents, message):
    with pytest.raises(InputError, match=message):
        read(contents)


def test_the_encoding_can_be_named(read):
    assert read(CLEAN.encode("utf-16"), encoding="utf-16").y.tolist() == KINDS
    with pytest.raises(InputError, match="--encoding 'klingon'"):
        read(CLEAN, encoding="klingon")


@pytest.mark.parametrize(("decimal", "expected"), [(".", [1234, 2500]), (",", [1.234, 2.5])])
def test_the_decimal_option_settles_ambiguous_numbers(read, decimal, expected):
    assert read("a\tclass\n1,234\tx\n2,500\ty\n", decimal=decimal).X["a"].tolist() == expected


def test_a_file_without_a_header_keeps_its_first_row(read):
    dataset = read(ROWS)
    assert dataset.X.to_numpy().tolist() == VALUES
    assert dataset.feature_names == ["x1", "x2"]
    assert any("no header" in note for note in dataset.notes)


def test_numbers_can_name_columns(read):
    assert read("400,410,class\n1.5,2.5,a\n2.5,3.5,b\n").feature_names == ["400", "410"]
    assert read("400,410,420\n1.5,2.5,0\n2.5,3.5,1\n", header=True).feature_names == ["400", "410"]


def test_gzipped_text_is_read_and_its_damage_reported(read):
    packed = gzip.compress(CLEAN.encode())
    assert read(packed, "pets.csv.gz").name == "pets"
    with pytest.raises(InputError, match="truncated"):
        read(packed[:-12], "pets.csv.gz")


def test_text_beyond_the_limit_is_refused_while_unpacking(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read(gzip.compress(CLEAN.encode() * 100), "pets.csv.gz")


def test_reading_text_imports_neither_scipy_nor_scikit_learn(tmp_path):
    (tmp_path / "data.csv").write_text(CLEAN)
    script = (
        "import sys; from fsframework.files.loading import load; assert 'pandas' not in sys.modules;"
        "load('data.csv'); assert not {'scipy', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@settings(derandomize=True, max_examples=60)
@given(
    values=st.lists(st.tuples(*[st.integers(-9999, 9999)] * 2), min_size=2, max_size=4),
    label=st.text('ab,;"\t\n|é', max_size=6).map("p{}q".format),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, values, label, separator, decimal, quoting):
    X = np.array(values) / 100
    labels = [label if row % 2 else "other" for row in range(len(X))]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerow(["u", "v", "class"])
    for row, name in zip(X, labels, strict=True):
        writer.writerow([*(f"{value:.2f}".replace(".", decimal) for value in row), name])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    dataset = load(path)
    np.testing.assert_allclose(dataset.X, X)
    assert dataset.y.tolist() == labels


@settings(derandomize=True, max_examples=200)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text(',;"\n\t #.1x', max_size=3))))
def test_a_mangled_file_loads_or_gets_an_input_error(tmp_path_factory, edits):
    text = CLEAN
    for start, length, inserted in edits:
        text = text[:start] + inserted + text[start + length :]
    path = tmp_path_factory.getbasetemp() / "mangled.csv"
    path.write_text(text)
    try:
        X, y = load(path)
    except InputError:
        return
    assert X.index.equals(y.index)


def test_the_typed_samples_match_their_references(shared_data):
    folder = shared_data / "typed"
    for row in pd.read_csv(folder / "expected.tsv", sep="\t").dropna().itertuples():
        if row.expected.startswith("same result"):
            dataset, reference = load(folder / row.file), load(folder / row.reference)
            X = dataset.X.rename(columns=lambda name: name.lower().replace(" ", "_"))
            pd.testing.assert_frame_equal(X, reference.X, check_like=True, check_names=False, obj=row.file)
            assert dataset.y.tolist() == reference.y.tolist(), row.file


@pytest.mark.parametrize("marks", [",.", ".,"])
def test_a_number_with_both_marks_shows_which_groups_thousands(read, marks):
    text = "a;b;class\n1,234.5;2,000;x\n12.5;7;y\n".translate(str.maketrans(",.", marks))
    assert read(text).X.to_numpy().tolist() == [[1234.5, 2000], [12.5, 7]]


def test_row_numbers_above_a_total_are_not_a_feature(read):
    rows = "".join(f"{row},{row % 3}.5,{'ab'[row % 2]}\n" for row in range(12))
    assert read(f"case,size,kind\n{rows}Total,18,\n").feature_names == ["size"]
