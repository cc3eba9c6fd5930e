from typing import Annotated

import typer

from fixbench.cli.options import Output, RepoPaths, Set


def command(
    location: Set,
    hub_id: Annotated[str, typer.Argument(metavar="HUB_ID", help="The dataset, as OWNER/NAME.")],
    public: Annotated[bool, typer.Option("--public", help="Let anyone read it. Otherwise it is private.")] = False,
    split: Annotated[str, typer.Option(metavar="NAME", help="The split to write. Other splits stay.")] = "test",
    with_sources: Annotated[
        bool, typer.Option("--with-sources", help="Add the code that the tasks start from.")
    ] = False,
    repo_path: RepoPaths = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Write the dataset to -o, and send nothing.")] = False,
    output: Output = None,
) -> None:
    """Publish a task set as a dataset on the Hugging Face Hub."""
    from fixbench.cli.common import default_output, parse_pairs, say, say_next
    from fixbench.errors import InputError
    from fixbench.tasks.hub import check_hub_id
    from fixbench.tasks.sets import open_set
    from fixbench.text import counted

    if output and not dry_run:
        raise InputError("-o is for a dry run, so nothing was uploaded.", "Add --dry-run, or leave out -o.")
    hub_id = hub_id.removeprefix("hf:")
    check_hub_id(hub_id)
    task_set = open_set(location)

    from fixbench.publish.dataset import plan_upload, write_dataset
    from fixbench.publish.hub import push

    upload = plan_upload(
        task_set,
        hub_id,
        split=split,
        public=public,
        with_sources=with_sources,
        repo_paths=parse_pairs(repo_path, "--repo-path"),
        warn=lambda message: say(f"warning: {message}"),
    )
    what = counted(len(task_set.tasks), "task") + (" with sources" if with_sources else "")
    where = f"the split {split} of the {'public' if public else 'private'} dataset {hub_id}"
    if dry_run:
        output = output or default_output("uploads", hub_id)
        write_dataset(upload, output)
        print(f"Would upload {what} as {where}.")
        say_next(output, "check", f"{output}#{split}")
    else:
        commit = push(upload)
        print(f"Uploaded {what} as {where}: hf:{hub_id}@{commit}#{split}")
        say(f"\nNext: fixbench check 'hf:{hub_id}#{split}'")
