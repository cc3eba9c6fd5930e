#!/bin/bash
# judge.sh SECONDS JUDGE... <PLAN: runs each command that a language's judge asks for, as fixbench/languages/judge.py does.
# Prints `pass ID` and `broken UNIT`, and the log to stderr.
set -eu
seconds=$1 report=/fixbench/work/report output=/fixbench/work/output
shift
declare -A passed=()
field() { LC_ALL=C IFS= read -rd '' "$1"; }

"$@" start >$report
while :; do
    command=
    while field kind && field name && field unit && field doubt && field text; do
        case $kind in
        next | retry) command=$text text= ;;
        pass | fail | skip) passed[./$name]=$kind$doubt ;;
        broken) printf 'broken %s\n' "${unit//$'\n'/}" ;;
        esac
        [ -z "$text" ] || printf '%s\n%s\n' "$name$unit" "$text" >&2
    done <$report
    [ -n "$command" ] || break
    code=0 limit= began=$SECONDS
    # `timeout` leads a process group, and so what the tests left running can be ended.
    timeout -s KILL "$seconds" sh -c "$command" </dev/null >$output 2>&1 &
    wait $! || code=$?
    kill -KILL -- -$! 2>/dev/null || true
    if [ $code = 137 ] && [ $((SECONDS - began)) -ge "$seconds" ]; then limit=time; fi
    "$@" $code "$limit" <$output >$report
done
for name in "${!passed[@]}"; do
    if [ "${passed[$name]}" = pass ] && [[ $name != *$'\n'* ]]; then printf 'pass %s\n' "${name#./}"; fi
done
