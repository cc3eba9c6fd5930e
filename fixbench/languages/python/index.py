"""The package index that the user's pip or uv is set to use."""

import configparser
import os
import tomllib
from contextlib import suppress
from pathlib import Path

from fixbench.scrubbing import scrubbed

PASSED = ("UV_INDEX_STRATEGY", "UV_INSECURE_HOST", "UV_HTTP_TIMEOUT", "PIP_TRUSTED_HOST", "PIP_DEFAULT_TIMEOUT")


def network_settings() -> dict[str, str]:
    """For both tools: pip fetches uv, and uv the rest. A login in an address is lent only if the settings name it."""
    home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    pip = _pip_settings(home)

    def first(*names: str) -> str:
        return next((os.environ[name] for name in names if os.environ.get(name)), "")

    main = first("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL") or _uv_index(home) or pip.get("index-url", "")
    extra = first("UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL") or pip.get("extra-index-url", "")
    trusted = first("PIP_TRUSTED_HOST") or pip.get("trusted-host", "")
    found = {
        **dict.fromkeys(("UV_DEFAULT_INDEX", "PIP_INDEX_URL"), main),
        **dict.fromkeys(("UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"), extra),
        **dict.fromkeys(("UV_INSECURE_HOST", "PIP_TRUSTED_HOST"), trusted),
        **{name: os.environ[name] for name in (*PASSED, "UV_INDEX") if name in os.environ},
    }
    return {name: scrubbed(" ".join(value.split())) for name, value in found.items() if value}


def _pip_settings(home: Path) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    named = Path(os.environ.get("PIP_CONFIG_FILE") or os.devnull)
    for file in (Path("/etc/pip.conf"), Path.home() / ".pip/pip.conf", home / "pip/pip.conf", named):
        with suppress(configparser.Error, UnicodeError):
            parser.read(file, encoding="utf-8-sig")
    sections = (parser[name] for name in ("global", "install") if name in parser)
    return {key.replace("_", "-"): value for section in sections for key, value in section.items()}


def _uv_index(home: Path) -> str:
    for file in (home / "uv/uv.toml", Path("/etc/uv/uv.toml")):
        with suppress(OSError, ValueError, LookupError, AttributeError, TypeError):
            settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            default = [index["url"] for index in settings.get("index", []) if index.get("default")]
            return str(default[0] if default else settings["index-url"])
    return ""
