# install.sh ENV ROOT MANAGER DATES TREE [NAME MAJOR FOLDER]...: installs what the manifests in ENV/tree/ROOT ask for.
# With no lock file, npm takes the releases of the first of the DATES on which they install. The rest is for unrelease.js.
set -eu
env=$1 root=$2 manager=$3 dates=$4 work=$(dirname "$0")
shift 4
read -r first own_date _ <<<"$dates"
own_date=${own_date:-$first}
cd "$env/tree/$root"
[ -z "${SSL_CERT_FILE:-}" ] || export NODE_EXTRA_CA_CERTS=$SSL_CERT_FILE
registry=${npm_config_registry:-${NPM_CONFIG_REGISTRY:-}}
[ -z "$registry" ] || export YARN_REGISTRY=$registry YARN_NPM_REGISTRY_SERVER=$registry
# Browsers are of no use without a screen or a network. A native module finds its headers beside this Node.js.
export CI=true PUPPETEER_SKIP_DOWNLOAD=1 PUPPETEER_SKIP_CHROMIUM_DOWNLOAD=1 CYPRESS_INSTALL_BINARY=0 PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD=1
prefix=$(node -p 'path.resolve(process.execPath, "../..")')
[ ! -d "$prefix/include/node" ] || export npm_config_nodedir=$prefix
export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false npm_config_engine_strict=false
unset NODE_ENV
# npm takes no date beside an age.
[ ! -f .npmrc ] || sed -i '/^min-release-age/d' .npmrc

case $manager in
npm) tool= locked= loose="npm install" ;;
pnpm@*) tool=$manager locked="pnpm install --frozen-lockfile --store-dir=$work/store" loose=${locked/--frozen/--no-frozen} ;;
yarn@1)
    tool=$manager loose="yarn install --ignore-engines --non-interactive" locked="$loose --frozen-lockfile"
    export YARN_IGNORE_PATH=1
    ;;
yarn@*)
    tool=@yarnpkg/cli-dist@${manager#*@} loose="yarn install --no-immutable" locked=$loose
    export YARN_IGNORE_PATH=1 YARN_NODE_LINKER=node-modules YARN_ENABLE_GLOBAL_CACHE=1 YARN_ENABLE_TELEMETRY=0
    ;;
esac
[ -z "$tool" ] || (cd / && npm install --prefix "$env/tools" --loglevel=error -- "$tool")
ways=("$locked" "$loose")
if [ "$manager" = npm ]; then
    # Before version 7, npm left peer dependencies alone.
    ways=("npm ci" "npm ci --legacy-peer-deps")
    for date in $dates; do ways+=("$loose --before=$date" "$loose --legacy-peer-deps --before=$date"); done
    [ -e package-lock.json ] || [ -e npm-shrinkwrap.json ] || ways=("${ways[@]:2}") loose=
fi

# A dependency's install script may want what cannot be had here, and most tests do without it.
install() {
    for way in "${ways[@]}"; do
        $way >"$work/said" 2>&1 && return
        grep -qiE 'command failed|ELIFECYCLE|postinstall|gyp ERR|YN0009' "$work/said" || continue
        npm_config_ignore_scripts=true YARN_ENABLE_SCRIPTS=0 $way >"$work/said" 2>&1 && return
    done
    # A tool for development that the registry no longer has costs only the tests that use it.
    gone=$(sed -nE "s/.*No matching version found for (@?[^@ ]+)@.*/\1/p" "$work/said")
    if [[ -z $had_lock && -n $gone ]] && node -e "$LEAVE_OUT" "$gone"; then
        echo "fixbench: left out $gone"
        install
        return
    fi
    cat "$work/said"
    return 1
}
LEAVE_OUT='const manifest = require("./package.json"), tools = manifest.devDependencies || {}, name = process.argv[1];
if (!Object.keys(tools).includes(name)) process.exit(1);
delete tools[name];
fs.writeFileSync("package.json", JSON.stringify(manifest));'
had_lock=$(ls pnpm-lock.yaml yarn.lock package-lock.json npm-shrinkwrap.json 2>/dev/null || true)
install
if [[ -n $loose && $way = "$loose"* && $way != "$locked" ]]; then
    echo "fixbench: not as locked"
elif [ -n "$had_lock" ]; then
    # A release that the lock file names is older than the commit, so it holds no fix. The test runner itself may need it.
    set -- "$1"
fi
rm -f .npmrc .yarnrc .yarnrc.yml
{ [[ $way = *--before=* ]] && echo "${way##*=}" || echo "$own_date"; node "$work/unrelease.js" "$env/tree" "$@"; } >"$work/installed"
