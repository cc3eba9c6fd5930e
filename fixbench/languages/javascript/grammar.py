"""TypeScript's grammars read JavaScript too. Only one of them reads JSX, and only the other a cast such as `<T>x`."""

from functools import cache
from typing import TYPE_CHECKING

from fixbench.languages.grammar import Grammar

if TYPE_CHECKING:
    from tree_sitter import Language


@cache
def tree_sitter_language(*, jsx: bool = True) -> "Language":
    import tree_sitter_typescript
    from tree_sitter import Language

    return Language(tree_sitter_typescript.language_tsx() if jsx else tree_sitter_typescript.language_typescript())


GRAMMAR = Grammar(
    load=tree_sitter_language,
    functions=("function_declaration", "generator_function_declaration", "method_definition"),
    strings=("string", "template_string"),
    inert=("import_statement", "type_annotation", "type_alias_declaration", "interface_declaration"),
    branches=("if_statement", "ternary_expression"),
    statements=("expression_statement",),
    lists=("array", "object"),
    true="true",
    false="false",
    both="&&",
    either="||",
    nothing=";",
)
