"""A format's declarations are believed, and a doubtful guess becomes a question."""

import gzip
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from fsframework import InputError, load
from fsframework.files import limits
from fsframework.files.formats import text


@pytest.fixture
def write(tmp_path):
    def write(name, *lines):
        (tmp_path / name).write_text("\n".join(lines) + "\n")
        return tmp_path / name

    return write


def arff(*attributes):
    return ["@relation r", *(f"@attribute {each}" for each in attributes), "@data"]


def test_arff_values_are_as_declared_and_may_be_separated_by_tabs(write):
    header = arff("region {NA,'?',na}", "day date 'dd.MM.yyyy'", "'a b' {'x\ty',z}", "class {p,q}")
    rows = ["NA,03.01.1970,z,p", "'?'\t01.02.1970\t'x\ty'\tq", "na,\t?,z,p", "?,01.01.1970,z,q"]
    table = load(write("data.arff", *header, *rows)).table
    assert table.astype(object).fillna("empty").to_numpy().T.tolist() == [
        ["NA", "?", "na", "empty"],
        [2, 31, "empty", 0],
        ["z", "x\ty", "z", "z"],
    ]


def test_several_last_attributes_of_true_and_false_need_their_xml(write):
    path = write("data.arff", *arff("v real", "a {FALSE,TRUE}", "b {FALSE,TRUE}"), "1,TRUE,FALSE", "2,FALSE,TRUE")
    with pytest.raises(InputError, match="no XML file"):
        load(path)


def test_parquet_text_stays_text(tmp_path):
    pd.DataFrame({"code": ["007", "7", "NA", None] * 3, "y": [0, 1] * 6}).to_parquet(tmp_path / "data.parquet")
    assert load(tmp_path / "data.parquet").feature_names == ["code=007", "code=7", "code=NA", "code=(missing)"]
    pd.DataFrame({"stay": pd.to_timedelta([12, 48], "h"), "y": [0, 1]}).to_parquet(tmp_path / "data.parquet")
    assert load(tmp_path / "data.parquet").X["stay"].tolist() == [0.5, 2]


GCT = ["#1.3", "2\t4\t1\t2", "id\tsymbol\ts1\ts2\ts3\ts4", "drug\t-666\ta\tb\ta\t-666", "plate\t\t1\t1\t2\t2"]
GCT += ["p1\tMYC\t1\t2\tNA\t4", "p2\tTP53\t5\t6\t7\t8"]


@pytest.mark.parametrize("name", ["data.gct", "data.txt"])
def test_the_descriptions_in_gct_are_targets_and_never_features(write, name):
    dataset = load(write(name, *GCT), "drug", groups="plate")
    np.testing.assert_array_equal(dataset.X.loc[["s1", "s2", "s3"], ["p1", "p2"]], [[1, 5], [2, 6], [np.nan, 7]])
    assert (dataset.X.shape, list(dataset.y), list(dataset.groups)) == ((3, 2), [*"aba"], [*"112"])
    with pytest.raises(InputError, match="--target.*'drug', 'plate'"):
        load(write(name, *GCT))
    with pytest.raises(InputError, match="declares 2 features and 4 samples, but holds 1 row"):
        load(write(name, *GCT[:-1]), "drug")


def test_the_public_gct_and_matlab_files(shared_data, write):
    folder = shared_data / "formats"
    assert load(folder / "test_p100.gct", "pert_iname").X.shape == (96, 96)
    assert load(folder / "matlab-v7-with-string.mat").X.shape == (12, 4)
    for name, first, shape in (
        ("test_v1point2_n5x10.gct", 2, (5, 10)),
        ("mini_gctoo_for_testing_nometa.gct", 1, (6, 6)),
    ):
        samples = (folder / name).read_text().splitlines()[2].split("\t")[first:]
        labels = write("labels.csv", "sample,class", *(f"{sample},{row % 2}" for row, sample in enumerate(samples)))
        assert load(folder / name, labels=labels).X.shape == shape


def test_plinks_phenotype_is_the_target_and_its_codes_for_missing_are_read(write):
    rows = [f"F{row} I{row} 0 0 1 {phenotype} {row % 3} NA" for row, phenotype in enumerate([1, 2, -9, 0, 2, 1])]
    X, y = load(write("geno.raw", "FID IID PAT MAT SEX PHENOTYPE rs1_A rs2_C", *rows))
    assert (list(X), y.to_dict()) == (["SEX", "rs1_A"], {"I0": 1, "I1": 2, "I4": 2, "I5": 1})


def test_a_named_column_shows_the_header_and_single_quotes_are_quotes(write):
    assert load(write("a.csv", "Kind,900,902", "white,1.5,2", "red,2.5,3"), "kind").feature_names == ["900", "902"]
    dataset = load(write("b.csv", "'size','class'", "'it''s, big','no'", "'small','yes'", "'small','no'"))
    assert (dataset.feature_names, list(dataset.y)) == (["size=it's, big", "size=small"], ["no", "yes", "no"])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["dose,mass,train", "1.5,2.5,0", "2.5,1.5,1", "3.5,0.5,1", "0.5,4.5,0"], "Cannot tell which column"),
        (["dose,split", "1.5,train", "2.5,test", "3.5,train", "0.5,test"], "Cannot tell which column"),
        (["region,plan,cost", "n,a,1.5", "s,b,2.5", "n,b,3.5", "s,a,0.5"], "It could be 'region', 'plan', 'cost'"),
    ],
)
def test_a_doubtful_target_is_asked_for(write, lines, message):
    with pytest.raises(InputError, match=message):
        load(write("data.csv", *lines))


def test_a_gene_table_with_repeated_and_marking_columns(write):
    genes = write("genes.csv", "probe,LFQ A1,call,LFQ A2,call,Reverse", "p1,1.5,P,2.5,A,", "p2,3.5,A,4.5,P,+")
    dataset = load(genes, labels=write("labels.csv", "sample,class", "LFQ A1,a", "LFQ A2,b"), ignore="call")
    assert dataset.X.to_numpy().tolist() == [[1.5, 3.5], [2.5, 4.5]]
    assert any("'Reverse' of genes.csv mark some rows" in note for note in dataset.notes)
    with pytest.raises(InputError, match="Should 'A1' be 'LFQ A1'"):
        load(genes, labels=write("labels.csv", "sample,class", "A1,a", "A2,b"), ignore="call")


def peak_bytes(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_an_oversized_gzip_is_refused_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 30_000_000)
    monkeypatch.setattr(text, "_HELD_UNMEASURED", 1000)
    (tmp_path / "large.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 8_000_000))
    (tmp_path / "small.csv.gz").write_bytes(gzip.compress(b"a,y\n" + b"1.5,0\n2.5,1\n" * 500))
    assert load(tmp_path / "small.csv.gz").X.shape == (1000, 1)

    def refused():
        with pytest.raises(InputError, match="limit"):
            load(tmp_path / "large.csv.gz")

    assert peak_bytes(refused) < 3_000_000


def test_hashed_svmlight_columns_take_little_memory(write, cli):
    path = write("data.svm", *(f"{row % 2} {row + 1}:1 {2**24 - 1 - row % 2}:1" for row in range(40)))
    assert cli("select", path, "-k", 1, "--format", "csv")[1].splitlines()[1].startswith("1,x1677721")
    assert peak_bytes(lambda: cli("select", path, "-k", 1)) < 20_000_000


@pytest.mark.parametrize("form", ["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d-%b-%Y", "%B %d, %Y"])
def test_dates_in_any_usual_form_are_the_same_days(write, form):
    days = [18300, 18400, 18263, 19000]
    cells = pd.to_datetime(days, unit="D").strftime(form)
    path = write("data.csv", "day,y", *(f'"{cell}",{row % 2}' for row, cell in enumerate(cells)))
    assert load(path).X["day"].tolist() == days
