import pytest

from fsframework.base.errors import InputError
from fsframework.files.loading import load

GENES = "gene,s1,s2,s3,s4\nTP53,1.5,2.5,3.5,4.5\nMYC,5,6,7,8\nMYC,0,1,0,1\n"
LABELS = "sample,tissue\ns3,lung\ns1,liver\ns2,lung\ns9,liver\n"


@pytest.fixture
def read(tmp_path):
    def write_and_load(data, labels, **options):
        (tmp_path / "data.csv").write_text(data)
        (tmp_path / "labels.csv").write_text(labels)
        return load(tmp_path / "data.csv", labels=tmp_path / "labels.csv", **options)

    return write_and_load


def test_a_gene_table_is_transposed_and_matched_by_name(read):
    dataset = read(GENES, LABELS)
    assert dataset.feature_names == ["TP53", "MYC", "MYC (2)"]
    assert dataset.X["TP53"].to_dict() == {"s1": 1.5, "s2": 2.5, "s3": 3.5}
    assert dataset.y.to_dict() == {"s1": "liver", "s2": "lung", "s3": "lung"}
    assert [path.name for path in dataset.sources] == ["data.csv", "labels.csv"]
    assert any("'s4'" in note for note in dataset.notes)


def test_samples_in_rows_are_matched_by_name(read):
    X, y = read("name,a\ns1,1.5\ns2,2.5\ns3,3.5\n", LABELS)
    assert list(X) == ["a"]
    assert y.tolist() == ["liver", "lung", "lung"]


def test_numeric_sample_names_match_despite_leading_zeros(read):
    assert read("gene,007,008\nA,1.5,2.5\nB,1,2\n", "id,class\n008,x\n007,z\n").y.tolist() == ["z", "x"]


def test_a_labels_file_may_lack_a_header_and_hold_groups(read):
    assert read(GENES, "s1,liver\ns2,lung\ns3,lung\ns4,liver\n").X.shape == (4, 3)
    dataset = read(GENES, "sample,donor,class\ns2,p,x\ns1,q,z\n", groups="donor")
    assert dataset.groups.to_dict() == {"s1": "q", "s2": "p"}


@pytest.mark.parametrize(
    ("data", "labels", "message"),
    [
        (GENES, LABELS.replace("\ns", "\nt"), "do not match"),
        (GENES, LABELS + "s1,lung\n", "'s1' more than once"),
        (GENES.replace(",6,", ",six,"), LABELS, "line 3, column 's2'"),
        ("id,s1,s2\ns1,1,2\ns2,3,4\n", LABELS, "both the rows and the columns"),
    ],
)
def test_tables_that_cannot_be_matched_get_an_error(read, data, labels, message):
    with pytest.raises(InputError, match=message):
        read(data, labels)


@pytest.mark.parametrize("marks", [",.", ";,"])
def test_a_row_can_hold_the_classes(tmp_path, marks):
    path = tmp_path / "data.csv"
    path.write_text((GENES + "class,a,b,a,b\n").translate(str.maketrans(",.", marks)))
    X, y = load(path, features_in_rows=True)
    assert X["TP53"].tolist() == [1.5, 2.5, 3.5, 4.5]
    assert y.tolist() == list("abab")
