import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from fsframework import FeatureSelector, InputError, Panel, apply, evaluate, load, solve_path
from fsframework.data.encoding import encoded
from fsframework.files import limits

N, D = 81, 12
RANDOM = np.random.default_rng(0)
CALLS = RANDOM.binomial(2, 0.4, (N, D)).astype(float)
STATUS = 1 + (CALLS[:, 3] + 0.3 * RANDOM.standard_normal(N) > 0.8)
CALLS[RANDOM.random((N, D)) < 0.08] = np.nan
CALLS[:, 10], CALLS[:, 11] = np.nan, np.where(np.isnan(CALLS[:, 11]), np.nan, 2)
IDS = ["rs0", "rs0", ".", *(f"rs{j}" for j in range(3, D))]
SAMPLES = [f"{i:03}" for i in range(N)]
AGES = RANDOM.normal(50, 9, N).round(1)


def write_bed(folder, phenotype=STATUS, calls=CALLS, alleles="A\tG"):
    """Two bits for each call, from the lowest on: 00 for two of the first allele, 01 missing, 10 one and 11 none."""
    codes = np.select([calls == 2, calls == 1, calls == 0], [0, 2, 3], 1).T
    packed = np.pad(codes, [(0, 0), (0, -N % 4)]).reshape(D, -1, 4) @ [1, 4, 16, 64]
    (folder / "x.bed").write_bytes(bytes([0x6C, 0x1B, 1]) + packed.astype(np.uint8).tobytes())
    (folder / "x.bim").write_text("".join(f"1\t{name}\t0\t{100 + j}\t{alleles}\n" for j, name in enumerate(IDS)))
    lines = (f"f{i // 2} {SAMPLES[i]} 0 0 {i % 3} {phenotype[i]}\n" for i in range(N))
    (folder / "x.fam").write_text("".join(lines))
    return folder / "x.bed"


def write_table(folder, first="FID", **columns):
    frame = pd.DataFrame({first: [f"f{i // 2}" for i in range(N)], "IID": SAMPLES, **columns})
    frame[::-1].to_csv(folder / "more.txt", sep=" ", index=False)
    return folder / "more.txt"


def test_calls_names_and_cases_are_read_as_plink_means_them(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 10)
    dataset = load(write_bed(tmp_path, [0, -9, "NA", *STATUS[3:]]), ignore="rs4")
    np.testing.assert_array_equal(np.asarray(dataset.X), np.delete(CALLS[3:], 4, axis=1))
    assert dataset.X.stored.dtype == np.int8
    assert dataset.feature_names[:5] == ["rs0", "rs0 (2)", "1:102:A:G", "rs3", "rs5"]
    assert dataset.y.to_dict() == dict(zip(SAMPLES[3:], STATUS[3:], strict=True))
    assert [path.name for path in dataset.sources] == ["x.bed", "x.fam", "x.bim"]


def test_zero_is_a_value_of_a_quantitative_phenotype(tmp_path):
    assert load(write_bed(tmp_path, [0, -9, *AGES[2:]])).y.tolist() == [0, *AGES[2:]]


def test_minus_nine_is_a_missing_covariate(tmp_path):
    dataset = load(write_bed(tmp_path), labels=write_table(tmp_path, age=[-9, *AGES[1:]]), adjust="age")
    np.testing.assert_array_equal(dataset.covariates["age"], [np.nan, *AGES[1:]])


@pytest.mark.parametrize("first", ["FID", "#FID"])
def test_a_second_table_gives_covariates_or_the_phenotype(tmp_path, first):
    bed = write_bed(tmp_path)
    dataset = load(bed, labels=write_table(tmp_path, first, age=AGES), adjust=["age", "sex"])
    assert (dataset.y.tolist(), dataset.covariates["age"].tolist()) == (STATUS.tolist(), AGES.tolist())
    assert dataset.covariates["SEX"].isna().sum() == N // 3

    labels = write_table(tmp_path, first, age=AGES, asthma=[-9, *(3 - STATUS[1:])])
    assert load(bed, "asthma", labels=labels, adjust="age").y.tolist() == (3 - STATUS[1:]).tolist()
    assert load(bed, "phenotype", labels=labels, adjust="age").y.tolist() == STATUS.tolist()
    with pytest.raises(InputError, match="could be 'PHENOTYPE' of x.bed, or in more.txt 'asthma'"):
        load(bed, labels=labels, adjust="age")
    assert load(write_bed(tmp_path, [-9] * N), labels=labels, adjust="age").y.name == "asthma"


@pytest.mark.parametrize(
    ("name", "change", "fault"),
    [
        ("x.bed", lambda content: content[:-1], "x.bed is truncated, damaged or not a PLINK file of 81 samples and 12"),
        ("x.bed", lambda content: b"chr1" + content[4:], "x.bed is truncated, damaged"),
        ("x.bim", lambda content: content + b"1 rs99 0 1 A G\n", "13 variants"),
        ("x.bim", lambda content: content[:-3], "x.bim, line 12 does not have 6 fields"),
        ("x.fam", lambda content: b"", "x.fam is truncated"),
        ("x.fam", lambda content: content.replace(b"1\n", b"0\n").replace(b"2\n", b"-9\n"), "Name the target"),
        ("x.bim", None, "needs PLINK's x.bim beside it"),
        ("x.fam", None, "needs PLINK's x.fam beside it"),
    ],
)
def test_a_faulty_set_of_files_is_refused_with_the_cause(tmp_path, name, change, fault):
    bed, path = write_bed(tmp_path), tmp_path / name
    if change is None:
        path.unlink()
    else:
        path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=fault):
        load(bed)


def mean_filled(calls, training):
    return np.where(np.isnan(calls), np.ma.masked_invalid(training).mean(axis=0).filled(0.0), calls)


def test_a_missing_call_gets_the_mean_of_the_training_rows_and_no_mark(tmp_path):
    features, _ = load(write_bed(tmp_path)).checked()
    train, test = encoded(features.rows(np.arange(50)), None, features.rows(np.arange(50, N)))
    np.testing.assert_allclose(np.vstack([train.values, test.values]), mean_filled(CALLS, CALLS[:50]))
    assert train.varies.tolist() == [True] * 10 + [False] * 2


@pytest.mark.parametrize("is_large", [False, True])
def test_a_path_on_the_calls_is_that_on_their_filled_copy(tmp_path, request, is_large):
    X, y = load(write_bed(tmp_path))
    meant = solve_path(mean_filled(CALLS, CALLS), y, [5.0, 1.0], fit_intercept=True, tol=1e-8)
    if is_large:
        request.getfixturevalue("nothing_is_copied")
    for ours, theirs in zip(solve_path(X, y, [5.0, 1.0], fit_intercept=True, tol=1e-8), meant, strict=True):
        np.testing.assert_allclose(ours.weights, theirs.weights, atol=1e-6)


def test_selectors_and_evaluate_take_the_calls(tmp_path):
    dataset, selector = load(write_bed(tmp_path)), FeatureSelector(1, {"name": "fisher"})
    np.testing.assert_array_equal(clone(selector).fit_transform(*dataset), CALLS[:, [3]])
    scores = evaluate(dataset, selectors={"ours": selector}, k=[1], cv=2)
    assert scores.loc[scores["selector"] == "ours", "score"].min() > 0.7


def test_the_command_line_selects_variants_and_applies_their_model(tmp_path, cli):
    bed, result = write_bed(tmp_path), tmp_path / "result.json"
    code, _, notes = cli(
        "select", bed, "-k", 1, "--labels", write_table(tmp_path, age=AGES), "--adjust", "age", "--output", result
    )
    assert code == 0, notes
    assert json.loads(result.read_text())["features"][0]["feature"] == "rs3"
    code, output, notes = cli("apply", result, bed, "--labels", tmp_path / "more.txt")
    assert code == 0, notes
    assert SAMPLES[-1] in output


def test_a_panel_counts_the_allele_that_it_was_fitted_on(tmp_path, cli):
    bed, result = write_bed(tmp_path), tmp_path / "result.json"
    cli("select", bed, "-k", 1, "--output", result)
    expected = apply(result, bed).predictions
    (other := tmp_path / "other").mkdir()
    swapped = write_bed(other, calls=2 - CALLS, alleles="G\tA")
    pd.testing.assert_frame_equal(apply(result, swapped).predictions, expected)
    pd.testing.assert_frame_equal(apply(Panel.fit(["rs3"], load(bed)), load(swapped)).predictions, expected)
    with pytest.raises(InputError, match="'rs3' has the alleles T/C in x.bed, but the panel was fitted on A/G"):
        apply(result, write_bed(other, alleles="T\tC"))
