"""Proving a candidate red before the fix and green after it."""

import os
import posixpath
from dataclasses import dataclass, replace

from fixbench import log
from fixbench.environments.store import Prepared
from fixbench.errors import FetchError, Rejected
from fixbench.grading.pool import SandboxPool
from fixbench.grading.workspace import Workspace
from fixbench.languages.base import BUILD, Change, Plan, Scope, SuiteRun
from fixbench.languages.registry import by_name
from fixbench.miner.classify import Classes, classify
from fixbench.miner.drafting import draft_of
from fixbench.miner.history import Candidate
from fixbench.miner.importers import IMPORTER_SECONDS, joined, within_time
from fixbench.miner.licenses import license_of
from fixbench.miner.muting import muted
from fixbench.miner.names import following_the_clock, made_by_the_fix
from fixbench.miner.repeats import Runs, red_repeats
from fixbench.miner.split import Split, split
from fixbench.tasks.files import MAX_ROW_CHARS
from fixbench.tasks.mirror import TreeError
from fixbench.tasks.records import Rejection, Task
from fixbench.text import last_words, shortened

SUITE_SECONDS = 60
"""Where a language offers narrower targets, they are kept when the others take longer than this."""
# A fix for a hang hangs in red, and waiting out the whole timeout for each repeat would take most of the mining.
_LEAST_PATIENCE = 20
_PATIENCE_FACTOR = 10


@dataclass(frozen=True)
class Job:
    repo: str
    url: str
    candidate: Candidate
    repeats: int
    scope: Scope
    tag: str = ""
    clone: str = ""


@dataclass(frozen=True)
class _Proof:
    classes: Classes
    targets: list[str]
    red: SuiteRun
    greens: list[SuiteRun]
    muted: tuple[set[str], set[str]]


class _Doubtful(Rejected):
    """A rejection that a faulty environment would give too."""


def verify(pool: SandboxPool, job: Job) -> Task | Rejection:
    """A task, still without what only the history can tell: its statement, and the flags that depend on it."""
    commit = job.candidate.commit
    try:
        if not commit.parents:
            raise Rejected("no_parent", "It is a root commit, or the oldest of a shallow clone.")
        if not job.candidate.language:
            raise Rejected("not_a_candidate", "It does not change both source and tests in a supported language.")
        return _verify(pool, job)
    except Rejected as error:
        reason, detail = error.reason, str(error)
    except TreeError as error:
        reason, detail = "unsupported_change", error.message
    return Rejection(repo=job.repo, commit=commit.id, reason=reason, detail=shortened(detail, 3000))


def _verify(pool: SandboxPool, job: Job) -> Task:
    candidate, commit = job.candidate, job.candidate.commit
    settings = pool.options.settings.repo(job.repo)
    language = by_name(candidate.language, settings.language_options)
    mirror = pool.sources.mirror(job.repo)
    base, fixed = mirror.tree(candidate.base_tree), mirror.tree(candidate.fix_tree)
    settings = language.settings_for(fixed, settings)
    parts = split(base, fixed, language, settings.test_paths)
    patch, test_patch, setup_patch = map(parts.patch, (parts.fix, parts.tests, parts.setup))
    if len(patch) + len(test_patch) + len(setup_patch) > MAX_ROW_CHARS // 4:
        raise Rejected("too_large", f"Its patches are over {MAX_ROW_CHARS // 4 >> 20} MB.")
    sides = (parts.source_files, parts.tests)
    change = Change(job.repo, job.url, commit.date, parts.tree(), parts.green, *sides, job.tag)
    draft = draft_of(pool, language, change, settings, job.scope, job.clone)
    try:
        prepared, proof = _prove_as_it_builds(pool, parts, change, draft.plan, job.repeats)
    except Rejected as rejection:
        draft.require_none_missing_in(rejection)
        raise
    muted_tests, muted_targets = proof.muted
    new_symbols = language.analysis.new_symbols(change, proof.red) if language.analysis else []
    green = proof.greens[0]
    silenced = muted_tests - (green.tests.keys() - green.with_status("pass"))
    flags = {
        "needs_new_symbols": new_symbols,
        "unstable_tests": proof.classes.unstable,
        "loop_tests_muted": silenced or muted_targets - green.broken,
    }
    shown = [parts.base[path].data for path in parts.source_files if path in parts.base]
    source_patch = parts.patch(parts.source_files) if parts.source_files != parts.fix else patch
    return Task(
        instance_id=f"{job.repo.replace('/', '__')}-{commit.id[:12]}",
        repo=job.repo,
        repo_url=job.url,
        license=license_of(parts.green),
        language=language.name,
        base_commit=commit.parents[0],
        base_tree=candidate.base_tree,
        fix_commit=commit.id,
        created_at=commit.date,
        problem_statement="",
        patch=patch,
        test_patch=test_patch,
        setup_patch=setup_patch,
        FAIL_TO_PASS=proof.classes.fail_to_pass,
        PASS_TO_PASS=proof.classes.pass_to_pass,
        failure_kind=proof.classes.failure_kind,
        source_files=parts.source_files,
        source_chars=sum(len(data.decode(errors="replace")) for data in shown),
        patch_id=mirror.git("patch-id", "--stable", data=source_patch.encode()).decode()[:40],
        new_symbols=new_symbols,
        flags=[flag for flag, raised in flags.items() if raised],
        test_targets=proof.targets,
        test_paths=parts.test_paths,
        unstable_tests=proof.classes.unstable,
        muted_tests=sorted(muted_tests),
        muted_targets=sorted(muted_targets),
        environment=prepared.environment,
    )


def _prove_as_it_builds(
    pool: SandboxPool, parts: Split, change: Change, plan: Plan, repeats: int
) -> tuple[Prepared, _Proof]:
    try:
        return _prove_with_control(pool, parts, change, plan, repeats)
    except Rejected as first:
        if not plan.plainer or first.reason not in ("environment", "does_not_build"):
            raise
        try:
            return _prove_with_control(pool, parts, change, replace(plan, environment=plan.plainer), repeats)
        except Rejected as second:
            if second.reason == first.reason:
                raise
            why = (
                f"{second.message}\nThe optional features were off, since it does not build with them: {first.message}"
            )
            raise Rejected(second.reason, why, second.remedy) from None


def _prove_with_control(
    pool: SandboxPool, parts: Split, change: Change, plan: Plan, repeats: int
) -> tuple[Prepared, _Proof]:
    with log.step("environment"):
        prepared = pool.environments.ensure(plan.environment, change.repo, change.date, lambda: change.start)

    def prove_in(where: Prepared) -> _Proof:
        # No model's code runs here, so one repository's candidates may share a sandbox and its build cache.
        with pool.workspace(where, owner=f"mining {change.repo}") as workspace:
            workspace.keeps_caches = True
            return _prove(workspace, parts, change, plan, repeats, pool.slow_suites)

    try:
        return prepared, prove_in(prepared)
    except _Doubtful:
        with log.step("environment, as a control"):
            copy = pool.environments.rebuilt(prepared, change.date, lambda: change.start)
        proof = prove_in(copy)
        pool.environments.adopt(prepared, copy)
        return prepared, proof


def _tested(targets: list[str]) -> list[str]:
    return [target for target in targets if not target.startswith(BUILD)]


def _prove(workspace: Workspace, parts: Split, change: Change, plan: Plan, repeats: int, slow: set[str]) -> _Proof:
    targets, reds, greens = _red_and_green(workspace, parts, change, plan, repeats, slow)
    red = reds[0]
    if not (classes := classify(change, workspace.language, reds, greens)).fail_to_pass:
        raise Rejected("unstable", f"The repeats disagree on {', '.join(classes.unstable[:10])}.")
    with log.step("importers"):
        if further := within_time(workspace, parts.green, plan.importers, IMPORTER_SECONDS):
            built = (t for t in targets if t.startswith(BUILD) and t.removeprefix(BUILD) not in further)
            targets = [*_tested(targets), *further, *built]
            reds, greens = _with_importers(workspace, parts, further, reds, greens)
    with log.step("unfair names"):
        unfair = following_the_clock(workspace, change, greens[0])
        unfair |= made_by_the_fix(workspace, change, reds[0], greens[0])
    unfair |= workspace.language.runner.in_the_fix(change, greens[0].tests)
    if not (classes := classify(change, workspace.language, reds, greens, unfair)).fail_to_pass:
        raise Rejected(
            "unstable", f"Only names that follow the clock or the fix turn green: {', '.join(sorted(unfair)[:5])}."
        )
    if _more_than_text_may_matter(workspace, parts):
        with log.step("green, with the source alone"):
            greens.append(workspace.run(parts.tree(parts.tests, parts.source_files), targets))
        classes = classify(change, workspace.language, reds, greens, unfair)
        if not classes.fail_to_pass:
            if parts.generated:
                names = ", ".join(parts.generated[:5])
                raise Rejected("needs_regeneration", f"The tests pass only once {names} is generated again.")
            raise Rejected("not_text", "The tests need a change to a binary file, a link, a mode or a document.")
    if parts.setup and red.diagnostics:
        start = workspace.run(parts.tree(), targets, muted=_tested(targets))
        if start.diagnostics:
            raise Rejected("dependency_change", workspace.relative(start.diagnostics[0].message))
    with log.step("muting"):
        return _Proof(classes, targets, red, greens, muted(workspace, parts, change, _tested(targets), greens))


def _red_and_green(
    workspace: Workspace, parts: Split, change: Change, plan: Plan, repeats: int, slow: set[str]
) -> tuple[list[str], list[SuiteRun], list[SuiteRun]]:
    """The targets that are kept, and each side's runs.

    Red comes first: most rejections are candidates that already pass, and they need no green. A side is repeated
    while it is still built. `slow` holds the repositories where that would be wasted on a suite that is then not kept.
    """
    red_tree = parts.tree(parts.tests)
    with log.step("red"):
        near = red = Runs(workspace, red_tree, _tested(plan.narrower or plan.targets), _LEAST_PATIENCE)
    _require_red(workspace, change, near.first, plan.unread)
    if not near.first.limit:
        widens = near.targets != _tested(plan.targets) and change.repo not in slow
        with log.step("red's repeats"):
            near.at_least(repeats - widens)
        if widens:
            with log.step("red, whole suite"):
                red = Runs(workspace, red_tree, _tested(plan.targets), SUITE_SECONDS)

    with log.step("green"):
        targets, green = _first_green(workspace, parts, plan)
    if green.targets != plan.targets:
        slow.add(change.repo)
    if not (usable := [each for each in (red, near) if each.targets == _tested(targets) and not each.first.limit]):
        # Built anew after a limit too: it may have been the build that met it, on a cache that was still cold.
        with log.step("red, whole suite"):
            usable = [Runs(workspace, red_tree, _tested(targets))]
    red = usable[0]
    if red.first.limit and red.first.broken - green.first.broken:
        limit = red.first.limit
        raise _Doubtful("resource_limit", f"Red met the {limit} limit before its tests ran.", "Raise the limit.")
    if not classify(change, workspace.language, [red.first], [green.first]).fail_to_pass:
        raise _no_difference(workspace, change, green.first)

    with log.step("green's repeats"):
        greens = green.at_least(repeats)
    # A hang is waited out once, as long as grading would wait: what is merely slow must not count as red.
    shorter = min(workspace.timeout, max(_LEAST_PATIENCE, _PATIENCE_FACTOR * green.first.seconds))
    with log.step("red's repeats"):
        reds = red_repeats(near, red, green.first, repeats, shorter if red.first.limit == "time" else 0)
    return targets, reds, greens


def _require_red(workspace: Workspace, change: Change, red: SuiteRun, unread: str) -> None:
    if not (red.with_status("fail") or red.diagnostics or red.limit):
        passed, skipped = (len(red.with_status(status)) for status in ("pass", "skip"))
        changed = workspace.language.runner.changed_tests(change, red.tests)
        if unread and not changed:
            raise Rejected("unsupported_change", f"It changes none of the tests that ran, and none fails. {unread}")
        own = changed or red.tests.keys()
        kind = Rejected if own and own <= red.with_status("pass") else _Doubtful
        raise kind("not_red", f"No test fails without the fix: {passed} passed, {skipped} skipped.")


def _with_importers(
    workspace: Workspace, parts: Split, further: dict[str, SuiteRun], reds: list[SuiteRun], greens: list[SuiteRun]
) -> tuple[list[SuiteRun], list[SuiteRun]]:
    """Each repeat, with the importers' tests added. Red is repeated only if one of them fails there."""
    more_greens = [joined(*further.values())]
    if len(greens) > 1:
        more_greens += Runs(workspace, parts.green, list(further)).at_least(len(greens) - 1)
    red = Runs(workspace, parts.tree(parts.tests), list(further))
    differs = red.first.with_status("fail") - more_greens[0].with_status("fail")
    more_reds = red.at_least(len(reds)) if differs else [red.first] * len(reds)
    return list(map(joined, reds, more_reds)), list(map(joined, greens, more_greens))


def _first_green(workspace: Workspace, parts: Split, plan: Plan) -> tuple[list[str], Runs]:
    """The targets that are kept, and green's runs. What does not build even with the fix is no part of a task."""
    runs = Runs(workspace, parts.green, plan.targets, SUITE_SECONDS if plan.narrower else 0)
    if plan.narrower and (runs.first.limit or not runs.first.with_status("pass")):
        runs = Runs(workspace, parts.green, plan.narrower)
    prepared, green = workspace.prepared, runs.first
    messages = [diagnostic.message for diagnostic in green.diagnostics if not diagnostic.unit.startswith(BUILD)]
    if any(name in message for name in prepared.unavailable for message in messages):
        raise FetchError(f"Cannot fetch a dependency: {prepared.complaint}", "Check the network, mirrors and logins.")
    return [target for target in runs.targets if target not in green.broken], runs


def _no_difference(workspace: Workspace, change: Change, green: SuiteRun) -> Rejected:
    unbuilt = [diagnostic for diagnostic in green.diagnostics if not diagnostic.unit.startswith(BUILD)]
    own = {
        workspace.language.runner.target_of(path)
        for path in change.tests
        if workspace.language.files.is_test_code(path)
    }
    if blocking := [diagnostic for diagnostic in unbuilt if diagnostic.unit in own or not green.tests]:
        lines = [f"{d.path}:{d.line}: {d.message}" if d.path else d.message for d in blocking[:5]]
        return _Doubtful("does_not_build", workspace.relative("\n".join(lines)))
    if failing := sorted(workspace.language.runner.changed_tests(change, green.tests) & green.with_status("fail")):
        output = last_words(workspace.relative(green.tests[failing[0]].output))
        return _Doubtful("not_green", f"{', '.join(failing[:5])} also fail with the fix.\n{output}")
    if not green.with_status("pass"):
        return _Doubtful("not_green", f"No test passes with the fix.\n{last_words(workspace.relative(green.log))}")
    if doubted := [test for test in green.tests.values() if test.status == "pass" and not test.canary_failed]:
        why = doubted[0].output or "A test that must fail did not fail."
        return _Doubtful("not_green", f"With the fix, {len(doubted)} passing tests cannot be believed. {why}")
    return _Doubtful("not_red", "No test that fails without the fix passes with it.")


def _more_than_text_may_matter(workspace: Workspace, parts: Split) -> bool:
    """A model writes only `source_files`. Might a test notice the rest of the fix?"""
    language = workspace.language
    rest = set(parts.fix) - set(parts.source_files)
    if any(language.files.role_of(path, parts.test_paths) != "docs" for path in rest):
        return True
    names = [os.fsencode(posixpath.basename(path)) for path in rest]
    code = (
        file.data
        for path, file in parts.green.items()
        if language.files.owns(path) and language.files.role_of(path) != "setup"
    )
    return bool(names) and any(name in data for data in code for name in names)
