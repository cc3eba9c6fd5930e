"""`test-loop`: `edit-loop`, with a test that a model writes first. Only the starting tree decides if it is kept."""

from dataclasses import replace
from functools import partial

from fixbench.edits import blocks
from fixbench.loop import prompts
from fixbench.loop.deciding import open_conversation
from fixbench.loop.repairing import repair_loop
from fixbench.loop.run.attempt import Arm, AttemptContext, Submission
from fixbench.loop.run.journal import WRITER
from fixbench.loop.written_test import OwnTest, Trial, own_test_path, try_test
from fixbench.tasks.results import total


def solve(context: AttemptContext) -> Submission:
    opening = open_conversation(context)
    if isinstance(opening, Submission):
        return opening
    test = _write_test(context)
    return replace(repair_loop(context, opening, None if test.reason else test), test=test)


def _write_test(context: AttemptContext) -> OwnTest:
    """Ask for a test, once more if it does not build, and keep it if it is red on the starting tree."""
    grader, task, journal = context.grader, context.task, context.journal
    start = grader.tree(task)
    path, messages = own_test_path(task, start), prompts.writer_prompt(task, start, context.settings)
    used = []
    for step in (f"{WRITER}0", f"{WRITER}1"):
        reply = journal.ask(step, context.writer, messages)
        used.append(reply.tokens)
        found = blocks(reply.text) if reply.finish_reason == "stop" else []
        if not found:
            return OwnTest(
                path, reason="refused" if reply.finish_reason == "refusal" else "no_test", tokens=total(used)
            )
        source = max(found, key=lambda block: (block.path == path, len(block.text))).text
        run = partial(grader.call, task, try_test, "", path, source, context.sandbox_owner)
        trial = journal.keep(f"{step}.trial", Trial, run)
        if not trial.errors:
            reason = "" if trial.failures else "not_red" if trial.ran else "no_test"
            return OwnTest(path, source, reason, total(used))
        if not journal.may_answer(f"{step}.trial", trial):
            break
        messages = prompts.followed_by(messages, reply.text, prompts.render("rewrite_test.md", feedback=trial.errors))
    return OwnTest(path, reason="does_not_build", tokens=total(used))


ARM = Arm(solve, takes_repairs=True, takes_writer=True)
