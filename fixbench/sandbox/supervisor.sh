# The one long-lived process of a sandbox. It runs commands that arrive on its input, and prints their output.
#
#   in:  MARK VERB INPUT_BYTES COMMAND, the input, and later an empty line, which ends the command and all it started
#   out: the command's output, "MARK exit CODE" when it ends by itself, and "MARK end EVENTS" once it is all gone
#
# VERB is `run`; or `start`, for a command that stays, whose id is printed; or `stop`, which first ends those that stayed.
# With `talk`, the input comes in pieces while the command runs: a line with a size, and that many bytes for printf's %b.
# When its input closes, as it does when fixbench dies, it kills everything and leaves.
# Its arguments are the folders whose free space it reports, the first of them its scratch folder.
work=$1
set -m
exec 2>/dev/null

started=() # The ids of the commands that were started to stay.

# What `run` starts is told from what stays by its limit on file locks: Linux does not enforce that limit,
# every child inherits it, and no process without privileges can raise it again.
run_locks=65521
kill_runs() {
    local process limits none=1
    for process in /proc/[0-9]*; do
        limits=
        read -r -d '' limits <"$process/limits"
        if [ "$process" != /proc/1 ] && [[ ! $limits =~ $own_locks ]]; then kill -9 "${process#/proc/}" && none=0; fi
    done
    return $none
}
if [ $$ = 1 ]; then own_locks="Max file locks +[a-z0-9]+ +$(ulimit -H -x) "; fi

end_command() {
    # Only the first process of a namespace of its own may kill all others. It is also safe from them.
    if [ $$ != 1 ]; then
        if [ -n "$job" ]; then kill -9 -- "-$job"; wait "$job"; fi
    elif [ ${#started[@]} = 0 ]; then
        end_all
    else
        # All are paused meanwhile, so that none can escape by forking.
        kill -STOP -1
        kill_runs
        wait "$job"
        while kill_runs; do :; done
        make_room
    fi
    job=
}

end_all() {
    local id
    if [ $$ = 1 ]; then kill -9 -1; else for id in $job "${started[@]}"; do kill -9 -- "-$id"; done; fi
    for id in "${started[@]}"; do
        # For one that is paused, `wait` answers before it has ended.
        while kill -0 "$id"; do wait "$id"; done
        wait "$id"
        ended+=" ended=$id,$?"
    done
    wait
    if [ $$ = 1 ]; then while kill -9 -1; do sleep 0.01; done; fi
    started=()
}

# Commands that stay must not take the last few processes, which the supervisor needs.
make_room() {
    local folder now most
    for folder in /sys/fs/cgroup /sys/fs/cgroup/pids; do
        if read -r now <$folder/pids.current && read -r most <$folder/pids.max && [ $((now + 8)) -gt "$most" ]; then end_all; fi
    done
}

# They are paused while the supervisor starts a process, or they could take the room that was just made.
pause() { if [ $$ = 1 ] && [ ${#started[@]} != 0 ]; then kill -STOP -1; make_room; fi; }
resume() { if [ $$ = 1 ] && [ ${#started[@]} != 0 ]; then kill -CONT -1; fi; }

# Its output goes to two files in turn, so that the newest is there and the size is bounded.
stay() {
    set +m
    export log=$work/log-$mark
    # At the limit on processes `split` fails. The output must still be taken, or SIGPIPE would end the command.
    exec 3> >(SHELL=/bin/sh split -b 256K --filter='mv -f "$log" "$log.old"; cat >"$log" || cat >/dev/null' || exec cat)
    export -n log
    ({ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null; eval "$command") >&3 2>&1 3>&-
    code=$?
    exec 3>&-
    for _ in {1..20}; do kill -0 $! && sleep 0.05; done # For the last of its output to be written.
    exit $code
}

# Builtins alone, since the command may have taken every process.
feed() {
    local LC_ALL=C piece
    trap : PIPE
    while read -r size && [ -n "$size" ]; do read -r -N "$size" piece && printf %b "$piece" >&4; done 4>"$input"
    trap - PIPE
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

while LC_ALL=C read -r mark verb size command; do
    if [ "$verb" = stop ]; then end_all; else pause; fi
    if [ "$verb" = start ]; then
        stay </dev/null >/dev/null &
        started+=($!)
        command="echo $!"
        pause
    fi
    input=/dev/null
    if [ "$verb" = talk ]; then
        input=$work/input
        rm -rf "$input"
        # Its name goes once it is open, or a search of the whole sandbox would hang on it.
        if mkfifo "$input"; then command='rm "$input"; '$command; else verb=run; fi
    elif [ "$size" != 0 ]; then
        input=$work/input
        rm -rf "$input"
        head -c "$size" | { cat >"$input" || cat >/dev/null; }
    fi
    {
        set +m
        if [ $$ = 1 ]; then ulimit -x $run_locks; fi
        # Outlive a signal that the command sends to its whole group.
        trap : HUP INT QUIT TERM USR1 USR2
        # When memory runs out, the kernel is to kill the command, and not the supervisor.
        ({ resume; echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null; eval "$command") 2>&1 <"$input"
        echo "$mark exit $?"
    } </dev/null &
    job=$!
    if [ "$verb" = talk ]; then feed; else read -r _ || break; fi
    end_command
    for id in "${started[@]}"; do kill -0 "$id" || { wait "$id"; ended+=" ended=$id,$?"; }; done
    printf '%s end%s' "$mark" "$ended"
    ended=
    if [ $$ = 1 ]; then events; fi
    stat -f --printf ' free=%S,%a,%b,%d,%c' "$@"
    resume
    echo
done
end_all
