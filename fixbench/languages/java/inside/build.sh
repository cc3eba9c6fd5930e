# build.sh TOOL ROOT TESTED BUILT PROFILES [FLAG]...: compiles modules, whose folders are given one on each line.
# One of TESTED whose tests compiled then holds .fixbench-classpath, and one of BUILT that compiled holds .fixbench-built.
here=$(dirname "$0") tool=$1 root=$2 tested=$3 built=$4 profiles=$5
shift 5
cd "$root" || exit
DEPENDENCY=org.apache.maven.plugins:maven-dependency-plugin:3.8.1

# These serve a parent that comes from a registry. The tree's own files have lost such plug-ins already.
skipped=(enforcer checkstyle pmd cpd spotbugs findbugs rat license animal.sniffer jacoco japicmp spotless.check spotless.apply
    fmt formatter spring-javaformat maven.gitcommitid maven.buildNumber maven.javadoc cyclonedx spdx)
maven() {
    local flags=("${skipped[@]/%/.skip}")
    mvn -B -q -fae -Dstyle.color=never -gs "$here/settings.xml" -s "$here/settings.xml" "${flags[@]/#/-D}" ${profiles:+"-P$profiles"} "$@"
}

# modules FOLDERS PHASE FILE [FLAG]...
modules() {
    [ -n "$1" ] || return 0
    local list
    list=$(while read -r folder; do realpath --relative-to=. "$folder"; done <<<"$1" | paste -sd,)
    maven -pl "$list" -am "$2" $DEPENDENCY:build-classpath -Dmdep.outputFile="$3" "${@:4}"
}

compile() {
    find . -name '.fixbench-*' -delete
    if [ "$tool" = maven ]; then
        modules "$tested" process-test-classes .fixbench-classpath "$@"
        modules "$built" compile .fixbench-built "$@"
    else
        gradle_tasks "$@" fixbench
    fi
}

gradle_tasks() {
    FIXBENCH_TESTED=$tested FIXBENCH_BUILT=$built gradle --quiet --console=plain --continue --no-daemon --no-build-cache \
        -Dorg.gradle.configuration-cache=false -Dorg.gradle.vfs.watch=false -Dorg.gradle.workers.max=1 \
        "-Dorg.gradle.jvmargs=-Xmx1g -Xss16m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC" --init-script "$here/init.gradle" "$@"
}

if [ "${BASH_SOURCE[0]}" = "$0" ]; then
    echo '<settings/>' >"$here/settings.xml"
    compile --offline >"$here/log" 2>&1
    exit 0
fi
