# dependencies.sh ROOT DATES <BUILDS: locks and compiles the dependencies, and removes what was built from the tree itself.
# Each line of BUILDS holds cargo's flags for one package, with tabs between them.
set -eu
root=$PWD/$1 dates=$2 builds=$(cat) tree=$PWD
[ -z "${SSL_CERT_FILE:-}" ] || export CARGO_HTTP_CAINFO=$SSL_CERT_FILE
export CARGO_NET_GIT_FETCH_WITH_CLI=true CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=allow

build() {
    while IFS=$'\t' read -ra flags; do
        cargo test --quiet --no-run --ignore-rust-version "${flags[@]}" && cargo build --quiet --ignore-rust-version "${flags[@]}" || return
    done <<<"$builds"
}

lock() { cargo generate-lockfile --quiet --manifest-path="$root/Cargo.toml" "$@"; }

dated() {
    for date in $dates; do
        RUSTC_BOOTSTRAP=1 lock -Zunstable-options --publish-time="$date" && build && return
    done
    return 1
}

if [ -e "$root/Cargo.lock" ]; then
    build
elif ! dated; then
    # The releases for the project's oldest Rust may not fit one another.
    if ! { CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS=fallback lock && build; }; then
        lock
        build
    fi
    echo "fixbench: undated"
fi
while IFS=$'\t' read -ra flags; do
    cargo tree --quiet --prefix=none --edges=all --format='{p}' "${flags[@]}" | grep -F " ($tree" || true
done <<<"$builds" | cut -d' ' -f1 | sort -u | while read -r name; do
    # By hand, since `cargo clean` would take a released copy of the same name with it.
    for fingerprint in "$CARGO_TARGET_DIR"/debug/.fingerprint/"$name"-????????????????; do
        hash=${fingerprint##*-}
        if ! grep -qsF "$CARGO_HOME/" "$CARGO_TARGET_DIR"/debug/{deps,build/*}/*-"$hash".d; then
            rm -rf "$fingerprint" "$CARGO_TARGET_DIR"/debug/{deps,build,examples}/*-"$hash"*
        fi
    done
done
find "$CARGO_TARGET_DIR/debug" -maxdepth 1 -type f -delete
rm -rf "$CARGO_TARGET_DIR"/debug/examples
