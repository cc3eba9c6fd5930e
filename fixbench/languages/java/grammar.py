"""Java's grammar."""

from functools import cache
from typing import TYPE_CHECKING

from fixbench.languages.grammar import Grammar

if TYPE_CHECKING:
    from tree_sitter import Language


@cache
def tree_sitter_language() -> "Language":
    import tree_sitter_java
    from tree_sitter import Language

    return Language(tree_sitter_java.language())


GRAMMAR = Grammar(
    load=tree_sitter_language,
    functions=("method_declaration", "constructor_declaration", "compact_constructor_declaration"),
    strings=("string_literal", "character_literal"),
    inert=("package_declaration", "import_declaration", "marker_annotation", "annotation"),
    branches=("if_statement", "ternary_expression"),
    statements=("expression_statement",),
    lists=("array_initializer",),
    true="true",
    false="false",
    both="&&",
    either="||",
    nothing=";",
)
