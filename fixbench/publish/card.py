"""The dataset card. Generated text stands between marks, and whatever a person wrote outside them stays."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pyarrow.parquet as pq
import yaml
from datasets import DatasetInfo, Features, SplitDict, SplitInfo
from datasets.info import DatasetInfosDict
from datasets.utils.metadata import MetadataConfigs
from huggingface_hub import DatasetCard

from fixbench.errors import InputError
from fixbench.publish.features import COLUMNS
from fixbench.publish.privacy import Public
from fixbench.tasks.records import Task
from fixbench.tasks.validity import validity
from fixbench.text import printable

_BEGIN = "<!-- fixbench begins {}: each upload rewrites this part, so add your own text outside it -->"
_END = "<!-- fixbench ends {} -->"


def merged_card(
    old: str, hub_id: str, split: str, public: Public, with_sources: bool, data: Mapping[str, Sequence[Path]]
) -> str:
    """The card after an upload to `split`. `data` is the Parquet files of every split, the new one included."""
    try:
        card = DatasetCard(old if old.lstrip().startswith("---") else f"---\n{{}}\n---\n{old}")
        _describe_data(card, data)
    except (yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"Cannot read the metadata in the card of {hub_id}: {error}", "Mend its README.md.") from None
    card.data["tags"] = list(dict.fromkeys([*(card.data.get("tags") or []), "code", "fixbench"]))
    card.data["task_categories"] = card.data.get("task_categories") or ["text-generation"]
    about = _rendered("about", hub_id=hub_id, splits=list(data), columns=COLUMNS)
    card.text = _with_part(card.text, "the description", about)
    facts = _rendered("split", split=split, with_sources=with_sources, **_facts(public))
    card.text = _with_part(card.text, f"split {split}", facts)
    return str(card)


def shared_features(data: Mapping[str, Sequence[Path]]) -> Features:
    """The columns of all splits together. `datasets` fills those that a split lacks with nulls."""
    columns: dict[str, Any] = {}
    for split, paths in data.items():
        for path in paths:
            try:
                found = Features.from_arrow_schema(pq.read_schema(path))
            except ValueError as error:
                raise InputError(f"Cannot read the split {split}: {error}", "Upload that split again.") from None
            if "instance_id" not in found or any(columns.setdefault(k, v) != v for k, v in found.items()):
                raise InputError(
                    f"The columns of the split {split} do not agree with the rest, so the dataset would not load.",
                    "Upload to another dataset.",
                )
    return Features(columns)


def _describe_data(card: DatasetCard, data: Mapping[str, Sequence[Path]]) -> None:
    """From the files themselves, so that no earlier upload's counts or types survive in the card."""
    config = MetadataConfigs.from_dataset_card_data(card.data).get("default", {})
    listed = config.get("data_files", [])
    if not all(isinstance(entry, dict) and entry["path"] == f"data/{entry['split']}-*" for entry in listed):
        raise InputError("This dataset's card lists data that fixbench did not lay out.", "Upload to another dataset.")
    splits = SplitDict()
    for split, paths in data.items():
        footers = [pq.read_metadata(path) for path in paths]
        size = sum(footer.row_group(i).total_byte_size for footer in footers for i in range(footer.num_row_groups))
        splits.add(SplitInfo(split, num_bytes=size, num_examples=sum(footer.num_rows for footer in footers)))
    info = DatasetInfo(config_name="default", features=shared_features(data), splits=splits)
    info.download_size = sum(path.stat().st_size for paths in data.values() for path in paths)
    info.dataset_size = sum(split.num_bytes for split in splits.values())
    DatasetInfosDict({"default": info}).to_dataset_card_data(card.data)
    config = config | {"data_files": [{"split": split, "path": f"data/{split}-*"} for split in data]}
    MetadataConfigs({"default": config}).to_dataset_card_data(card.data)


def _with_part(text: str, name: str, body: str) -> str:
    begin, end = _BEGIN.format(name), _END.format(name)
    part = f"{begin}\n\n{body.strip()}\n\n{end}"
    # The last beginning before the end: if a person deleted an end mark, their text must not be taken for ours.
    before, found_end, after = text.partition(end)
    kept, found_begin, _ = before.rpartition(begin)
    return kept + part + after if found_begin and found_end else f"{text.replace(end, '').rstrip()}\n\n{part}\n"


def _facts(public: Public) -> dict[str, Any]:
    by_repo: dict[str, list[Task]] = {}
    for task in public.tasks:
        by_repo.setdefault(task.repo, []).append(task)
    funnels = public.manifest.funnel.values()
    return {
        "tasks": public.tasks,
        "repos": dict(sorted(by_repo.items())),
        "manifest": public.manifest,
        "settings": {k: json.dumps(v) for k, v in public.manifest.settings.items() if v and k != "repos"},
        "kinds": Counter(task.failure_kind for task in public.tasks if task.derived_as != "rules").most_common(),
        "derived": Counter(task.derived_as for task in public.tasks if task.derived_as).most_common(),
        "validities": Counter(map(validity, public.tasks)),
        "statements": Counter(map(_statement_source, public.tasks)),
        "flags": Counter(flag for task in public.tasks for flag in task.flags).most_common(),
        "verified": sum(sum(funnel.tasks.values()) for funnel in funnels),
        "rejections": sum((Counter(funnel.rejections) for funnel in funnels), Counter[str]()).most_common(),
    }


def _statement_source(task: Task) -> str:
    """Of the derived tasks, only an already-fixed one keeps its parent's statement."""
    return task.statement_source if task.derived_as in ("", "already-fixed") else "derived"


def _cell(value: object) -> str:
    """A set's own text may not break out of its table, or pass for a mark."""
    return re.sub(r"[\\|<>`\[\]*]", r"\\\g<0>", " ".join(printable(str(value)).split())[:300])


def _rendered(name: str, **values: Any) -> str:
    templates = jinja2.Environment(trim_blocks=True, undefined=jinja2.StrictUndefined)
    templates.filters |= {"cell": _cell, "number": "{:,}".format}
    source = files("fixbench.publish").joinpath(f"card_{name}.md.jinja").read_text(encoding="utf-8")
    return templates.from_string(source).render(values)
