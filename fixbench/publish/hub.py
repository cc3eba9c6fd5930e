"""Pushing a split to the Hugging Face Hub.

Rows, sources and card go in one commit, which `Dataset.push_to_hub` cannot do, so a broken transfer changes nothing.
"""

import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.utils.tqdm import disable_progress_bars

from fixbench.errors import InfrastructureError, InputError, SetupError
from fixbench.publish.dataset import Upload, files_to_merge, stage, stale_files
from fixbench.tasks import layout
from fixbench.tasks.hub import LOG_IN, Snapshot, hub_faults, look_at
from fixbench.text import counted


def push(upload: Upload) -> str:
    """Create or update the dataset, read it back, and return its commit."""
    if not get_token():
        raise SetupError("An upload needs a Hugging Face token.", f"{LOG_IN}. --dry-run needs none.")
    api, hub_id = HfApi(), upload.hub_id
    with hub_faults(hub_id):
        api.create_repo(hub_id, repo_type="dataset", private=not upload.public, exist_ok=True)
    before = look_at(hub_id)
    _require_intended_audience(upload, before)
    with TemporaryDirectory(prefix="fixbench-") as scratch:
        names = stage(upload, Path(scratch), before.download(files_to_merge(upload, before.sizes)))
        staged = {name: Path(scratch, name) for name in names}
        commit = _commit(api, upload, before, staged)
        _read_back(look_at(hub_id, commit), staged)
    if upload.public and before.private:
        with hub_faults(hub_id):
            api.update_repo_settings(hub_id, repo_type="dataset", private=False)
    return commit


def _require_intended_audience(upload: Upload, before: Snapshot) -> None:
    if not upload.public and not before.private:
        raise InputError(
            f"{upload.hub_id} exists and is public, so nothing was uploaded.", "Add --public, or choose another name."
        )
    others = layout.data_files(before.sizes).keys() - {upload.split}
    if upload.public and before.private and others:
        raise InputError(
            f"{upload.hub_id} is private, and --public would also expose its splits {', '.join(sorted(others))}.",
            "Make it public in its settings on the Hub first, or leave out --public.",
        )


def _commit(api: HfApi, upload: Upload, before: Snapshot, staged: dict[str, Path]) -> str:
    additions = [CommitOperationAdd(name, path) for name, path in staged.items()]
    deletions = [CommitOperationDelete(name) for name in stale_files(upload, before.sizes, staged)]
    with hub_faults(upload.hub_id), nullcontext() if sys.stderr.isatty() else disable_progress_bars():
        return api.create_commit(
            upload.hub_id,
            [*additions, *deletions],
            repo_type="dataset",
            commit_message=f"Upload {counted(len(upload.records.tasks), 'task')} as the split {upload.split}",
            parent_commit=before.commit or None,  # the card was merged with this commit's
        ).oid


def _read_back(after: Snapshot, staged: dict[str, Path]) -> None:
    """Packs can be large, and git checks their content when they are used, so only their size is compared."""
    wrong = [name for name, path in staged.items() if after.sizes.get(name) != path.stat().st_size]
    if not wrong:
        read = after.download(name for name in staged if not name.endswith(".pack"))
        wrong = [name for name, path in read.items() if path.read_bytes() != staged[name].read_bytes()]
    if wrong:
        raise InfrastructureError(
            f"After the upload, {wrong[0]} in {after.hub_id} is not what was sent.",
            "Check the dataset's .gitignore, and run the same command again.",
        )
