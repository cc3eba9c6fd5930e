#!/bin/bash
# judge.sh TREE BUILD TEST REPORTS start|CODE [LIMIT]: a recipe's judge, as fixbench/languages/judge.py describes one.
export LC_ALL=C
shopt -s globstar nullglob dotglob
here=${0%/*} tree=$1 build=$2 test=$3 reports=$4 code=$5 IFS=
row() { printf '%s\0' "$1" "$2" . "" "$3"; }
tail -c 200000 | tr -d '\0' >"$here/output"
output=$(<"$here/output")
[ "$code" = start ] || row log "" "$output"$'\n'
[ "$code" = start ] || stage=$(<"$here/stage")

if [ -z "$test" ]; then
    exit
elif [ "$code" = start ] && [ -n "$build" ]; then
    echo build >"$here/stage"
    row next "" "$build"
elif [ "$code" != start ] && [ "$stage" = build ] && [ "$code" != 0 ]; then
    # The first error, since a build tool's own talk comes before and after it.
    said=$(grep -aiE -m1 -B2 -A30 '\berror\b[^=]*:|undefined reference' "$here/output" || tail -n 30 "$here/output")
    row broken "" "${said:-The build command failed with code $code.}"
elif [ "$code" = start ] || [ "$stage" = build ]; then
    # Only what the test command writes is believed: no report of the tree's, a patch's or the build's.
    for report in "$tree"/$reports; do
        [ ! -f "$report" ] || rm -f -- "$report" || { row broken "" "Cannot remove the old report $report."; exit; }
    done
    echo test >"$here/stage"
    row next "" "$test"
else
    for report in "$tree"/$reports; do
        if [ -f "$report" ]; then tr -d '\0-\10' <"$report"; printf '<\2'; fi
    done | TREE=$tree awk -f "$here/junit.awk" >"$here/rows" || exit
    tr '\1' '\0' <"$here/rows"
    [ ! -s "$here/rows" ] || exit 0
    said=$(tail -n 30 "$here/output")$'\n'"The test command left no complete report with a test in it at $reports."
    row log "" "${said##*$'\n'}"
    # With no build step, code that does not load ends like this. After a build, it is a crash.
    if [ -z "$build" ]; then row broken "" "$said"; else row fail "test_command::report" "$said"; fi
fi
