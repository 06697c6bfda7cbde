"""``fsframework new-plugin``."""

import re
from pathlib import Path
from string import Template

from fsframework.base.errors import InputError
from fsframework.config.registry import registry

_TEMPLATES = Path(__file__).with_name("plugin_template")


def run(name: str) -> None:
    folder = Path(name)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", folder.name):
        raise InputError(
            f"A plugin's name has letters, digits, - and _, and starts with a letter, unlike {folder.name!r}."
        )
    term = folder.name.lower().replace("-", "_").removeprefix("fsframework_")
    if term == "plugins" or any(entry.name == term and entry.kind == "regularizer" for entry in registry.entries()):
        raise InputError(f"The name {term!r} is taken. Choose another.")
    if folder.exists():
        raise InputError(f"{folder} already exists. Choose another name.")
    names = {
        "term": term,
        "package": f"fsframework_{term}",
        "distribution": f"fsframework-{term.replace('_', '-')}",
        "class_name": term.title().replace("_", "") + "Penalty",
    }
    files = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        "recipe.toml": "recipe",
        f"{names['package']}/__init__.py": "term",
        f"tests/test_{term}.py": "test",
    }
    try:
        for target, template in files.items():
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            text = Template((_TEMPLATES / f"{template}.txt").read_text(encoding="utf-8")).substitute(names)
            (folder / target).write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}.") from None
    print(f"Wrote {folder}, with the regularizer {term!r} in {names['package']}/__init__.py. Next:")
    print(f'  cd {folder}\n  pip install -e ".[test]"\n  pytest\n  fsframework check wine --recipe recipe.toml')
