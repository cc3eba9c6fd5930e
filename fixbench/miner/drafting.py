"""A commit's environment and targets, from its language, what the repository says of itself, and the settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from fixbench.detection import Detected, detect
from fixbench.environments.services import why_not
from fixbench.errors import FetchError, Rejected
from fixbench.grading.pool import SandboxPool
from fixbench.languages.base import Change, Language, Plan, Scope
from fixbench.settings import COPIED_TO_ENVIRONMENT, RepoSettings, cache_folder
from fixbench.tasks.submodules import submodules_of
from fixbench.tasks.tree import overlay


@dataclass(frozen=True)
class Draft:
    plan: Plan
    detected: Detected
    missing: Mapping[str, str]
    """The submodules that cannot be had, each with why. Most tests need none."""

    def require_none_missing_in(self, rejection: Rejected) -> None:
        """A failed download is never a rejection."""
        for path, why in self.missing.items():
            if path in rejection.message:
                raise FetchError(f"The tests need the submodule {path}. {why}", "Run `git submodule update --init`.")


def draft_of(
    pool: SandboxPool, language: Language, change: Change, settings: RepoSettings, scope: Scope, clone: str
) -> Draft:
    """`clone` is the user's own folder, if there is one."""
    detected = detect(change.green, settings)
    change = replace(change, ci_commands=detected.commands, ci_versions=detected.versions)
    plan = language.builder.plan(change, settings, scope)
    services = list(detected.services)
    for service in detected.services if settings.services is None else ():
        if why := why_not(pool.backend, service):
            services.remove(service)
            _say_once(pool, f"{change.repo} is tested without {service.name}: {why}.")
    start = overlay(change.start, change.green, [".gitmodules"])
    submodules, missing = submodules_of(cache_folder(), start, change.url, clone)
    found = {"services": services, "detected_packages": detected.packages, "test_variables": detected.variables}
    found["before_tests"] = detected.before_tests
    files = plan.environment.files | {f"{folder}/.gitkeep": "" for folder in detected.folders}
    update = settings.model_dump(include=COPIED_TO_ENVIRONMENT) | found | {"submodules": submodules, "files": files}
    environment, plainer = plan.environment.model_copy(update=update), plan.plainer
    plan = replace(plan, environment=environment, plainer=plainer and plainer.model_copy(update=update))
    return Draft(plan, detected, missing)


@cache
def _say_once(pool: SandboxPool, message: str) -> None:
    pool.environments.announce(message)
