import io
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure

from fsframework import FeatureSelector, InputError, Solution, plots
from fsframework.plots.labels import short

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

HOSTILE = ["<script>", r"$\bad$", "_hidden", "基因"]


def results(selectors=("a", "b"), n_datasets=1, metrics=("accuracy",), counts=(2, 4)):
    rows = [
        {"dataset": f"set {dataset}", "selector": name, "k": k, "metric": metric, "score": 0.1 * place + 0.01 * k}
        | {"mean_rank": place + 1.0}
        for dataset in range(n_datasets)
        for metric in metrics
        for place, name in enumerate([*selectors, "random features", "all features"])
        for k in ([50] if name == "all features" else counts)
    ]
    shared = {"score_error": 0.02, "reference": selectors[0], "friedman_p": 0.01, "critical_difference": 1.5}
    return pandas.DataFrame(rows).assign(**shared)


def solutions(strengths, alphas=(1, 4, 2)):
    weights = np.array(strengths, dtype=float)[:, None]
    return [Solution(weights / (alpha or 1), np.zeros(1), 0, 0, True, 1, alpha) for alpha in alphas]


def fitted(weights, names, targets):
    return SimpleNamespace(
        weights_=weights, selected_=np.arange(len(names))[::-1], feature_names_in_=names, target_names_=targets
    )


def stability(frequencies, names):
    frequency = pandas.Series(frequencies, names)
    return SimpleNamespace(
        frequency=frequency, permuted_frequency=frequency / 2, index=0.5, interval=(0.4, 0.6), n_resamples=10
    )


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_scores_draws_curves_with_bands_and_all_features_as_a_level():
    figure = plots.scores(results())
    (ax,) = figure.axes
    _, b, everything, random = ax.lines
    np.testing.assert_allclose(b.get_xydata(), [[2, 0.12], [4, 0.14]])
    np.testing.assert_allclose(ax.collections[1].get_paths()[0].get_extents().intervaly, [0.10, 0.16])
    np.testing.assert_allclose(everything.get_ydata(), 0.8)
    assert (random.get_linestyle(), everything.get_linestyle()) == (":", "--")
    assert ax.get_xlim()[1] < 5
    assert texts(figure.legends[0].get_texts()) == ["a", "b", "all features", "random features"]


def test_a_single_k_gets_an_error_bar():
    bar = plots.scores(results(counts=[2])).axes[0].collections[1]
    np.testing.assert_allclose(bar.get_segments(), [[[2, 0], [2, 0.04]]])


def test_a_panel_without_scores_says_so():
    assert texts(plots.scores(results().assign(score=np.nan)).axes[0].texts) == ["no fold has a score"]


def test_scores_draws_whole_data_sets_up_to_its_cap_and_says_so():
    figure = plots.scores(results(n_datasets=11, metrics="vwxyz"))
    assert len(figure.axes) == 20
    assert figure.get_suptitle() == "The first 20 of 55 panels"


def test_fewer_axes_than_panels_get_the_first_metrics():
    axes = Figure().subplots(1, 2)
    plots.scores(results(metrics="wxyz"), ax=axes)
    assert [ax.get_ylabel() for ax in axes] == ["w", "x"]
    assert "first 2 of 4 metrics" in axes[0].get_title()


def test_the_diagram_marks_selectors_beyond_the_interval_only_if_friedmans_test_rejects():
    table = results(n_datasets=3)
    ax = plots.critical_difference(table).axes[0]
    assert [(line.get_xdata()[0], line.get_marker()) for line in ax.lines[1:]] == list(enumerate("ooDD", 1))
    assert ax.get_xlim()[0] < 1 - 1.5
    ax = plots.critical_difference(table.assign(friedman_p=0.3)).axes[0]
    assert "D" not in [line.get_marker() for line in ax.lines]
    assert "no difference is shown" in ax.get_title()


def test_the_path_names_the_strongest_features_on_a_log_axis():
    ax = plots.path(solutions(range(300), alphas=(1, 4, 0, 2))).axes[0]
    assert ax.get_xscale() == "log"
    assert texts(ax.get_legend().get_texts()) == [f"x{j}" for j in range(299, 291, -1)]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [[4, 299 / 4], [2, 299 / 2], [1, 299]])
    assert len(ax.lines) + len(ax.collections[0].get_segments()) == 200
    assert ax.get_title() == "299 of 300 features enter the path\nthe strongest 200 are drawn\nalpha = 0 is left out"


def test_the_heat_map_keeps_the_best_features_and_the_heaviest_targets():
    weights = np.outer(np.arange(300), np.arange(983))
    ax = plots.class_weights(fitted(weights, [f"f{j}" for j in range(300)], np.arange(983))).axes[0]
    np.testing.assert_array_equal(ax.collections[0].get_array(), weights[:259:-1, -25:])
    assert (texts(ax.get_yticklabels())[0], texts(ax.get_xticklabels())[0]) == ("f299", "958")
    assert "40 of 300 features" in ax.get_title()
    assert "25 of 983 targets" in ax.get_title()


def test_frequencies_leave_out_features_that_were_never_selected():
    ax = plots.selection_frequency(stability([1, 0.3, 0], list("abc"))).axes[0]
    assert [bar.get_width() for bar in ax.patches] == [1, 0.3]
    assert list(ax.lines[0].get_xdata()) == [0.5, 0.5, 0.15, 0.15]
    assert ax.get_title() == "Stability 0.50 (95% interval 0.40 to 0.60)"


def test_inconsistent_instances_are_marked_on_the_sorted_scores():
    diagnostics = {"inconsistency": np.array([1.0, 2, 5, 2]), "inconsistent_instances": np.array([2, 3])}
    every, marked = plots.inconsistency(SimpleNamespace(diagnostics_=diagnostics)).axes[0].lines
    assert every.get_ydata().tolist() == [5, 2, 2, 1]
    assert marked.get_xydata().tolist() == [[1, 5], [2, 2]]


DRAWINGS = {
    "scores": lambda names, **options: plots.scores(
        results(names).assign(dataset=names[1], metric=names[1]), **options
    ),
    "ranks": lambda names, **options: plots.critical_difference(results(names).assign(reference=names[1]), **options),
    "path": lambda names, **options: plots.path(solutions([4, 3, 2, 1]), names, **options),
    "weights": lambda names, **options: plots.class_weights(fitted(np.eye(4), names, names), **options),
    "frequency": lambda names, **options: plots.selection_frequency(stability(1.0, names), **options),
}


@pytest.mark.parametrize("name", DRAWINGS)
def test_names_are_drawn_as_text_without_warnings(name):
    figure = DRAWINGS[name](HOSTILE)
    figure.savefig(io.BytesIO(), format="png", dpi=30, bbox_inches="tight")
    drawn = {text.get_text() for text in figure.findobj(lambda artist: hasattr(artist, "get_text"))}
    assert set(HOSTILE) <= drawn


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_plot_goes_into_the_callers_axes(name):
    figure = Figure()
    ax = figure.subfigures(1, 2)[0].add_subplot()
    assert DRAWINGS[name](list("abcd"), ax=ax) is figure
    assert ax.has_data()


def test_long_names_lose_their_middle_and_control_characters_are_shown():
    assert short("abcdefghijklmnop", 7) == "abc…nop"
    assert short("一二三四五六七八", 9) == "一二…七八"
    assert short("a\nb\ud800") == "a\\nb\ufffd"


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.class_weights(FeatureSelector()), "Call fit first"),
        (lambda: plots.class_weights(SimpleNamespace(weights_=None)), "no model"),
        (lambda: plots.inconsistency(SimpleNamespace(diagnostics_={})), "no inconsistency scores"),
        (lambda: plots.critical_difference(results().drop(columns="mean_rank")), "no ranks"),
        (lambda: plots.critical_difference(results().assign(mean_rank=np.nan)), "no ranks"),
        (lambda: plots.critical_difference(results(), "recall"), "only for 'accuracy'"),
        (lambda: plots.scores(results().iloc[:0]), "summary that evaluate returns"),
        (lambda: plots.scores(results(n_datasets=2), ax=Figure().add_subplot()), "need 2 panel"),
        (lambda: plots.path([]), "at least one solution"),
        (lambda: plots.path(solutions([1, 2]), ["a"]), "1 names"),
        (lambda: plots.selection_frequency(FeatureSelector()), "result of stability"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_the_reason(draw, message):
    with pytest.raises(InputError, match=message):
        draw()


def test_a_notebook_gets_an_image():
    assert plots.path(solutions([0, 0], alphas=[1]))._repr_png_().startswith(b"\x89PNG")


def test_pyplot_is_not_imported():
    code = "import sys, fsframework.output.selection_page; sys.exit('matplotlib.pyplot' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
