# The one long-lived process of a sandbox. It runs commands that arrive on its input, and prints their output.
#
#   in:  MARK INPUT_BYTES COMMAND, the input, and later any line, which ends the command and all it started
#   out: the command's output, "MARK exit CODE" when it ends by itself, and "MARK end EVENTS" once nothing runs
#
# When its input closes, as it does when fixbench dies, it kills everything and leaves.
work=$1
set -m
exec 2>/dev/null

sweep() {
    # Only the first process of a namespace of its own may kill all others. It is also safe from them.
    if [ $$ = 1 ]; then kill -9 -1; elif [ -n "$job" ]; then kill -9 -- "-$job"; fi
    wait
    job=
}

counter() {
    local name value
    while read -r name value; do
        if [ "$name" = "$1" ]; then printf ' %s=%s' "$2" "$value"; fi
    done <"/sys/fs/cgroup/$3"
}

events() {
    counter oom_kill memory memory.events || counter oom_kill memory memory/memory.oom_control
    counter max processes pids.events || counter max processes pids/pids.events
    for free in $(stat -f -c %a "$work" /tmp); do
        if [ "$free" -lt 256 ]; then printf ' disk=1'; fi
    done
}

while LC_ALL=C read -r mark size command; do
    input=/dev/null
    if [ "$size" != 0 ]; then
        input=$work/input
        rm -rf "$input"
        head -c "$size" | { cat >"$input" || cat >/dev/null; }
    fi
    {
        set +m
        (eval "$command") 2>&1 <"$input"
        echo "$mark exit $?"
    } </dev/null &
    job=$!
    read -r _ || break
    sweep
    printf '%s end' "$mark"
    if [ $$ = 1 ]; then events; fi
    echo
done
sweep
