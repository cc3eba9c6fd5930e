# install-npm.sh LAYER PACKAGE@VERSION PROGRAM: these agents are native programs, so a session needs no Node.js.
layer=$1 package=$2 program=$3
[ -z "$SSL_CERT_FILE" ] || export NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE
npm install --prefix "$layer" --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error -- "$package"
found=$(find "$layer/node_modules" -type f -name "$program" -size +1M ! -path '*-musl/'"$program" | head -n 1)
[ -n "$found" ] || { echo "$package has no native program for this machine. Choose a later version."; exit 1; }
printf '#!/bin/sh\nexec "%s" "$@"\n' "$found" >"$layer/agent"
chmod +x "$found" "$layer/agent"
