import pytest

from fsframework.base.errors import InputError
from fsframework.files.loading import load


@pytest.mark.parametrize(
    ("name", "shape", "feature", "task"),
    [
        ("breast_cancer", (569, 30), "mean radius", "classes"),
        ("diabetes", (442, 10), "age", "regression"),
        ("digits", (1797, 64), "pixel_0_0", "classes"),
        ("iris", (150, 4), "sepal length (cm)", "classes"),
        ("wine", (178, 13), "alcohol", "classes"),
    ],
)
def test_bundled_sets_have_their_names_and_task(name, shape, feature, task):
    dataset = load(name)
    X, y = dataset
    assert (X.shape, dataset.feature_names[0], dataset.task, dataset.sources) == (shape, feature, task, [])
    assert X.index.equals(y.index)


def test_a_source_that_cannot_be_read_gets_an_error(tmp_path):
    (tmp_path / "model.pkl").touch()
    with pytest.raises(InputError, match="unknown suffix"):
        load(tmp_path / "model.pkl")
    with pytest.raises(InputError, match="is a folder"):
        load(tmp_path)
    with pytest.raises(InputError, match="does not exist. The bundled data sets are"):
        load("wines")
