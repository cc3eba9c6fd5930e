#!/bin/bash
# One Go package of an exported task: `compile`, `build` or `run`. Findings go to stdout, and the log to stderr.
set -eu

compile() {
    local target=$1 folder=$2
    if [ -d "$folder" ] && [ -n "$(find "$folder" -maxdepth 1 -name '*.go' ! -name '*_test.go')" ]; then
        go list -export -f '{{/**/}}' "$folder" >&2 || printf 'broken %s\n' "$target"
    fi
}

# The test that must fail is in the external test package and in the file that sorts last, so it runs last.
build() {
    local target=$1 folder=$2 binary=$3 package=$4 name source
    name=Test$(od -An -N8 -tx1 /dev/urandom | tr -d ' \n' | tr a-f A-F)
    source=$folder/zzzz${name}_test.go
    mkdir -p "${binary%/*}"
    echo "$name" >"$binary.must-fail"
    printf 'package %s_test\n\nimport %s_ "testing"\n\nfunc %s(t *%s_.T) { t.Fail() }\n' \
        "$package" "$name" "$name" "$name" >"$source"
    go test -c -vet=off -ldflags='-s -w' -o "$binary" "$folder" >&2 || printf 'broken %s\n' "$target"
    rm -f "$source"
}

# One process's output -> `pass NAME` and `lost NAME`, and `culprit NAME` for each test that may have ended it.
judge() {
    awk -v must_fail="$1" '
        function top(name) { sub(/\/.*/, "", name); return name }
        /^=== (RUN|CONT) / { running[$3]; finished = 0; last = "" }
        /^=== PAUSE / { delete running[$3] }
        /^ *--- (PASS|FAIL|SKIP): / {
            delete running[$3]
            if (status[$3] != "FAIL:") status[$3] = $2
            if ($2 == "FAIL:") last = $3
        }
        /^(PASS|FAIL)$/ { finished = 1 }
        END {
            witnessed = status[must_fail] == "FAIL:"
            if (!finished) {
                for (name in running) { status[name] = "FAIL:"; ended[top(name)]; last = "" }
                if (last != "") ended[top(last)]
                for (name in ended) { status[name] = "FAIL:"; if (name != must_fail) print "culprit", name }
            }
            for (name in status) print (witnessed && status[name] == "PASS:" ? "pass" : "lost"), name
        }'
}

# Since Go 1.20 the testing package marks its own lines, and so what a test prints is not taken for them.
own_lines() {
    if [ "$1" = test2json ]; then grep -ao $'\026[^\026]*' | tr -d '\026'; else cat; fi
}

# The tests run again without each that ends the process, as fixbench runs them.
run() {
    local binary=$1 folder=$2 package=$3 verbose=$4 seconds=$5 limits=0 code flags=() crashed=() chosen=() culprits
    [ -e "$binary" ] || return 0
    local must_fail output=$binary.output
    must_fail=$(cat "$binary.must-fail")
    cd "$folder"
    while [ ${#crashed[@]} -le 40 ] && [ $limits -lt 3 ]; do
        code=0
        timeout -k 1 "$seconds" "$binary" "-test.v=$verbose" -test.paniconexit0 "${flags[@]}" "${chosen[@]}" \
            </dev/null >"$output" 2>&1 || code=$?
        tr -d '\026' <"$output" | grep -av "^ *\(=== \|--- PASS\)\|$must_fail" >&2 || true
        own_lines "$verbose" <"$output" | LC_ALL=C judge "$must_fail" >"$binary.last"
        mapfile -t culprits < <(sed -n 's/^culprit //p' "$binary.last")
        if [ ${#culprits[@]} -gt 1 ] && [ ${#flags[@]} = 0 ]; then
            flags=(-test.parallel=1)
            continue
        fi
        cat "$binary.last" >>"$binary.all"
        [ ${#culprits[@]} -gt 0 ] || break
        crashed+=("${culprits[@]}")
        if [ $code = 124 ]; then limits=$((limits + 1)); echo "Stopped at the time limit." >&2; fi
        if [ "$verbose" = test2json ]; then
            chosen=("-test.skip=^($(IFS='|'; echo "${crashed[*]}"))\$")
        else
            chosen=("-test.run=^($(timeout -k 1 "$seconds" "$binary" -test.list=. </dev/null |
                grep -avxFf <(printf '%s\n' "${crashed[@]}") | grep -a '^[^[:punct:] ][^ ]*$' | paste -sd'|'))\$")
        fi
    done
    PACKAGE=$package LC_ALL=C awk '{ last[$2] = $1 }
        END { for (name in last) if (last[name] == "pass") print "pass " ENVIRON["PACKAGE"] "::" name }' "$binary.all"
}

"$@"
