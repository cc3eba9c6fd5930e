#!/bin/bash
# Makes /testbed, a repository of one commit, and a second copy of that commit, against which changes are read.
set -euo pipefail
here=$(dirname "$0")
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
for tool in awk git setpriv timeout; do command -v $tool >/dev/null || { echo "The image lacks $tool." >&2; exit 1; }; done
echo a | grep -qP '(?=a)'

mkdir -p /testbed
git init --quiet --template= /testbed
git init --quiet --template= --bare /fixbench/start.git
for repository in /testbed/.git /fixbench/start.git; do
    mkdir -p $repository/info
    cp "$here/attributes" "$here/exclude" $repository/info/
    git --git-dir=$repository symbolic-ref HEAD refs/heads/main
    gzip -dc "$here/start.gz" | git --git-dir=$repository fast-import --quiet
done
cd /testbed
git reset --quiet --hard

# Files that the environment generates, such as a go.mod, are there for the tools, and hidden from git.
git --git-dir=/fixbench/start.git fast-import --quiet <"$here/generated"
GIT_INDEX_FILE=/fixbench/index git --git-dir=/fixbench/start.git --work-tree=. read-tree --reset -u generated
rm /fixbench/index
git update-index --skip-worktree -z --stdin <"$here/replaced"

# A login shell would forget the image's PATH.
mkdir -p /etc/profile.d
{ cat "$here/profile.sh"; printf 'export PATH="%s%s"\n' "$(cat "$here/path")" "$PATH"; } >/etc/profile.d/fixbench.sh
