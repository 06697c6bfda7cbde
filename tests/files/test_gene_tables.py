import pytest

from fsframework.base.errors import InputError
from fsframework.files.loading import load

HEADER, ROWS = "gene\tA-1\tA-2\tA-3\n", "MYC\t5\t0\t1\nTP53\t2\t7\t0\n"
GEO = "!Series_title\tx\n!Sample_title\tp\tq\tr\n!series_matrix_table_begin\n{}!series_matrix_table_end\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "genes.txt").write_text(text)
        (tmp_path / "labels.csv").write_text("sample,tissue\nA-2,lung\nA-1,liver\nA-3,liver\n")
        return load(tmp_path / "genes.txt", labels=tmp_path / "labels.csv")

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(GEO.format(HEADER + ROWS), id="GEO series matrix"),
        pytest.param(HEADER + ROWS + "__no_feature\t90\t80\t70\n", id="HTSeq counters"),
        pytest.param(HEADER.replace("-", ".") + ROWS, id="names as R writes them"),
        pytest.param(f"\t{HEADER}0\tMYC\t5\t0\t1\n1\tTP53\t2\t7\t0\n", id="row numbers"),
    ],
)
def test_tables_from_common_tools_give_the_plain_result(read, text):
    X, y = read(text)
    assert X.to_dict("list") == {"MYC": [5, 0, 1], "TP53": [2, 7, 0]}
    assert list(y) == ["liver", "lung", "liver"]


def test_gene_names_that_became_dates_get_a_note(read):
    assert "'2-Sep' may be genes" in read(HEADER + ROWS + "2-Sep\t1\t1\t4\n").notes[-1]


def test_the_last_sample_of_a_gene_table_is_not_taken_for_the_target(tmp_path):
    (tmp_path / "genes.txt").write_text(HEADER + ROWS)
    with pytest.raises(InputError, match="rows may be features.*--labels"):
        load(tmp_path / "genes.txt")
