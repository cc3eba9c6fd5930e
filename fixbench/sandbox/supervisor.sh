# The one long-lived process of a sandbox. It runs commands that arrive on its input, and prints their output.
#
#   in:  MARK INPUT_BYTES COMMAND, the input, and later any line, which ends the command and all it started
#   out: the command's output, "MARK exit CODE" when it ends by itself, and "MARK end EVENTS" once nothing runs
#
# When its input closes, as it does when fixbench dies, it kills everything and leaves.
# Its arguments are the folders whose free space it reports, the first of them its scratch folder.
work=$1
set -m
exec 2>/dev/null

sweep() {
    # Only the first process of a namespace of its own may kill all others. It is also safe from them.
    if [ $$ = 1 ]; then
        kill -9 -1
        wait
        while kill -9 -1; do sleep 0.01; done
    elif [ -n "$job" ]; then
        kill -9 -- "-$job"
        wait
    fi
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
    # Whether the sandbox has reached its own limit. A kill without that means that the machine ran out.
    local peak most cgroup=/sys/fs/cgroup/memory/memory
    counter oom at_limit memory.events || {
        read -r peak <$cgroup.max_usage_in_bytes && read -r most <$cgroup.limit_in_bytes &&
            printf ' at_limit=%s' $((peak / 9 >= most / 10))
    }
    counter max processes pids.events || counter max processes pids/pids.events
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
        # Outlive a signal that the command sends to its whole group.
        trap : HUP INT QUIT TERM USR1 USR2
        # When memory runs out, the kernel is to kill the command, and not the supervisor.
        ({ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null; eval "$command") 2>&1 <"$input"
        echo "$mark exit $?"
    } </dev/null &
    job=$!
    read -r _ || break
    sweep
    printf '%s end' "$mark"
    if [ $$ = 1 ]; then events; fi
    stat -f --printf ' free=%S,%a,%b,%d,%c' "$@"
    echo
done
sweep
