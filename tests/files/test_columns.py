import numpy as np
import pytest

from fsframework.base.errors import InputError
from fsframework.files.loading import load

SIZES = [1.5, 0.25, 3.5, 2.25, 0.75, 4.5] * 2
KINDS = ["cat", "dog"] * 6


@pytest.fixture
def write(tmp_path):
    def write_columns(**columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        path = tmp_path / "data.csv"
        path.write_text("\n".join(",".join(map(str, row)) for row in rows), encoding="utf-8")
        return path

    return write_columns


def noted(dataset, text):
    return any(text in note for note in dataset.notes)


def test_a_target_matches_apart_from_case_and_spacing(write):
    path = write(size=SIZES, kind=KINDS)
    assert load(path, " KIND ").y.name == "kind"
    with pytest.raises(InputError, match="Did you mean 'kind'"):
        load(path, "kin")


@pytest.mark.parametrize(
    ("columns", "target"),
    [
        ({"Label": [0, 1] * 6, "size": SIZES, "kind": KINDS}, "Label"),
        ({"kind": KINDS, "size": SIZES}, "kind"),
        ({"size": SIZES, "grade": [1, 2, 3] * 4}, "grade"),
        ({"x": SIZES, "y": SIZES, "kind": KINDS}, "kind"),
    ],
)
def test_the_only_plausible_target_is_chosen_with_a_note(write, columns, target):
    assert noted(load(write(**columns)), f"Took {target!r} as the target")


@pytest.mark.parametrize(
    "columns",
    [
        {"sex": ["f", "m"] * 6, "size": SIZES, "kind": KINDS},
        {"sex": ["f", "m"] * 6, "size": SIZES, "ill": [0, 1] * 6},
        {"size": SIZES, "rock": [0, 1] * 6, "jazz": [1, 1, 0] * 4},
        {"size": SIZES, "mass": SIZES},
    ],
)
def test_a_doubtful_target_is_an_error_that_lists_candidates(write, columns):
    with pytest.raises(InputError, match=f"{list(columns)[-1]}.*--target"):
        load(write(**columns))


def test_several_targets_settle_the_task(write):
    path = write(size=SIZES, a=[0, 1] * 6, b=[1, 1, 0] * 4, u=SIZES, v=SIZES, kind=KINDS)
    assert load(path, ["a", "b"]).task == "multilabel"
    assert load(path, ["u", "v"]).task == "regression"
    assert list(load(path, ["a", "kind"]).y) == ["a", "kind=cat", "kind=dog"]
    with pytest.raises(InputError, match="mix classes"):
        load(path, ["u", "kind"])


@pytest.mark.parametrize(
    "column",
    [{"case": range(1, 13)}, {"PatientID": [7, 3, 9] * 4}, {"code": [f"s{row}" for row in range(12)]}],
)
def test_identifiers_are_never_features(write, column):
    assert load(write(**column, size=SIZES, kind=KINDS)).feature_names == ["size"]


def test_genes_whose_names_end_in_id_are_features(write):
    assert load(write(BID=[7, 3, 9] * 4, ID1=SIZES, kind=KINDS)).feature_names == ["BID", "ID1"]


def test_categories_are_encoded_in_place_and_a_gap_is_a_level(write):
    dataset = load(write(colour=["red", "blue", "NA"] * 4, size=["", *SIZES[1:]], kind=KINDS), "kind")
    assert dataset.categories == {"colour": ["colour=blue", "colour=red", "colour=(missing)"]}
    np.testing.assert_array_equal(dataset.X[:3], [[0, 1, 0, np.nan], [1, 0, 0, 0.25], [0, 0, 1, 3.5]])
    assert dataset.table["colour"][:3].tolist() == ["red", "blue", np.nan]
    assert noted(dataset, "2 features")
    assert noted(dataset, "5 empty cells")


def test_numbers_can_be_declared_categories(write):
    path = write(chromosome=[1, 2, "X"] * 4, kind=KINDS)
    with pytest.raises(InputError, match="--categorical"):
        load(path, "kind")
    assert load(path, "kind", categorical=["chromosome"]).feature_names[-1] == "chromosome=X"


def test_groups_and_ignored_columns_are_not_features(write):
    path = write(site=[1, 2, 3] * 4, junk=["x", *SIZES[1:]], size=SIZES, kind=["", *KINDS[1:]])
    dataset = load(path, groups="site", ignore=["junk"])
    assert dataset.feature_names == ["size"]
    assert dataset.groups.tolist()[:3] == ["2", "3", "1"]
    assert dataset.groups.index.equals(dataset.X.index)
    assert noted(dataset, "1 sample without a label (line 2")


@pytest.mark.parametrize("name", ["NA", "None"])
def test_a_class_named_like_a_gap_is_kept(write, name):
    dataset = load(write(size=SIZES, kind=[name, "EU"] * 6))
    assert dataset.y.tolist() == [name, "EU"] * 6
    assert noted(dataset, f"Kept {name!r} as a class")


def test_spellings_of_one_class_are_merged_but_short_codes_are_not(write):
    dataset = load(write(size=SIZES, kind=["CAFÉ", "café.", "cafe\u0301", "café", "AA", "aa"] * 2))
    assert set(dataset.y) == {"café", "AA", "aa"}
    assert noted(dataset, "as 'café'")
    assert noted(dataset, "apart")


@pytest.mark.parametrize("name", ["target", "y", "Label", "class", "outcome", "response"])
def test_real_values_under_a_conventional_name_are_a_regression(write, name):
    dataset = load(write(kind=KINDS, size=SIZES, **{name: SIZES[::-1]}))
    assert (dataset.y.name, dataset.task) == (name, "regression")


def test_measurements_that_are_mostly_undetected_never_become_categories(write):
    with pytest.raises(InputError, match="line 2, column 'level': 'ND'"):
        load(write(level=["ND"] * 9 + SIZES[:3], label=KINDS))
    assert load(write(level=["."] * 9 + SIZES[:3], label=KINDS)).X["level"].count() == 3
