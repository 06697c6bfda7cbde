"""The last sections of a page, which say how to repeat the run."""

from typing import Any

import tomlkit

from fsframework.output import markup
from fsframework.output.summary import versions


def recipe_code(recipe: dict[str, Any]) -> str:
    return markup.code(tomlkit.dumps(_without_none(recipe)))


def options_section(options: dict[str, Any]) -> str:
    return markup.section("Options", markup.code(tomlkit.dumps(_without_none(options))))


def _without_none(value: Any) -> Any:
    # TOML has no null: a recipe leaves such a parameter out.
    if isinstance(value, dict):
        return {key: _without_none(inner) for key, inner in value.items() if inner is not None}
    return [_without_none(item) for item in value] if isinstance(value, list | tuple) else value


def versions_section() -> str:
    listed = ", ".join(f"{package} {version}" for package, version in versions().items())
    return markup.section("Versions", markup.paragraph(listed))
