#!/bin/bash
set -eu
fix=$(realpath "$(dirname "$0")/fix.patch")
cd /testbed
git apply --whitespace=nowarn "$fix"
