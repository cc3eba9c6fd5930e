"""The keywords that say where code runs."""

import os
from pathlib import Path

from fixbench.api.arguments import StrPath, require_at_least
from fixbench.grading.pool import PoolOptions
from fixbench.settings import load_settings

TIMEOUT = PoolOptions.timeout


def pool_options(
    sandbox: str | None, jobs: int | None, timeout: float, config: StrPath | None, cluster: str | None
) -> PoolOptions:
    require_at_least(1, jobs=jobs, timeout=timeout)
    sandbox = sandbox or os.environ.get("FIXBENCH_SANDBOX") or "auto"
    settings = load_settings(Path(config) if config else None)
    return PoolOptions(sandbox, jobs or 0, timeout, settings, cluster)
