from fixbench.languages.go.signatures import tree_sitter_language
from fixbench.languages.grammar import Grammar

GRAMMAR = Grammar(
    load=tree_sitter_language,
    functions=("function_declaration", "method_declaration"),
    strings=("interpreted_string_literal", "raw_string_literal"),
    inert=("import_declaration",),
    branches=("if_statement",),
    statements=("expression_statement", "assignment_statement", "inc_statement", "dec_statement", "defer_statement"),
    lists=("literal_value",),
    true="true",
    false="false",
    both="&&",
    either="||",
)
