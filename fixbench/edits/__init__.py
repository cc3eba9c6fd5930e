"""A model's reply -> changes to files, and back. Pure functions on bytes."""

from fixbench.edits.apply import apply_reply, whole_files
from fixbench.edits.encoding import display
from fixbench.edits.gold import write_reply
from fixbench.edits.prompt import fenced, instructions
from fixbench.edits.reasoning import answer
from fixbench.edits.records import FORMS, Block, Edit, Form, Refused
from fixbench.edits.reply import blocks

__all__ = [
    "FORMS", "Block", "Edit", "Form", "Refused",
    "answer", "apply_reply", "blocks", "display", "fenced", "instructions", "whole_files", "write_reply",
]  # fmt: skip
