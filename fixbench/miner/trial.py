"""A repository's suite at its newest commit, set up as mining would."""

from collections import Counter
from dataclasses import dataclass

from fixbench.errors import FetchError, InputError, Rejected
from fixbench.grading.pool import SandboxPool
from fixbench.languages.base import BUILD, Change, Language, SuiteRun
from fixbench.languages.registry import LANGUAGES, by_name
from fixbench.miner.advice import Cause, cause_in
from fixbench.miner.drafting import Draft, draft_of
from fixbench.miner.history import Commit, last_release, newest
from fixbench.miner.mining import fetched
from fixbench.miner.origin import Origin
from fixbench.miner.unsupported import unsupported_language
from fixbench.settings import RepoSettings
from fixbench.tasks.tree import Tree


@dataclass(frozen=True)
class Trial:
    pool: SandboxPool
    commit: Commit
    change: Change
    draft: Draft

    def run(self) -> tuple[SuiteRun, Cause | None]:
        """With the commonest cause of what does not pass."""
        change, plan = self.change, self.draft.plan
        try:
            prepared = self.pool.environments.ensure(plan.environment, change.repo, change.date, lambda: change.start)
        except (Rejected, FetchError) as error:
            return SuiteRun(log=str(error)), cause_in(error.message, "the environment cannot be built")
        # A test file is a target of its own only so that a commit's tests run whatever the project's settings say.
        targets = [t for t in plan.targets if t not in change.start and not t.startswith(BUILD)] or plan.targets
        with self.pool.workspace(prepared, owner=f"mining {change.repo}") as workspace:
            run = workspace.run(change.start, targets)
        logs = [*(d.message for d in run.diagnostics), *(run.tests[test].output for test in run.with_status("fail"))]
        causes = Counter(cause_in(log, "tests fail") for log in sorted(logs))
        return run, causes.most_common(1)[0][0] if causes else None


def trial_of(pool: SandboxPool, origin: Origin) -> Trial:
    mirror = pool.sources.mirror(origin.name)
    commit = newest(mirror, fetched(origin, mirror))
    if not commit.date:
        raise InputError(f"The newest commit of {origin.name} has no usable date.", "Commit again.")
    tree = mirror.tree(commit.tree)
    settings = pool.options.settings.repo(origin.name)
    language, tests = _tested_language(origin.name, tree, settings)
    settings = language.settings_for(tree, settings)
    change = Change(origin.name, origin.url, commit.date, tree, tree, (), tests, last_release(mirror, commit))
    return Trial(pool, commit, change, draft_of(pool, language, change, settings, "all", origin.path))


def _tested_language(repo: str, tree: Tree, settings: RepoSettings) -> tuple[Language, list[str]]:
    """The one with most test files, and those."""
    found = []
    for name in [settings.language] if settings.language else LANGUAGES:
        language = by_name(name, settings.language_options)
        files, patterns = language.files, language.settings_for(tree, settings).test_paths
        found.append(
            (language, [path for path in tree if files.owns(path) and files.role_of(path, patterns) == "test"])
        )
    language, tests = max(found, key=lambda pair: len(pair[1]))
    if not (tests or settings.language == "custom"):
        raise unsupported_language(repo, tree) or InputError(
            f"{repo} has no tests that fixbench recognises.", "Name them in `test_paths`; see docs/settings.md."
        )
    return language, tests
