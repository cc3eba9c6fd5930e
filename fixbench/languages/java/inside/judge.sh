# Java's judge, as fixbench/languages/judge.py describes it: judge.sh TREE (start | CODE LIMIT).
# `tested` and `built` beside it list modules, one on each line. build.sh has run.
here=$(dirname "$0") tree=$1 code=$2 limit=${3:-}
MAX_CRASHES=20 MAX_LIMITS=3
row() { printf '%s\0' "$@"; }
given=$(tail -n 20 | tr -d '\0')
mapfile -t tested <"$here/tested"

ask() {
    rm -f "$here/rows" "$here/running"
    echo "$number $limits" >"$here/state"
    row next "" "" "" "cd $(printf %q "$tree/${tested[number]}") && exec bash $(printf '%q ' "$here/run.sh" "${tested[number]}" "$number")"
}

if [ "$code" = start ]; then
    number=-1
    while read -r module; do
        [ -e "$tree/$module/.fixbench-built" ] || row broken "" "build:$module" "" "$(head -c 200000 "$here/log" | tr -d '\0')"
    done <"$here/built"
else
    read -r number limits <"$here/state"
    unit=${tested[number]} ending="It ended early, with exit code $code."$'\n'$given
    [ -z "$limit" ] || ending="Stopped at the $limit limit." limits=$((limits + 1))
    if [ -e "$here/rows" ]; then
        cat "$here/rows"
    elif [ -s "$here/running" ] && test=$(<"$here/running") && ! grep -qxF -- "$test" "$here/crashed"; then
        printf '%s\n' "$test" >>"$here/crashed"
        row fail "$test" "$unit" "It ended the process." "$ending" ended "$test" "" "" ""
        if [ "$(wc -l <"$here/crashed")" -le $MAX_CRASHES ] && [ "$limits" -lt $MAX_LIMITS ]; then ask; exit; fi
    else
        row broken "" "$unit" "" "$ending"
    fi
fi
limits=0
: >"$here/crashed"
while ((++number < ${#tested[@]})); do
    if [ -e "$tree/${tested[number]}/.fixbench-classpath" ]; then ask; exit; fi
    row broken "" "${tested[number]}" "" "$(head -c 200000 "$here/log" | tr -d '\0')"
done
