# fetch.sh TOOL ROOT TESTED BUILT PROFILES: build.sh with the network. It also fetches what JUnit 5 needs to run.
# Writes `fetched`: the JDK's version, and the tests' classpath.
. "$(dirname "$0")/build.sh"

# Java reads neither the usual bundle of certificates nor the usual variables for a proxy.
options=()
if [ -n "${SSL_CERT_FILE:-}" ]; then
    javac -d "$here" "$here/Trust.java" && java -cp "$here" Trust "$SSL_CERT_FILE" "$here/trust" || exit
    options+=("-Djavax.net.ssl.trustStore=$here/trust" -Djavax.net.ssl.trustStorePassword=public)
fi
settings=
if [[ ${https_proxy:-${HTTPS_PROXY:-}} =~ ^[a-z]+://([^/@]*@)?([^/:]+):([0-9]+) ]]; then
    host=${BASH_REMATCH[2]} port=${BASH_REMATCH[3]} direct=$(tr , '|' <<<"${no_proxy:-${NO_PROXY:-}}" | tr -d ' ')
    options+=(-Dhttp{,s}.proxyHost="$host" -Dhttp{,s}.proxyPort="$port" -Dhttp.nonProxyHosts="$direct")
    settings="<proxies><proxy><host>$host</host><port>$port</port><nonProxyHosts>$direct</nonProxyHosts></proxy></proxies>"
fi
if [ -n "${FIXBENCH_MAVEN_MIRROR:-}" ]; then
    settings+="<mirrors><mirror><id>own</id><mirrorOf>*</mirrorOf><url><![CDATA[$FIXBENCH_MAVEN_MIRROR]]></url></mirror></mirrors>"
fi
echo "<settings>$settings</settings>" >"$here/settings.xml"
export JAVA_TOOL_OPTIONS=${options[*]}

# The environment serves other commits too, so this one need not compile.
compile -Dmaven.compiler.failOnError=false -Dfixbench.fetching=true >"$here/log" 2>&1
classpath=
while read -r folder; do
    if [ ! -e "$folder/.fixbench-classpath" ]; then grep -vE '^Picked up|^\[ERROR\] (\[Help|For more)|-X switch|-e switch|^\[ERROR\] *$' "$here/log"; exit 1; fi
    classpath+=$(<"$folder/.fixbench-classpath"):
done <<<"$tested"

version_of() { tr : '\n' <<<"$classpath" | sed -n "s|.*/$1-\([0-9][^/]*\)\.jar$|\1|p" | head -n 1; }
platform=$(version_of junit-platform-commons) jupiter=$(version_of junit-jupiter-api)
rm -rf "$FIXBENCH_ENV/junit" && mkdir -p "$FIXBENCH_ENV/junit"
wanted=()
[ -z "$platform" ] || wanted+=(org.junit.platform:junit-platform-{launcher,engine}:"$platform")
[ -z "$jupiter" ] || wanted+=("org.junit.jupiter:junit-jupiter-engine:$jupiter")
if [ "$tool" = maven ]; then
    for artifact in "${wanted[@]}"; do
        maven -N $DEPENDENCY:copy -Dartifact="$artifact" -DoutputDirectory="$FIXBENCH_ENV/junit" || exit
    done
    # These tie each file to the mirror that it came from, and would hide it from a run that has none.
    find "$FIXBENCH_ENV/m2" \( -name _remote.repositories -o -name '*.lastUpdated' \) -delete
else
    [ -z "$platform" ] || FIXBENCH_JUNIT=${wanted[*]} gradle_tasks fixbenchJunit || exit
    # All but the downloads and Gradle's own files may tell of this commit's code.
    find "$GRADLE_USER_HOME" -mindepth 1 -maxdepth 1 ! -name caches -exec rm -rf {} +
    find "$GRADLE_USER_HOME/caches" -mindepth 1 -maxdepth 1 ! -name modules-2 ! -name '[0-9]*' -exec rm -rf {} +
    find "$GRADLE_USER_HOME"/caches/[0-9]* -mindepth 1 -maxdepth 1 ! -name generated-gradle-jars -exec rm -rf {} +
    find "$GRADLE_USER_HOME" \( -name '*.lock' -o -name gc.properties \) -delete
fi
{ JAVA_TOOL_OPTIONS= javac -version 2>&1 | sed -n 's/^javac //p'; tr : '\n' <<<"$classpath"; } >"$here/../fetched"
