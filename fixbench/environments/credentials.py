"""What the prepare step is lent in order to reach the registries. It lives in scratch space, and is never stored."""

import os
import re
from pathlib import Path

from fixbench.errors import SetupError
from fixbench.languages.base import Language
from fixbench.sandbox.sandbox import Sandbox
from fixbench.scrubbing import scrubber
from fixbench.settings import RepoSettings
from fixbench.tasks.tree import File

_PROXIES = [case(name) for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy") for case in (str, str.upper)]
_BUNDLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT")


class BuildCredentials:
    """The user's proxy, mirror and CA settings, and those credentials that `settings` names."""

    def __init__(self, language: Language, settings: RepoSettings) -> None:
        self._variables = {name: os.environ[name] for name in _PROXIES if name in os.environ}
        self._variables |= language.builder.network_settings()
        named = {name: os.environ[name] for name in settings.credential_variables if name in os.environ}
        self._variables |= named
        self._files = dict(map(_home_file, settings.credential_files))
        texts = [*named.values(), *(file.data.decode(errors="replace") for file in self._files.values())]
        # Whole words, and their parts: a file may say `password=...` or `user:...@host`.
        words = [word for text in texts for word in (*text.split(), *re.split(r"""[\s=:@"',]""", text))]
        self.scrub = scrubber([*named.values(), *words], mark="***")

    def lend(self, sandbox: Sandbox) -> None:
        sandbox.variables |= self._variables
        files = dict(self._files)
        bundles = (Path(os.environ[name]) for name in _BUNDLES if name in os.environ)
        if bundle := next((path for path in bundles if path.is_file()), None):
            files["ca-bundle.pem"] = File(bundle.read_bytes())
            sandbox.variables |= dict.fromkeys(_BUNDLES, f"{sandbox.home}/ca-bundle.pem")
        sandbox.put(sandbox.home, files)
        sandbox.script('chmod -R go-rwx "$1"', sandbox.home)  # ssh refuses a key that others can read.


def _home_file(name: str) -> tuple[str, File]:
    """A file of the home folder keeps its place below it; any other goes to its top."""
    path = Path(name).expanduser()
    try:
        inside = path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else Path(path.name)
        return str(inside), File(path.read_bytes())
    except OSError as error:
        raise SetupError(f"Cannot read the credential file {name}: {error.strerror}.", "Mend fixbench.toml.") from None
