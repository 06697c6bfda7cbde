"""The built-in recipes: each TOML file in this folder, under its name."""

from pathlib import Path

from fsframework import hookimpl


@hookimpl
def fsframework_terms() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
