import decimal
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from fsframework.base.errors import InputError
from fsframework.files.loading import load

X = np.array([[0, 1.5, 0], [2, 0, 0], [0, 0, 3.5], [4, 0, 1]])
KINDS = ["a", "b", "a", "b"]
SAMPLES = ["s1", "s2", "s3", "s4"]


def write_parquet(path, **columns):
    pytest.importorskip("pyarrow")
    pd.DataFrame(X, index=SAMPLES, columns=list("pqr")).assign(kind=KINDS, **columns).to_parquet(path)
    return path


def write_xlsx(path):
    pytest.importorskip("openpyxl")
    pd.DataFrame(X, columns=list("pqr")).assign(kind=KINDS).to_excel(path)


def write_h5ad(path, layout=np.array):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"kind": ["a", "b", None, "b"], "donor": list("xxyy"), "depth": [5, 9, 2, 4]}, index=SAMPLES)
    anndata.AnnData(layout(X), obs, pd.DataFrame(index=["MYC", "id", "TP53"])).write_h5ad(path)
    return path


def test_parquet_keeps_its_index_and_types(tmp_path):
    extra = {"price": [decimal.Decimal("1.25")] * 4, "day": pd.date_range("2024", periods=4), "tags": [[1]] * 4}
    path = write_parquet(tmp_path / "data.parquet", count=pd.array([1, None, 3, 3]), **extra)
    with pytest.raises(InputError, match="'tags' holds a list"):
        load(path)
    features, y = load(path, ignore="tags")
    assert (list(features), list(y.index), list(y)) == (["p", "q", "r", "count", "price", "day"], SAMPLES, KINDS)
    np.testing.assert_array_equal(features.loc["s2"], [2, 0, 0, np.nan, 1.25, 19724])


@pytest.mark.parametrize("layout", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_h5ad_takes_features_from_the_matrix_and_the_rest_from_obs(tmp_path, layout):
    path = write_h5ad(tmp_path / "data.h5ad", layout)
    dataset = load(path, "kind", groups="donor", ignore="MYC")
    np.testing.assert_array_equal(dataset.X if layout is np.array else dataset.X.toarray(), X[[0, 1, 3], 1:])
    assert (dataset.feature_names, list(dataset.groups)) == (["id", "TP53"], list("xxy"))
    assert dataset.y.to_dict() == {"s1": "a", "s2": "b", "s4": "b"}
    with pytest.raises(InputError, match="--target.*'kind', 'donor', 'depth'"):
        load(path)


def test_h5ad_takes_labels_from_a_second_file(tmp_path):
    (tmp_path / "labels.csv").write_text("cell,type\ns4,T\ns2,B\ns1,T\n")
    features, y = load(write_h5ad(tmp_path / "data.h5ad"), labels=tmp_path / "labels.csv")
    np.testing.assert_array_equal(features, X[[0, 1, 3]])
    assert list(y) == list("TBT")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_npz_reads_a_sparse_matrix_from_its_parts(tmp_path, layout):
    scipy.sparse.save_npz(tmp_path / "parts.npz", scipy.sparse.coo_array(X).asformat(layout))
    with np.load(tmp_path / "parts.npz") as parts:
        for prefix in ("", "X_"):
            named = {prefix + key: value for key, value in parts.items()}
            np.savez(tmp_path / "data.npz", y=KINDS, feature_names=list("pqr"), **named)
            dataset = load(tmp_path / "data.npz")
            np.testing.assert_array_equal(dataset.X.toarray(), X)
            assert (dataset.feature_names, list(dataset.y)) == (list("pqr"), KINDS)


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "data.npz", X=X, y=np.array(KINDS, dtype=object))
    with pytest.raises(InputError, match="'y' in data.npz holds pickled objects"):
        load(tmp_path / "data.npz")


def test_an_absurd_declared_size_is_refused_with_the_figure(tmp_path):
    np.savez(tmp_path / "data.npz", y=KINDS)
    with zipfile.ZipFile(tmp_path / "data.npz", "a") as archive, archive.open("X.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (10**6,) * 2})
    with pytest.raises(InputError, match="1,000,000,000,000 cells"):
        load(tmp_path / "data.npz")


@pytest.mark.parametrize("name", ["data.svm", "data.txt"])
def test_svmlight_names_features_and_labels_by_their_numbers(tmp_path, name):
    (tmp_path / name).write_text("# a remark\n3,7 1:2.5 3:1\n 2:4\n7 3:-1\n")
    dataset = load(tmp_path / name)
    assert dataset.X.toarray().tolist() == [[2.5, 0, 1], [0, 4, 0], [0, 0, -1]]
    assert dataset.y.to_dict("list") == {"y3": [1, 0, 0], "y7": [1, 0, 1]}
    assert (dataset.feature_names, dataset.task) == (["x1", "x2", "x3"], "multilabel")


@pytest.mark.parametrize(
    ("row", "message"),
    [("1 2:1 1:1", "line 2"), ("1 2:", "line 2"), ("1 99999999:1", "100000000"), ("1 99999999999:1", "limit")],
)
def test_a_bad_svmlight_line_is_an_error(tmp_path, row, message):
    (tmp_path / "data.svm").write_text(f"-1 1:1\n{row}\n1 2:1\n")
    with pytest.raises(InputError, match=message):
        load(tmp_path / "data.svm")


@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        (".parquet", write_parquet),
        (".xlsx", write_xlsx),
        (".h5ad", write_h5ad),
        (".npz", lambda path: np.savez(path, X=X, kind=KINDS)),
    ],
)
@pytest.mark.parametrize("share", [0, 0.5, 0.95])
def test_a_truncated_file_gets_one_plain_error(tmp_path, suffix, write, share):
    write(path := tmp_path / f"data{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated, damaged or not"):
        load(path, "kind")


@pytest.mark.parametrize(
    ("suffix", "package", "extra"),
    [(".xlsx", "openpyxl", "excel"), (".parquet", "pyarrow", "parquet"), (".h5ad", "anndata", "h5ad")],
)
def test_a_missing_extra_names_the_install_command(tmp_path, monkeypatch, suffix, package, extra):
    (path := tmp_path / f"data{suffix}").touch()
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=rf'pip install {package} .*pip install "\.\[{extra}\]"'):
        load(path)


def test_files_from_other_programs_load(shared_data):
    cells = load(shared_data / "formats" / "pbmc68k_reduced.h5ad", "bulk_labels")
    assert (cells.X.shape, cells.y.nunique()) == ((700, 765), 10)
    features, y = load(shared_data / "formats" / "svmlight-medical.svm")
    reference = load(shared_data / "multilabel" / "medical.npz")
    assert np.array_equal(features.toarray(), reference.X)
    assert np.array_equal(y, reference.y)
