#!/bin/bash
# Writes 1 if every expected test passed, and else 0. A fault that is not the agent's writes no reward.
set -euo pipefail
rm -rf /fixbench/steps/tests
mkdir -p /fixbench/steps /logs/verifier
cp -R "$(dirname "$0")" /fixbench/steps/tests
statuses=$(bash /fixbench/steps/tests/grade.sh)
echo "$statuses"
if grep -qv '^PASSED ' <<<"$statuses"; then echo 0; else echo 1; fi >/logs/verifier/reward.txt
