#!/bin/bash
# Grades /testbed as fixbench grades a patch: the changes that a patch may make go onto the starting tree, the hidden
# files go in last, and the tests run in that copy as nobody. Prints PASSED or FAILED and the name of each expected
# test, and the log to stderr. It exits with an error only where the fault is not the patch's.
set -euo pipefail
here=/fixbench/steps/tests
. $here/settings.sh
scratch=$(mktemp -d /fixbench/grading.XXXXXX)
trap 'rm -rf "$scratch"' EXIT

git() {
    env -i PATH="$PATH" GIT_CONFIG_NOSYSTEM=1 GIT_INDEX_FILE="$scratch/index" \
        git --git-dir=/fixbench/start.git --work-tree=/testbed "$@"
}

# After a name, which may itself be a link, there is no telling where `..` leads.
is_unfit_link() {
    local target
    target=$(readlink -- "$1")
    [[ $target = /* || $target/ =~ (^|/)([^./][^/]*|\.[^./][^/]*|\.\.[^/]+)/+\.\./ ]] && return
    target=$(realpath -ms -- "/fixbench/tree/$(dirname -- "$1")/$target")
    [[ $target != /fixbench/tree/* || ${target,,}/ = */.git/* ]]
}

# Lines for `git update-index` that undo what a patch may not do.
undoing() {
    local -A protected=()
    local facts path old_mode new_mode old_id
    git diff-index --cached --name-only -z main >"$scratch/changed"
    LC_ALL=C grep -zaP -- "$PROTECTED" "$scratch/changed" >"$scratch/protected" || [ $? = 1 ]
    while IFS= read -rd '' path; do protected[./$path]=1; done <"$scratch/protected"
    git diff-index --cached --raw -z main | while IFS= read -rd '' facts && IFS= read -rd '' path; do
        read -r old_mode new_mode old_id _ <<<"${facts#:}"
        if [ -n "${protected[./$path]:-}" ] || { [ "$new_mode" = 120000 ] && is_unfit_link "$path"; }; then
            printf '%s %s\t%s\0' "$old_mode" "$old_id" "$path"
        fi
    done
}

mkdir -p /testbed
cd /testbed
git read-tree main
# It fails for what no patch could hold, such as an empty repository within this one, and adds all the rest.
git add --all --force --ignore-errors >&2 || [ $? = 1 ]
undoing >"$scratch/undo"
git update-index -z --index-info <"$scratch/undo"
git fast-import --quiet --force <$here/hidden
git update-index -z --force-remove --stdin <$here/removed
for branch in hidden generated; do git ls-tree -r -z $branch | git update-index -z --index-info; done

rm -rf /fixbench/work /tmp/pytest
mkdir -p /fixbench/work/home "$TREE"
git checkout-index --all --prefix="$TREE/"
chown -hR 65534:65534 /fixbench/work
chmod -R a+rX $here

ended=0
env "${AGENT_VARIABLES[@]/#/-u}" setpriv --reuid=65534 --regid=65534 --clear-groups --no-new-privs \
    bash $here/run.sh </dev/null >"$scratch/found" 2>"$scratch/log" || ended=$?
# No line of the log may read as one of the harness's own.
{ grep -a '^broken ' "$scratch/found" || true; tail -c 1000000 "$scratch/log"; echo; } |
    LC_ALL=C sed 's/\r//g; s/>>>>>/> > > > > /g; s/^/| /' >&2
[ $ended = 0 ] || exit $ended

LC_ALL=C awk '
    FILENAME == ARGV[1] { targets[$0]; next }
    FILENAME == ARGV[2] { if (sub(/^pass /, "")) passed[$0]; else if (sub(/^broken /, "") && $0 in targets) broken = 1; next }
    { name = $1; sub(/^[^ ]* /, ""); print (!broken && ($0 in passed) ? "PASSED" : "FAILED"), name }
' $here/targets "$scratch/found" $here/expected
