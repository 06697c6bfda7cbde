import base64
import tomllib
from html.parser import HTMLParser
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest

from fsframework import Panel, Solution
from fsframework.config.building import describe
from fsframework.config.recipes import load_recipe
from fsframework.data.preparing import selection_data
from fsframework.output.evaluation_page import evaluation_report
from fsframework.output.selection_page import Findings, selection_report
from fsframework.selection.outcome import Selection

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SCRIPT = '"><script>'
NAMES = [SCRIPT, r"$\bad$", "_基因"]


class Page(HTMLParser):
    """The attributes and the texts of a page's elements, by tag."""

    def __init__(self, html):
        super().__init__()
        self.attributes, self.texts, self.tag = {}, {}, None
        self.feed(html.encode().decode())

    def handle_starttag(self, tag, attributes):
        self.tag = tag
        self.attributes.setdefault(tag, []).append(dict(attributes))

    def handle_data(self, text):
        if text.strip():
            self.texts.setdefault(self.tag, []).append(text)

    def image_texts(self):
        sources = [image["src"].removeprefix("data:image/svg+xml;base64,") for image in self.attributes["img"]]
        return [set(ElementTree.fromstring(base64.b64decode(source)).itertext()) for source in sources]

    def assert_self_contained(self):
        assert not {"script", "link", "a", "iframe"} & set(self.attributes)
        assert all(image["alt"] and image["src"].startswith("data:") for image in self.attributes["img"])
        (policy,) = [meta for meta in self.attributes["meta"] if meta.get("http-equiv") == "Content-Security-Policy"]
        assert policy["content"].startswith("default-src 'none'")


def selection_page(weights=None, diagnostics=(), **changes):
    order, X = np.arange(3), pandas.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=NAMES)
    data = selection_data(X, NAMES * 10)
    selection = Selection(order, order + 1, np.ones(3), weights, np.full(3, "s"), np.zeros(3, bool), dict(diagnostics))
    arguments = {"name": SCRIPT, "notes": [SCRIPT], "recipe": {"stages": [{"name": SCRIPT}]}, "warnings": [SCRIPT]}
    arguments |= {"options": {"keep": [SCRIPT]}, "rule": "", "model": Panel.fit(NAMES, X, NAMES * 10).model}
    return Page(selection_report(Findings(data=data, selection=selection, **arguments | changes)))


def test_a_full_selection_page_shows_every_plot_and_keeps_names_as_text():
    page = selection_page(
        np.eye(3),
        {"inconsistency": np.arange(5.0), "inconsistent_instances": np.array([4])},
        path=[Solution(np.eye(3) / alpha, np.zeros(3), 0, 0, True, 1, alpha) for alpha in (2, 1)],
        stability=SimpleNamespace(
            frequency=pandas.Series(1.0, NAMES),
            permuted_frequency=pandas.Series(0.5, NAMES),
            index=1,
            interval=(1, 1),
            n_resamples=5,
        ),
    )
    page.assert_self_contained()
    assert [set(NAMES) <= texts for texts in page.image_texts()] == [True, True, True, False]
    assert set(NAMES) <= set(page.texts["td"])
    assert (page.texts["title"], page.texts["li"]) == ([f"Feature selection: {SCRIPT}"], [SCRIPT])


def test_sections_with_nothing_to_show_are_left_out():
    assert selection_page(notes=[]).texts["h2"] == ["Selected features", "Recipe", "Options", "Versions"]


def test_a_file_name_that_is_not_utf8_can_be_written():
    assert selection_page(name="a\udcff").texts["h1"] == ["Feature selection: a\\udcff"]


@pytest.mark.parametrize("name", ["auto", "drfs", "sif"])
def test_the_recipe_on_the_page_loads_as_the_same_recipe(name):
    stages = describe(load_recipe(name))
    text, _ = selection_page(recipe={"stages": stages}).texts["pre"]
    assert describe(load_recipe(tomllib.loads(text))) == stages


def results(datasets):
    good = {"selector": SCRIPT, "score": 0.9, "difference": 0.0, "failed_folds": 0, "failure": ""}
    rows = [
        good,
        good | {"selector": "other", "score": 0.8, "difference": -0.1},
        good | {"selector": "broken", "score": np.nan, "difference": np.nan, "failed_folds": 3, "failure": "<b>no"},
    ]
    table = pandas.DataFrame([row | {"dataset": dataset} for dataset in datasets for row in rows])
    return table.assign(k=2, metric="accuracy", score_error=0.01, difference_error=0.02, reference=SCRIPT, fit_time=1.0)


def test_an_evaluation_page_shows_scores_differences_and_failures():
    page = Page(
        evaluation_report(results=results([SCRIPT]), notes=[SCRIPT], recipes={SCRIPT: {"stages": []}}, options={})
    )
    page.assert_self_contained()
    assert page.texts["h2"] == ["Protocol", "Failures", "Score against k", "Results", "Recipes", "Options", "Versions"]
    assert {"0.800 ± 0.010", "-0.100 ± 0.020", "failed", "<b>no", SCRIPT} <= set(page.texts["td"])
    assert SCRIPT in page.image_texts()[0]


def test_ranks_add_the_critical_difference_diagram():
    table = results(["a", "b"]).assign(mean_rank=[1.0, 2.0, 3.0] * 2, friedman_p=0.14, critical_difference=2.2)
    page = Page(evaluation_report(results=table, notes=[], recipes={}, options={}))
    assert len(page.attributes["img"]) == 3
    assert page.attributes["img"][-1]["alt"] == f"Mean ranks by accuracy: {SCRIPT} 1.00, other 2.00, broken 3.00"
