#!/bin/bash
# services.sh VERB [STATE]: a task's database servers. Their settings and first data are in this script's folder.
#
#   init    makes the first data. Nothing listens meanwhile, since that step has the network
#   serve   runs the servers on a fresh copy of it in STATE, until one of them ends
#   wait    returns once they all answer
#   start   does both, in the background, after it has ended those of an earlier `start`
#   check   fails, with the logs, if one has ended
set -eu
here=$(dirname "$0") verb=$1 state=${2:-/tmp/fixbench-services}
# It has `names`, and for each the array of its port, user, password and database.
. "$here/settings.sh"
PATH=$PATH:/usr/sbin:$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
export LC_ALL=C.UTF-8
cd /

if [ "$(id -u)" = 0 ]; then # PostgreSQL refuses root.
    if [ "$verb" = init ]; then mkdir -p "$here/data" && chown 65534 "$here/data"; fi
    exec setpriv --reuid=65534 --regid=65534 --clear-groups bash "$0" "$@"
fi

init_postgresql() {
    initdb -D "$data" -U postgres --auth=trust --encoding=UTF8 --locale=C.UTF-8 --wal-segsize=1 --no-sync
    {
        if [ "$user" != postgres ]; then echo "CREATE ROLE \"$user\" LOGIN SUPERUSER"; fi
        if [ "${database:=$user}" != postgres ]; then echo "CREATE DATABASE \"$database\" OWNER \"$user\""; fi
    } | postgres --single -D "$data" -F -c exit_on_error=on postgres
}
serve_postgresql() {
    exec postgres -D "$data" -F -p "$port" -h localhost -k '' -c restart_after_crash=off -c max_wal_size=64MB \
        -c synchronous_commit=off -c full_page_writes=off -c shared_buffers=32MB -c jit=off
}
ask_postgresql() { pg_isready -q -h 127.0.0.1 -p "$port" -U postgres -d postgres; }

small=(--innodb-log-file-size=8M --innodb-buffer-pool-size=32M --character-set-server=utf8mb4)
init_mysql() {
    mariadb-install-db --no-defaults --datadir="$data" --skip-test-db --force "${small[@]}"
    if [ -n "$database" ]; then
        echo "CREATE DATABASE IF NOT EXISTS \`$database\`;" | mariadbd --no-defaults --bootstrap --datadir="$data" "${small[@]}"
    fi
}
serve_mysql() {
    exec mariadbd --no-defaults --datadir="$data" --port="$port" --socket="$state/mysql.sock" --tmpdir="$state" \
        --skip-grant-tables --skip-name-resolve --innodb-flush-log-at-trx-commit=0 --innodb-use-native-aio=0 "${small[@]}"
}
ask_mysql() { mariadb --no-defaults --socket="$state/mysql.sock" --user=root -e 'SELECT 1'; }

init_redis() { mkdir "$data" && redis-server --version; }
serve_redis() { exec redis-server --port "$port" --dir "$data" --save '' ${password:+--requirepass "$password"}; }
ask_redis() { redis-cli -p "$port" ping 2>&1 | grep -q 'PONG\|NOAUTH'; }

# with STEP NAME FOLDER
with() {
    local -n facts=$2
    local port=${facts[0]} user=${facts[1]} password=${facts[2]} database=${facts[3]} data=$3/$2
    "$1_$2"
}

is_running() {
    local pid facts
    read -r pid <"$state/$1.pid" && read -r facts <"/proc/$pid/stat" && [[ ${facts##*) } != Z* ]]
} 2>/dev/null

give_up() {
    echo "$1 $2"
    tail -n 8 "$state/$1.log" 2>&1
    exit 1
}

case $verb in
init)
    for name in "${names[@]}"; do with init "$name" "$here/data"; done
    ;;
serve)
    mkdir -p "$state"
    for name in "${names[@]}"; do
        { cp -R "$here/data/$name" "$state" && chmod -R u=rwX,go= "$state/$name" && with serve "$name" "$state"; } \
            >"$state/$name.log" 2>&1 &
        echo $! >"$state/$name.new" && mv "$state/$name.new" "$state/$name.pid"
    done
    wait
    ;;
wait)
    for name in "${names[@]}"; do
        until [ -e "$state/$name.pid" ] && with ask "$name" "$state" >/dev/null 2>&1; do
            if [ -e "$state/$name.pid" ] && ! is_running "$name"; then give_up "$name" "did not start."; fi
            if [ $SECONDS -gt 60 ]; then give_up "$name" "did not answer within a minute."; fi
            sleep 0.02
        done
    done
    ;;
start)
    for name in "${names[@]}"; do
        if is_running "$name"; then kill -9 "$(cat "$state/$name.pid")"; fi
        while is_running "$name"; do sleep 0.02; done
    done
    rm -rf "$state"
    setsid bash "$0" serve "$state" </dev/null >/dev/null 2>&1 &
    exec bash "$0" wait "$state"
    ;;
check)
    for name in "${names[@]}"; do is_running "$name" || give_up "$name" "ended while the tests ran."; done
    ;;
esac
