"""What a project's files declare, read without running any of them. A file that does not parse declares nothing."""

import ast
import configparser
import re
import tomllib
import warnings
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from packaging.utils import canonicalize_name

from fixbench.languages.paths import join
from fixbench.languages.python.locations import place_in
from fixbench.tasks.tree import Tree
from fixbench.text import saved_encoding

_MAX_NESTING = 8
# A lock file is large, is read several times for a commit, and is the same for most commits.
_toml = lru_cache(maxsize=32)(tomllib.loads)


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: Any, *keys: str) -> dict[str, Any]:
    found = dig(value, *keys)
    return found if isinstance(found, dict) else {}


def tables(value: Any) -> list[dict[str, Any]]:
    """A list's tables, or the one table."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def lines(value: Any) -> list[str]:
    """A list's strings, or a text's lines."""
    items = value.splitlines() if isinstance(value, str) else value if isinstance(value, list) else []
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def poetry_specifier(constraint: str) -> str:
    """Poetry's `^1.2` and `~1.2` in the standard notation. Of alternatives, the last."""
    clauses = []
    for operator, version in re.findall(r"([~^<>=!]*)\s*(\d[\w.*+]*)", constraint.rpartition("|")[2]):
        numbers = [int(number) for number in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
        if operator in ("^", "~"):
            first = next((index for index, number in enumerate(numbers) if number), len(numbers) - 1)
            place = first if operator == "^" else min(1, len(numbers) - 1)
            above = ".".join(map(str, [*numbers[:place], numbers[place] + 1]))
            clauses += [f">={version.removesuffix('.*')}", f"<{above}"]
        else:
            clauses.append(f"{'==' if operator in ('', '=') else operator}{version}")
    return ",".join(clauses)


def poetry_requirements(dependencies: dict[str, Any]) -> list[str]:
    """Also a Pipfile's, whose tables have the same shape."""
    found = []
    for name, choices in dependencies.items():
        for choice in choices if isinstance(choices, list) else [choices]:
            facts = choice if isinstance(choice, dict) else {"version": choice}
            if name == "python" or facts.get("optional"):
                continue
            pythons = re.findall(r"([<>=!~]+)([^,]+)", poetry_specifier(str(facts.get("python", ""))))
            markers = [f"python_version {operator} '{version}'" for operator, version in pythons]
            markers += [f"({facts['markers']})"] if "markers" in facts else []
            version = poetry_specifier(str(facts.get("version", "")))
            version = f" @ {place} " if (place := place_in(facts)) else version
            extras = ",".join(lines(facts.get("extras")))
            found.append(f"{name}[{extras}]{version}" + (f"; {' and '.join(markers)}" if markers else ""))
    return found


@dataclass(frozen=True)
class Project:
    """A folder of a tree, and the manifests in it."""

    tree: Tree
    folder: str

    def text(self, name: str) -> str:
        file = self.tree.get(join(self.folder, name))
        data = file.data if file and file.is_regular else b""
        return data.decode(saved_encoding(data), errors="replace")

    def toml(self, name: str) -> dict[str, Any]:
        try:
            return _toml(self.text(name))
        except (tomllib.TOMLDecodeError, RecursionError):
            return {}

    def ini(self, name: str) -> dict[str, dict[str, str]]:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            parser.read_string(self.text(name))
        except configparser.Error:
            return {}
        return {section: dict(parser[section]) for section in parser.sections()}

    @cached_property
    def pyproject(self) -> dict[str, Any]:
        return self.toml("pyproject.toml")

    @cached_property
    def setup_cfg(self) -> dict[str, dict[str, str]]:
        return self.ini("setup.cfg")

    @cached_property
    def setup_py(self) -> dict[str, Any]:
        """The arguments of `setup()`, as far as they are literals or names of literals."""
        try:
            with warnings.catch_warnings(action="ignore"):
                nodes = list(ast.walk(ast.parse(self.text("setup.py"))))
        except (SyntaxError, ValueError, RecursionError):
            return {}
        assignments = (node for node in reversed(nodes) if isinstance(node, ast.Assign))
        names = {target.id: a.value for a in assignments for target in a.targets if isinstance(target, ast.Name)}
        calls = (n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func).endswith(("setup", "dict")))
        return {word.arg: _literal(word.value, names) for call in calls for word in call.keywords if word.arg}

    @property
    def has_setup_script(self) -> bool:
        return bool(re.search(r"\b(setuptools|distutils)\b", self.text("setup.py")))

    @property
    def is_declared(self) -> bool:
        """Whether the folder is a project of its own, and does not just hold some tool's settings."""
        tables = ("project",), ("build-system",), ("tool", "poetry")
        return self.has_setup_script or any(table(self.pyproject, *keys) for keys in tables)

    def field(self, name: str, setuptools_name: str = "") -> Any:
        """A field of the metadata, from whichever file states it."""
        old = setuptools_name or name
        places = [
            dig(self.pyproject, "project", name),
            dig(self.pyproject, "tool", "poetry", name) if name != "dependencies" else None,
            dig(self.pyproject, "tool", "flit", "metadata", name),
            dig(self.setup_cfg, "metadata", old),
            dig(self.setup_cfg, "options", old),
            self.setup_py.get(old),
        ]
        return next(filter(None, places), None)

    @property
    def name(self) -> str:
        return canonicalize_name(str(self.field("name") or ""))

    @property
    def requires_python(self) -> str:
        poetry = str(dig(self.pyproject, "tool", "poetry", "dependencies", "python") or "")
        return str(self.field("requires-python", "python_requires") or poetry_specifier(poetry))

    @property
    def dependencies(self) -> list[str]:
        poetry = poetry_requirements(table(self.pyproject, "tool", "poetry", "dependencies"))
        return lines(self.field("dependencies", "install_requires")) or poetry

    @property
    def extras(self) -> dict[str, list[str]]:
        stated = self.field("optional-dependencies", "extras_require") or self.setup_cfg.get("options.extras_require")
        return {canonicalize_name(str(name)): lines(value) for name, value in table(stated).items()}

    @property
    def packaging(self) -> list[Any]:
        """All that the built metadata follows from, and nothing of other tools' settings."""
        tools = ("setuptools", "setuptools_scm", "hatch", "flit", "poetry", "pdm")
        sections = {name: s for name, s in self.setup_cfg.items() if name.startswith(("metadata", "options"))}
        tables = [self.pyproject.get("project"), self.pyproject.get("build-system")]
        return [repr([*tables, *(dig(self.pyproject, "tool", t) for t in tools)]), sections, self.text("setup.py")]


def _literal(node: ast.AST | None, names: dict[str, ast.expr], depth: int = 0) -> Any:
    def inner(child: ast.AST | None) -> Any:
        return _literal(child, names, depth + 1) if depth < _MAX_NESTING else None

    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Name(id=name):
            return inner(names.get(name))
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return list(map(inner, items))
        case ast.Dict(keys=keys, values=values):
            return {str(inner(key)): inner(value) for key, value in zip(keys, values, strict=True)}
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return [item for side in (inner(left), inner(right)) if isinstance(side, list) for item in side]
    return None
