#!/bin/bash
set -uxo pipefail
set +x -e
rm -rf /fixbench/steps/tests
mkdir -p /fixbench/steps/tests
# The grading scripts and the hidden tests, as in tasks/ID/tests of the export.
base64 -d <<'END_OF_FILES' | tar -xzf - --no-same-owner -C /fixbench/steps/tests
{files}END_OF_FILES
statuses=$(bash /fixbench/steps/tests/grade.sh 2>/fixbench/log) || {{ cat /fixbench/log; exit 1; }}
cat /fixbench/log
echo '>>>>> Start Test Output'
echo "$statuses"
echo '>>>>> End Test Output'
