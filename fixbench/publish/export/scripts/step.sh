#!/bin/bash
# Runs the run.sh beside it, as one layer of a task's image. An image that already has this layer is left as it is.
set -eu
here=$(dirname "$0")
stamp=/fixbench/done/$(basename "$here")
[ ! -e "$stamp" ] || exit 0
mkdir -p /fixbench/env /fixbench/work/home /fixbench/done
bash "$here/run.sh"
rm -rf /fixbench/work
# The tests run as nobody, and read what root made here.
find /fixbench/env ! -type l ! -perm -004 -exec chmod a+rX {} +
touch "$stamp"
