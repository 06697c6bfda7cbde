import csv
import io
import json

import pandas as pd
import pytest

from fsframework import FeatureSelector
from fsframework.runtime import progress
from tests import problems


@pytest.fixture
def table(tmp_path):
    X, y = problems.classes()
    frame = pd.DataFrame(X).add_prefix("gene").assign(kind=pd.Series(y).map("type {}".format))
    frame.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv", frame


def test_csv_output_is_the_selectors_ranking(cli, table):
    path, frame = table
    code, out, err = cli("select", path, "--target", "kind", "-k", 5, "--format", "csv")
    expected = FeatureSelector(5).fit(frame.drop(columns="kind"), frame["kind"])
    header, *rows = csv.reader(io.StringIO(out))
    assert (code, header) == (0, ["rank", "feature", "score"])
    assert [row[1] for row in rows] == [f"gene{j}" for j in expected.selected_]
    assert [float(row[2]) for row in rows] == pytest.approx(expected.scores_[expected.selected_])
    assert "Selected 5 of 24" in err


def test_json_output_holds_weights_by_class_and_the_recipe(cli, table, tmp_path):
    code, out, _ = cli(
        "select",
        table[0],
        "-k",
        0.25,
        "--recipe",
        "drfs",
        "--set",
        "sparse_model.alpha=45",
        "--output",
        tmp_path / "out.json",
    )
    result = json.loads((tmp_path / "out.json").read_text())
    assert (code, out, len(result["features"])) == (0, "", 6)
    assert list(result["features"][0]["weights"]) == ["type 0", "type 1", "type 2"]
    assert result["recipe"]["stages"][0]["alpha"] == result["diagnostics"]["alpha"] == 45
    assert [row["inactive"] for row in result["features"]][::5] == [False, True]


def test_bundled_data_and_mat_files(cli, shared_data):
    assert "pixel_" in cli("select", "digits", "-k", 3)[1]
    out = cli("select", shared_data / "multiclass" / "srbct.mat", "-k", 2, "--recipe", "drfs", "--format", "csv")[1]
    assert [line.split(",")[1] for line in out.split()[1:]] == ["x741", "x1954"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-k", "99"], "only 24"),
        (["-k", "many"], "-k must be"),
        (["--recipe", "drsf"], "Did you mean 'drfs'"),
        (["--recipe", "none.toml"], "Cannot read the recipe"),
        (["--set", "alpha"], "TERM.KEY=VALUE"),
        (["--target", "knid"], "kind"),
        (["--keep", "gene"], "not a feature"),
        (["--output", "no/such/folder.csv"], "does not exist"),
        (["--plugin", "absent.py"], "Cannot read the plugin file"),
    ],
)
def test_bad_input_exits_2_with_one_message(cli, table, arguments, message):
    code, out, err = cli("select", table[0], *arguments)
    assert (code, out, err.count("Error: ")) == (2, "", 1)
    assert message in err.splitlines()[-1]


def test_long_work_shows_a_bar_in_a_terminal_and_its_expected_time_elsewhere(cli, table, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0.0)
    monkeypatch.setattr(progress, "_display", {})
    X, y = problems.classes(20, 600)
    pd.DataFrame(X).add_prefix("g").assign(label=y).to_csv(table[0], index=False)
    assert "Building feature graphs: about" in cli("select", table[0], "--recipe", "drfs")[2]
    monkeypatch.setattr(progress, "_display", {})
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "━" in cli("select", table[0], "--recipe", "drfs")[2]


def test_plugins_lists_kind_origin_parameters_and_description(cli):
    out = cli("plugins")[1]
    assert "regularizer class_laplacian  [fsframework (fsframework_plugins.drfs)]\n    Give features" in out
    assert "strength=1.0, n_neighbors=10" in out
    assert {"drfs", "l21"} <= {term["name"] for term in json.loads(cli("plugins", "--format", "json")[1])["terms"]}
