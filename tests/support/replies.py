"""Scripted replies to the demo's `Split` task."""


def split(share):
    body = f"shares := make([]int, people)\n\tfor i := range shares {{\n\t\tshares[i] = {share}\n\t}}\n\treturn shares"
    return f"```go\n// file: money.go\nfunc Split(cents, people int) []int {{\n\t{body}\n}}\n```\n"


def written_test(cents, shares):
    call = f'expect(t, Split({cents}, 3), "{shares}")'
    return f"```go\npackage shop\n\nfunc TestReported(t *testing.T) {{\n\t{call}\n}}\n```\n"


RIGHT = split("(cents + people - 1 - i) / people")
RIGHT_WITHOUT_ITS_IMPORT = split("int(math.Ceil(float64(cents-i) / float64(people)))")
WRONG_UNHEARD = split("(cents + i) / people")
BREAKS_A_TEST = split("cents/people + 1")
DOES_NOT_BUILD = split("cents / persons")
