from collections import Counter

import typer

from fixbench.cli import options
from fixbench.cli.common import default_output, exit_on_faults, parse_pairs, pool_options, say_next
from fixbench.text import counted


def command(
    context: typer.Context,
    task_set: options.Set,
    output: options.Output = None,
    repo_path: options.RepoPaths = None,
    sandbox: options.Sandbox = "auto",
    jobs: options.Jobs = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    cluster: options.Cluster = None,
) -> None:
    """Measure, with no model, whether each task is fair and its tests catch a wrong fix."""
    from fixbench.audit.auditing import audit
    from fixbench.progress import on_stderr
    from fixbench.settings import cache_folder
    from fixbench.tasks.records import INVALIDATING
    from fixbench.tasks.sets import open_set
    from fixbench.tasks.sources import Sources

    output = output or default_output("sets", task_set, "audited")
    sources = Sources(cache_folder(), parse_pairs(repo_path, "--repo-path"))
    pool = pool_options(context, sandbox, jobs, timeout, cluster)
    audited = audit(open_set(task_set), output, sources, pool, on_stderr())
    tasks, flags = audited.tasks, Counter(flag for task in audited.tasks for flag in task.flags)
    unfinished = f"; {len(audited.faults):,} not audited" if audited.faults else ""
    print(f"{sum(task.is_valid for task in tasks):,} of {counted(len(tasks), 'task')} valid{unfinished}")
    for flag in (*INVALIDATING, "unstated_text"):
        print(f"{flags[flag]:>9,} {flag}{', now in the hints' if flag == 'unstated_text' and flags[flag] else ''}")
    if flags["statement_leaks_fix"] + flags["vague_statement"] and all(t.statement_source == "commit" for t in tasks):
        say_next(output, "describe", output, "--from", "failure", "-o", output)
    else:
        say_next(output, "select", output, "--valid")
    exit_on_faults(audited.faults)
