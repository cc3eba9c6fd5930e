"""Rust's grammar. It does not read the arguments of a macro as code."""

from functools import cache
from typing import TYPE_CHECKING

from fixbench.languages.grammar import Grammar

if TYPE_CHECKING:
    from tree_sitter import Language


@cache
def tree_sitter_language() -> "Language":
    import tree_sitter_rust
    from tree_sitter import Language

    return Language(tree_sitter_rust.language())


GRAMMAR = Grammar(
    load=tree_sitter_language,
    functions=("function_item",),
    strings=("string_literal", "raw_string_literal", "char_literal"),
    inert=("use_declaration", "extern_crate_declaration", "attribute_item", "inner_attribute_item", "type_item"),
    branches=("if_expression",),
    statements=("expression_statement",),
    lists=("array_expression",),
    true="true",
    false="false",
    both="&&",
    either="||",
    nothing=";",
)
