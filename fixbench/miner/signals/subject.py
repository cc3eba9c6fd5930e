"""What a signal looks at."""

from dataclasses import dataclass
from functools import cached_property

from fixbench.languages.base import Language
from fixbench.languages.grammar import Grammar
from fixbench.languages.registry import language_of
from fixbench.tasks.mirror import Mirror
from fixbench.tasks.records import Task
from fixbench.tasks.tree import Tree, changed_paths


@dataclass(frozen=True)
class Subject:
    task: Task
    start: Tree
    red: Tree
    green: Tree

    @classmethod
    def of(cls, mirror: Mirror, task: Task) -> "Subject":
        patches = (task.test_patch, task.patch)
        return cls(task, *(mirror.starting_tree(task, *patches[:count]) for count in range(3)))

    @cached_property
    def language(self) -> Language:
        return language_of(self.task)

    @property
    def grammar(self) -> Grammar | None:
        return self.language.analysis.grammar if self.language.analysis else None

    @cached_property
    def hidden(self) -> list[str]:
        """The tests and fixtures that the commit adds or changes."""
        return [path for path in changed_paths(self.start, self.red) if path in self.red]

    @cached_property
    def shown(self) -> str:
        """What a prompt holds beside the statement: the source files, and the hints."""
        files = (self.start[path].data for path in self.task.source_files if path in self.start)
        return "\n".join([*(data.decode(errors="replace") for data in files), *self.task.new_symbols])
