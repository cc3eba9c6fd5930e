from fixbench.languages.grammar import Grammar
from fixbench.languages.python.signatures import tree_sitter_language

GRAMMAR = Grammar(
    load=tree_sitter_language,
    functions=("function_definition",),
    strings=("string",),
    inert=("import_statement", "import_from_statement", "future_import_statement", "type"),
    branches=("if_statement", "elif_clause", "conditional_expression"),
    statements=("expression_statement", "delete_statement"),
    lists=("list", "tuple", "set", "dictionary"),
    true="True",
    false="False",
    both="and",
    either="or",
    nothing="pass",
)
