import sys
from textwrap import dedent

import pytest

from fsframework import RecipeError
from fsframework.config.registry import Registry

TERM = """
from fsframework import Regularizer, hookimpl
class Mine(Regularizer):
    pass
@hookimpl
def {hook}():
    return {terms}
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Lay out distributions with entry points, and load them into a new registry."""

    def install(**sources):
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(dedent(source))
            (info := tmp_path / f"{name}-1.dist-info").mkdir()
            (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
            (info / "entry_points.txt").write_text(f"[fsframework]\nsame = {name}\n")
            monkeypatch.delitem(sys.modules, name, raising=False)
        monkeypatch.syspath_prepend(tmp_path)
        return Registry()

    return install


def test_built_in_terms_come_through_entry_points():
    origins = {entry.name: entry.origin for entry in Registry().entries()}
    for name in ("squared", "l21", "ridge", "class_laplacian", "global_redundancy", "sparse_model", "drfs"):
        assert origins[name].startswith("fsframework (fsframework_plugins.")


def test_failing_plugins_are_reported_and_the_others_load(installed, caplog):
    registry = installed(
        a_broken="import not_installed_anywhere",
        a_clash=TERM.format(hook="fsframework_terms", terms='{"ridge": Mine, "spare": type("Spare", (Mine,), {})}'),
        a_exits="raise SystemExit(3)",
        a_misspelt=TERM.format(hook="fsframework_term", terms="{}"),
        a_wrong=TERM.format(hook="fsframework_terms", terms='{"number": 3}'),
        z_good=TERM.format(hook="fsframework_terms", terms='{"mine": Mine}'),
    )
    errors = {failure.origin.split()[0]: failure.error for failure in registry.failures()}
    assert set(errors) == {"a_broken", "a_clash", "a_exits", "a_misspelt", "a_wrong"}
    assert "not_installed_anywhere" in errors["a_broken"]
    assert "'ridge' is taken by fsframework" in errors["a_clash"]
    assert "fsframework_term" in errors["a_misspelt"]
    assert "a_broken" in caplog.text
    modules = [registry.find("regularizer", name, "").__module__ for name in ("mine", "spare", "ridge")]
    assert modules == ["z_good", "a_clash", "fsframework_plugins.regularizers"]
    with pytest.raises(RecipeError, match="a_broken .* failed to load"):
        registry.find("regularizer", "from_broken", "here")
