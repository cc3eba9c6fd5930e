"""Reading a dataset's files from the Hugging Face Hub, and saying what the Hub's refusals mean."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, errors, hf_hub_download
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from fixbench.errors import FixbenchError, InfrastructureError, InputError, SetupError
from fixbench.scrubbing import without_tokens
from fixbench.tasks.records import is_inside

MAX_DOWNLOAD_BYTES = 4 * 2**30
LOG_IN = "Run `hf auth login`, or set HF_TOKEN"


@dataclass(frozen=True)
class Snapshot:
    """A dataset at one commit, so that a push in the meantime cannot mix two versions."""

    hub_id: str
    commit: str
    private: bool
    sizes: dict[str, int]
    """By file name."""

    def download(self, names: Iterable[str]) -> dict[str, Path]:
        """Files by name, in the Hub's own cache, where they are laid out as in the dataset."""
        names = list(names)
        if sum(self.sizes[name] for name in names) > MAX_DOWNLOAD_BYTES:
            raise InputError(
                f"The files to read from {self.hub_id} are over the limit of {MAX_DOWNLOAD_BYTES >> 30} GB.",
                "Use a smaller split.",
            )
        with hub_faults(self.hub_id):
            return {n: Path(hf_hub_download(self.hub_id, n, repo_type="dataset", revision=self.commit)) for n in names}


def check_hub_id(hub_id: str) -> None:
    try:
        validate_repo_id(hub_id)
        if "/" in hub_id:
            return
    except errors.HFValidationError:
        pass
    raise InputError(f"{hub_id!r} is not the name of a dataset on the Hub.", "Write it as OWNER/NAME.")


def look_at(hub_id: str, revision: str | None = None) -> Snapshot:
    check_hub_id(hub_id)
    with hub_faults(hub_id):
        info = HfApi().dataset_info(hub_id, revision=revision, files_metadata=True, timeout=60)
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or [] if is_inside(file.rfilename)}
    return Snapshot(hub_id, info.sha or "", bool(info.private), sizes)


@contextmanager
def hub_faults(hub_id: str) -> Iterator[None]:
    """Turn what the Hub's client raises into our errors. Its transfers raise plain ValueError and RuntimeError."""
    try:
        yield
    except (httpx2.HTTPError, OSError, RuntimeError, ValueError, errors.XetDownloadError) as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            raise  # this machine's disk
        raise _explained(error, hub_id) from None


def _explained(error: BaseException, hub_id: str) -> FixbenchError:
    if not isinstance(error, errors.HfHubHTTPError) and isinstance(error.__cause__, httpx2.HTTPError):
        error = error.__cause__
    status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else 0
    words = " ".join(str(getattr(error, "server_message", None) or error).split())
    words = without_tokens(words)[:400]
    if isinstance(error, errors.RevisionNotFoundError):
        return InputError(f"{hub_id} has no such revision.", "After @, name a branch, a tag or a commit.")
    if isinstance(error, errors.RepositoryNotFoundError):
        return InputError(f"{hub_id} is not on the Hub, or is private or gated.", f"Check the name. {LOG_IN}.")
    if status in (401, 403):
        return SetupError(
            f"The Hub refused the token for {hub_id}: {words}", f"{LOG_IN}; an upload needs write access."
        )
    if isinstance(error, errors.OfflineModeIsEnabled):
        return SetupError("HF_HUB_OFFLINE forbids calls to the Hub.", "Unset it, or work with a downloaded folder.")
    if status in (400, 402, 404, 413, 422) or words.startswith("Invalid metadata"):
        return SetupError(f"The Hub refused a request for {hub_id}: {words}", "Mend that on the Hub, and try again.")
    return InfrastructureError(
        f"A transfer to or from {hub_id} failed: {words}", "Check the network, and run the same command again."
    )
