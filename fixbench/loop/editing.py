"""A reply -> the patch so far."""

from dataclasses import dataclass

from fixbench.edits import Form, Refused, apply_reply
from fixbench.loop.grader import CachingGrader
from fixbench.tasks.mirror import PatchError, TreeError
from fixbench.tasks.patches import diff
from fixbench.tasks.records import Task
from fixbench.tasks.results import Cause, Reply
from fixbench.tasks.tree import changed_paths, contents, edited


@dataclass(frozen=True)
class Applied:
    patch: str
    """From the starting tree. A refused reply leaves it as it was."""
    paths: tuple[str, ...] = ()
    leniencies: tuple[str, ...] = ()
    refused: Cause | None = None
    message: str = ""


def why_refused(reply: Reply) -> str:
    return f"The model or a content filter refused. {reply.remark}".strip()


def apply(grader: CachingGrader, task: Task, patch: str, reply: Reply, form: Form) -> Applied:
    if reply.finish_reason == "context_overflow":
        return Applied(patch, refused="context_overflow", message="The conversation is too long for the model.")
    if reply.finish_reason == "refusal":
        return Applied(patch, refused="refused", message=why_refused(reply))
    if reply.finish_reason == "length":
        cut = f"It was broken off ({reply.remark})." if reply.remark else "It was cut off at the length limit."
        return Applied(patch, refused="truncated", message=f"{cut} Send a shorter one.")
    start, tree = grader.tree(task), grader.tree(task, patch)
    shown = list(dict.fromkeys([*task.source_files, *changed_paths(start, tree)]))
    try:
        edit = apply_reply(
            reply.text, form, contents(tree), [path for path in shown if path in tree] or shown, task.language
        )
    except Refused as refusal:
        return Applied(patch, (), tuple(refusal.leniencies), refusal.cause, refusal.message)
    if not edit.changes:
        return Applied(patch, (), edit.leniencies, "no_edit", "The code in it is the same as the code in the files.")
    changed = diff(start, edited(tree, edit.changes))
    if not edit.changes.keys() <= tree.keys():
        try:  # A new file's name may be one that no tree can hold.
            grader.tree(task, changed)
        except (PatchError, TreeError) as error:
            return Applied(patch, (), edit.leniencies, "malformed", error.message)
    return Applied(changed, tuple(edit.changes), edit.leniencies)
