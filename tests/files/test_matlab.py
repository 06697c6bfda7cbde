import struct

import numpy as np
import pytest
import scipy.io
import scipy.sparse

from fsframework.base.errors import InputError
from fsframework.files.loading import load

X = np.arange(15.0).reshape(5, 3)
Y = np.array([1, 2, 1, 2, 2])
LABELS = np.array([[1, -1, 1, -1, 1], [-1, -1, 1, 1, 1]])


@pytest.fixture
def write(tmp_path):
    def write_variables(**variables):
        scipy.io.savemat(tmp_path / "data.mat", variables)
        return tmp_path / "data.mat"

    return write_variables


@pytest.mark.parametrize("variables", [{"X": X, "Y": Y}, {"fea": X.T, "gnd": Y}, {"genes": X, "label": Y}])
def test_conventional_variables_are_found_and_oriented(write, variables):
    dataset = load(write(**variables))
    np.testing.assert_array_equal(dataset.X, X)
    assert dataset.y.tolist() == Y.tolist()
    assert dataset.feature_names == ["x0", "x1", "x2"]


def test_training_and_test_parts_are_joined_with_labels_as_zero_and_one(write):
    dataset = load(write(train_data=X, train_target=LABELS, test_data=X, test_target=LABELS))
    assert dataset.task == "multilabel"
    np.testing.assert_array_equal(dataset.y, np.vstack([LABELS.T > 0] * 2))


def test_sparse_features_stay_sparse(write):
    dataset = load(write(X=scipy.sparse.csc_array(X), Y=[1, 2, np.nan, 1, 2]), ignore=["x1"])
    np.testing.assert_array_equal(dataset.X.toarray(), X[[0, 1, 3, 4]][:, [0, 2]])


def test_class_names_come_from_a_cell_array(write):
    names = ["ill", "well", "ill", "well", "ill"]
    assert load(write(X=X, status=np.array(names, dtype=object), Y=Y), "status").y.tolist() == names


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"A": X, "B": Y}, "it has 'A', 'B'"),
        ({"X": X, "Y": Y[:4]}, "numbers of samples disagree"),
        ({"X": X * 1j, "Y": Y}, "real numbers"),
        ({"X": {"a": 1}, "Y": Y}, "matrices"),
        ({"X": np.where(X == 4, np.inf, X), "Y": Y}, "row 2, column 'x1'"),
    ],
)
def test_unusable_variables_get_an_error(write, variables, message):
    with pytest.raises(InputError, match=message):
        load(write(**variables))


def test_a_file_cut_anywhere_gets_an_error(write):
    path = write(X=X, Y=Y)
    contents = path.read_bytes()
    for length in range(0, len(contents), 13):
        path.write_bytes(contents[:length])
        with pytest.raises(InputError, match=r"data\.mat"):
            load(path)


def test_an_absurd_declared_size_is_refused(write):
    path = write(X=X, Y=Y)
    path.write_bytes(path.read_bytes().replace(struct.pack("ii", 5, 3), struct.pack("ii", 10**6, 10**6)))
    with pytest.raises(InputError, match="1,000,000,000,000 cells"):
        load(path)


def test_version_7_3_equals_version_5(shared_data):
    new = load(shared_data / "formats" / "v73-lung_discrete.mat")
    old = load(shared_data / "multiclass" / "lung_discrete.mat")
    assert new.X.equals(old.X)
    assert new.y.equals(old.y)
