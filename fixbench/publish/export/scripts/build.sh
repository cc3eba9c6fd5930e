#!/usr/bin/env bash
# Builds the images of this folder's tasks with Docker: all of them, or those named.
#
#   ./build.sh [INSTANCE_ID...]
#
# The steps that download are lent your proxy and mirror variables (those in mirror-variables.txt), and the CA bundle
# that SSL_CERT_FILE names. They hold them in memory, so no image keeps them. BUILD_NETWORK chooses their network:
# by default the engine's bridge, or the host's where there is none. Images that exist are not built again.
set -euo pipefail
cd "$(dirname "$0")"

fail() { echo "build.sh: $*" >&2; exit 2; }
exists() { docker image inspect "$1" >/dev/null 2>&1; }

docker version >/dev/null || fail "no Docker engine answers"
for id in "$@"; do cut -f1 images.tsv | grep -xF -- "$id" >/dev/null || fail "there is no task $id in images.tsv"; done
network=${BUILD_NETWORK:-$(docker network inspect bridge >/dev/null 2>&1 && echo bridge || echo host)}
proxies=(http_proxy https_proxy ftp_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY FTP_PROXY ALL_PROXY NO_PROXY)
container=fixbench-export-$$-$RANDOM
scratch=$(mktemp -d)
trap 'docker rm -f "$container" >/dev/null 2>&1 || true; rm -rf "$scratch"' EXIT

mkdir -p "$scratch/steps/loan"
{
    for name in "${proxies[@]}" $(cat mirror-variables.txt); do
        [ -z "${!name:-}" ] || printf 'export %s=%q\n' "$name" "${!name}"
    done
    if [ -f "${SSL_CERT_FILE:-}" ]; then
        cp "$SSL_CERT_FILE" "$scratch/steps/loan/ca.pem"
        printf 'export %s=/fixbench/steps/loan/ca.pem\n' \
            SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT
    fi
} >"$scratch/steps/loan/variables"

# A step of the Dockerfile, run in a container, since `docker build` would keep the loan in a layer or in the history.
# The proxies are set empty, or Docker would write those of its own configuration into the image.
layer() {
    local image=$1 parent=$2 context=$3 step=$4
    exists "$image" && return
    [ ! -e "$scratch/failed-${image##*:}" ] || return 1
    echo "Building $image, the $step of $id" >&2
    local settings=("${proxies[@]/%/=}") ended=0
    rm -rf "${scratch:?}/steps/$step" && cp -R "$context/$step" "$scratch/steps/" &&
        tar -C "$scratch/steps" -cf - loan "$step" |
        docker run -i --name "$container" --network "$network" --user root --workdir / --entrypoint bash \
            --tmpfs /fixbench/steps "${settings[@]/#/--env=}" "$parent" \
            -ec 'cd /fixbench/steps; tar -xf - --no-same-owner; . loan/variables; exec bash "$PWD/$0/step.sh"' "$step" >&2 &&
        docker commit "$container" "$image" >/dev/null || { ended=1; touch "$scratch/failed-${image##*:}"; }
    docker rm -f "$container" >/dev/null 2>&1 || true
    return $ended
}

build() {
    local context=tasks/$id/environment
    exists "$image" && return
    layer "$tools" "$base" "$context" tools && layer "$dependencies" "$tools" "$context" dependencies || return 1
    docker build --network none --force-rm --build-arg "IMAGE=$dependencies" --tag "$image" "$context" \
        >"$scratch/log" 2>&1 || { cat "$scratch/log" >&2; return 1; }
}

failed=()
while IFS=$'\t' read -r -u 3 id image base tools dependencies; do
    case " ${*:-$id} " in *" $id "*) if build; then echo "$image"; else failed+=("$id"); fi ;; esac
done 3<images.tsv
[ ${#failed[@]} = 0 ] || { echo "build.sh: not built: ${failed[*]}" >&2; exit 1; }
