import pandas as pd
import pytest
import scipy.sparse

from fsframework import FeatureSelector, InputError, read_edges
from tests import problems

NAMES = ["a", "b", "c"]
GRAPH = [[0, 1, 0], [1, 0, 2.5], [0, 2.5, 0]]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nb,c,2.5\n",
        "\ufefffrom\tto\tweight\r\na\tb\t1\r\n\r\nc\tb\t2.5\r\nb\ta\t1",
        "# mine\na  b\nb c 2.5",
        "a; b;\nb; c; 2.5",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "edges").write_bytes(text.encode())
    assert read_edges(tmp_path / "edges", NAMES).toarray().tolist() == GRAPH


@pytest.mark.parametrize(
    "edges",
    [
        [("a", "b"), (2, 1, 2.5)],
        pd.DataFrame([["a", "b", 1], ["b", "c", 2.5]]),
        scipy.sparse.triu(scipy.sparse.coo_array(GRAPH)),
        pd.DataFrame(GRAPH, NAMES, NAMES).iloc[::-1],
    ],
)
def test_lists_frames_and_matrices(edges):
    assert read_edges(edges, NAMES).toarray().tolist() == GRAPH


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([("a", "B")], "'B' is not a feature. Did you mean 'b'"),
        ([("a", "b", -1)], "not negative"),
        (["ab"], "two features"),
        (scipy.sparse.eye(4), "have 3 features"),
    ],
)
def test_faults_are_named(edges, message):
    with pytest.raises(InputError, match=message):
        read_edges(edges, NAMES)


def test_a_network_beside_the_recipe_pulls_a_neighbour_in(tmp_path):
    (tmp_path / "net.csv").write_text("x0,x20\nx0,unmeasured\n")
    term = '{ name = "feature_graph", edges = "net.csv", strength = 1e4, skip_unknown = true }'
    (tmp_path / "my.toml").write_text(f'[[stages]]\nname = "sparse_model"\nalpha_ratio = 0.05\nregularizers = [{term}]')
    weights = FeatureSelector(5, tmp_path / "my.toml").fit(*problems.classes()).weights_
    assert weights[0].any()
    assert weights[20] == pytest.approx(weights[0], abs=0.005)
