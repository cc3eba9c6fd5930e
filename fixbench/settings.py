"""`fixbench.toml`, and where the cache is."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self

from platformdirs import user_cache_path
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from fixbench.errors import InputError
from fixbench.tasks.files import read_text
from fixbench.tasks.records import Image, Name, Service, Services, SystemPackage, Variable, is_inside
from fixbench.tasks.runs import CONTROLS

FILE = Path("fixbench.toml")
COPIED_TO_ENVIRONMENT = {"system_packages", "setup", "tags", "variables"}
"""The repository's settings that an `Environment` holds under the same names. They decide what prepare runs."""


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Limits(_Table):
    """What one sandbox may use. Its disk is held in memory, so it counts towards both."""

    memory_mb: PositiveInt = 4096
    disk_mb: PositiveInt = 2048
    processes: PositiveInt = 1024
    output_mb: PositiveInt = 64


class PrepareSettings(_Table):
    """The step that has the network."""

    network: str = ""
    """A Docker network. By default the engine's bridge, or the host's network where it has none."""
    timeout: PositiveFloat = 1800


def _glob(glob: str) -> str:
    if glob != "." and not is_inside(glob.removeprefix("./").removesuffix("/")):
        raise ValueError(f"{glob!r} is not a relative path inside the repository")
    return glob


def _command(command: str) -> str:
    if "\0" in command or len(command) > 10_000:
        raise ValueError("a command has no NUL and at most 10,000 characters")
    return command.strip()


_Glob = Annotated[str, AfterValidator(_glob)]
_Command = Annotated[str, AfterValidator(_command)]


class Recipe(_Table):
    """What `language = "custom"` is told, and stores in each task."""

    source_paths: list[_Glob] = Field(min_length=1)
    test_paths: list[str] = []
    build_command: _Command = ""
    test_command: _Command = Field(min_length=1)
    junit_xml: _Glob


def _service_tables(value: Any) -> Any:
    """A service is its name, or a table."""
    if not isinstance(value, list):
        return value
    tables = [{"name": item} if isinstance(item, str) else item for item in value]
    keys = (key for table in tables if isinstance(table, dict) for key in table)
    if unknown := [key for key in keys if key not in Service.model_fields]:
        raise ValueError(f"a service has no {unknown[0]!r}, only {', '.join(Service.model_fields)}")
    return tables


class RepoSettings(_Table):
    """What one repository needs beyond what fixbench finds by itself."""

    language: Name | None = None
    image: Image | None = None
    toolchain: Name | None = None
    system_packages: list[SystemPackage] = []
    setup: list[str] = []
    tags: list[Name] = []
    variables: dict[Variable, str] = {}
    services: Annotated[Services | None, BeforeValidator(_service_tables)] = None
    before_tests: list[_Command] | None = None
    """None leaves these two to be detected."""
    detect: bool = True
    test_paths: list[str] = []
    credential_files: list[str] = []
    credential_variables: list[Variable] = []
    source_paths: list[_Glob] = []
    build_command: _Command = ""
    test_command: _Command = ""
    junit_xml: _Glob = ""

    @model_validator(mode="after")
    def _has_a_whole_recipe_or_none(self) -> Self:
        if self.language == "custom":
            if missing := [
                n for n, field in Recipe.model_fields.items() if field.is_required() and not getattr(self, n)
            ]:
                raise ValueError(f'language = "custom" needs {", ".join(missing)}')
            if self.toolchain or self.tags:
                raise ValueError('language = "custom" takes no toolchain or tags; name an image instead')
        elif unused := [name for name in Recipe.model_fields if name != "test_paths" and getattr(self, name)]:
            raise ValueError(f'{", ".join(unused)} can be set only with language = "custom"')
        return self

    @property
    def language_options(self) -> dict[str, Any]:
        """What the language's file rules are made from, as an environment's `options` hold it."""
        return {"recipe": self.model_dump(include=set(Recipe.model_fields))} if self.language == "custom" else {}


def _short_name(name: str) -> str:
    if name in CONTROLS or "/" in name or not name.strip():
        raise ValueError("a model's short name has no slash, and is not gold or noop")
    return name


def rates_in(price: str) -> list[float]:
    """As `--price` spells them. Raises ValueError."""
    return [float(part.strip().removeprefix("$")) for part in price.split(",")]


_Dollars = Annotated[float, Field(ge=0, lt=1e6, strict=True)]


class ModelSettings(_Table):
    """A model with a short name. The keys are those of the flags, and may be spelled like them."""

    model: str
    base_url: str | None = None
    key_variable: Variable | None = None
    temperature: float | None = Field(None, ge=0, allow_inf_nan=False)
    max_tokens: PositiveInt | None = None
    seed: int | None = None
    param: dict[str, JsonValue] = {}
    model_timeout: float | None = Field(None, ge=1, allow_inf_nan=False)
    price: list[_Dollars] | None = Field(None, min_length=2, max_length=4)

    @model_validator(mode="before")
    @classmethod
    def _as_the_flags_spell_it(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError('it must be a table, with model = "openai/NAME"')
        table = {key.replace("-", "_"): value for key, value in table.items()}
        if {"key", "api_key", "token"} & table.keys():
            raise ValueError("a key does not belong in a file; put it in a variable, and name that in key_variable")
        if "model" not in table and any(isinstance(value, dict) and "model" in value for value in table.values()):
            raise ValueError('a name with a dot needs quotes, as in [models."llama-3.1"]')
        if isinstance(table.get("price"), str):
            table["price"] = rates_in(table["price"])
        return table


class Settings(_Table):
    models: dict[Annotated[str, AfterValidator(_short_name)], ModelSettings] = {}
    limits: Limits = Limits()
    prepare: PrepareSettings = PrepareSettings()
    repos: dict[str, RepoSettings] = {}
    flags: dict[str, Any] = {}
    """The rest of the file: defaults for the commands' flags, which the command line checks."""

    def repo(self, name: str) -> RepoSettings:
        return next((value for key, value in self.repos.items() if key.lower() == name.lower()), RepoSettings())


def cache_folder() -> Path:
    return Path(os.environ.get("FIXBENCH_CACHE") or user_cache_path("fixbench")).expanduser().absolute()


def load_settings(path: Path | None = None) -> Settings:
    """Read `path`, else the file that FIXBENCH_CONFIG names, else ./fixbench.toml if there is one."""
    path = path or (Path(os.environ["FIXBENCH_CONFIG"]) if os.environ.get("FIXBENCH_CONFIG") else None)
    if path is None and not FILE.exists():
        return Settings()
    path = path or FILE
    text = read_text(path)
    try:
        flags = tomllib.loads(text)
        tables = {name: flags.pop(name) for name in ("limits", "models", "prepare", "repos") if name in flags}
        return Settings(**tables, flags=flags)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.", "Mend that line.") from None
    except ValidationError as error:
        fault = error.errors()[0]
        keys = [str(key) for key in fault["loc"] if key != "[key]"]
        cause = (
            "there is no such setting"
            if fault["type"] == "extra_forbidden"
            else fault["msg"].removeprefix("Value error, ")
        )
        raise InputError(f"{path}{_line_of(keys, text)}: {'.'.join(keys)}: {cause}.", "See docs/settings.md.") from None


def _line_of(keys: list[str], text: str) -> str:
    """Of the innermost key that is found, below its own table's header."""
    table = r"\.".join(f"[\"']?{re.escape(key)}[\"']?" for key in keys[:2])
    header = re.search(rf"^[ \t]*\[{table}\]", text, re.MULTILINE)
    for key in reversed(keys):
        spelled = re.escape(key).replace("_", "[_-]")
        if match := re.compile(rf"^[ \t]*{spelled}[ \t]*=", re.MULTILINE).search(text, header.end() if header else 0):
            return f", line {text.count(chr(10), 0, match.start()) + 1}"
    return ""
