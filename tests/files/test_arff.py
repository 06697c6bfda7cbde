import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from fsframework.base.errors import InputError
from fsframework.files.formats.arff_syntax import parse
from fsframework.files.loading import load

LABELLED = ["size numeric", "id {0,1}", "rock {0,1}", "jazz {1,0}"]
ROWS = ["1.5,0,1,0", "2.5,1,0,1", "0,1,1,1"]


@pytest.fixture
def write(tmp_path):
    def write_arff(attributes, rows, relation="r", name="data.arff", xml=None):
        lines = [f"@RELATION '{relation}'", *(f"@ATTRIBUTE\t{text}" for text in attributes), "@DATA", *rows]
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        if xml:
            (tmp_path / "data.xml").write_text(xml, encoding="utf-8")
        return tmp_path / name

    return write_arff


def test_weka_attributes_keep_readable_names_and_values(write):
    attributes = [r"'it\'s 5%' integer % a remark", "'a b' {'x y', 'z' }", "flag {1,0}", "day date", "play {1,2}"]
    dataset = load(write(attributes, ["1.5,'x y',1,2024-01-02,2 % a remark", "?,z,0,2024-01-03,1"]))
    assert dataset.feature_names == ["it's 5%", "a b=x y", "a b=z", "flag", "day"]
    np.testing.assert_array_equal(dataset.X, [[1.5, 1, 0, 1, 19724], [np.nan, 0, 1, 0, 19725]])
    assert (list(dataset.y), dataset.task) == (["2", "1"], "classes")


@pytest.mark.parametrize("name", ["data.arff", "data-train.arff", "Data_test.arff"])
def test_nested_xml_beside_the_file_names_labels_in_the_order_of_the_attributes(write, name):
    xml = '<labels xmlns="urn:labels"><label name="jazz"><label name="rock"/></label></labels>'
    dataset = load(write(LABELLED, ROWS, name=name, xml=xml))
    assert dataset.y.to_dict("list") == {"rock": [1, 0, 1], "jazz": [0, 1, 1]}
    assert (dataset.feature_names, dataset.sources[1].name) == (["size", "id"], "data.xml")


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        (None, "no XML file beside it"),
        ('<!DOCTYPE labels [<!ENTITY a "rock">]><labels><label name="&a;"/></labels>', "never expanded"),
        ('<labels><label name="folk"/></labels>', "does not have: 'folk'"),
        ("<labels><label", "truncated"),
    ],
)
def test_missing_or_unusable_xml_is_an_error(write, xml, message):
    with pytest.raises(InputError, match=message):
        load(write(LABELLED, ROWS, xml=xml))


@pytest.mark.parametrize(("count", "labels"), [(2, ["size", "id"]), (-2, ["rock", "jazz"])])
def test_meka_counts_labels_from_either_end(write, count, labels):
    assert list(load(write(LABELLED, ROWS, f"music: -C {count}")).y) == labels


def test_a_meka_count_is_not_trusted_after_a_filter_has_moved_attributes(write):
    with pytest.raises(InputError, match="a filter has since moved"):
        load(write(LABELLED, ROWS, "music: -C 2-weka.filters.unsupervised.attribute.Reorder-R3,4,1,2"))


def test_labels_that_are_not_chosen_are_not_features(write):
    assert load(write(LABELLED, ROWS, "music: -C -2"), "rock").feature_names == ["size", "id"]


def test_a_sparse_row_omits_the_first_declared_value(write):
    attributes = ["on {1,0}", "colour {red,blue}", "size real", "other real", "kind {cat,dog}"]
    dataset = load(write(attributes, ["{}", "{0 0,1 blue,2 2.5,4 dog}", "{2 9,4 ?}", "{2 ?}"]), ignore="other")
    assert scipy.sparse.issparse(dataset.X)
    assert dataset.feature_names == ["on", "colour=blue", "colour=red", "size"]
    np.testing.assert_array_equal(dataset.X.toarray(), [[1, 0, 1, 0], [0, 1, 0, 2.5], [1, 0, 1, np.nan]])
    assert list(dataset.y) == ["cat", "dog", "cat"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("big,a", "line 5, column 'size': 'big' is not a number"),
        ("1,c", "line 5, column 'kind': 'c' is not among"),
        ("1", "line 5 is not a well-formed row"),
        ("{0 1,1", "line 5 is not a well-formed row"),
        ("{0 1,0 2}", "index 0 is repeated"),
        ("{999999999 1}", "999,999,999"),
        ("{99999999999999999999999 1}", "line 5"),
        ("1,a,{2}", "instance weight"),
        ("{0 inf}", "infinite"),
        ("", "truncated"),
    ],
)
def test_a_bad_row_is_an_error_with_its_place(write, row, message):
    with pytest.raises(InputError, match=message):
        load(write(["size real", "kind {a,b}"], [row]))


@given(st.lists(st.lists(st.just(0.0) | st.floats(allow_infinity=False), min_size=3, max_size=3), min_size=1))
def test_dense_sparse_and_quoted_rows_give_the_same_numbers(rows):
    header = [*(f"@attribute a{position} real" for position in range(3)), "@data"]
    dense = [",".join(map(repr, row)) for row in rows]
    np.testing.assert_array_equal(parse(header + dense, "f").matrix, rows)
    for entry in ("{} {!r}", " {} '{!r}'"):
        sparse = ["{" + ",".join(entry.format(*cell) for cell in enumerate(row) if cell[1]) + "}" for row in rows]
        np.testing.assert_array_equal(parse(header + sparse, "f").matrix.toarray(), rows)


@given(st.text("ab '\"%\\{},é", min_size=1))
def test_any_quoted_name_is_read_back(name):
    escaped = "".join("\\" + letter if letter in "'\"%\\" else letter for letter in name)
    assert parse([f"@attribute '{escaped}' {{'a', 'b' }}", "@data", "a"], "f").attributes[0].name == name


@pytest.mark.parametrize("name", ["bibtex", "corel5k", "delicious", "emotions", "enron", "medical", "scene", "yeast"])
def test_the_research_sets_equal_their_npz_copies(shared_data, name):
    (X, y), copy = (load(shared_data / "multilabel" / f"{name}{suffix}") for suffix in (".arff", ".npz"))
    assert np.allclose(X.toarray() if scipy.sparse.issparse(X) else X, copy.X, rtol=1e-6)
    assert np.array_equal(y, copy.y)


def test_labels_declared_in_either_order_agree(shared_data):
    folder = shared_data / "formats"
    reversed_order = load(folder / "mulan-emotions10-test.arff", labels=folder / "mulan-emotions.xml")
    assert reversed_order.y.equals(load(folder / "mulan-emotions-test.arff").y)
