# by_hand.sh TREE COPY BUILD MODULES [WORD]: for an agent or a person. Tests a copy of the tree, and prints what fails.
# With WORD, only the classes whose names hold it are run.
here=$(dirname "$0") tree=$1 copy=$2 build=$3 modules=$4 word=${5:-} code=0
rm -rf "$copy" && cp -R "$tree" "$copy" && cp -R "$here/poms/." "$copy" && eval "$build"
while read -r module; do
    cd "$copy/$module"
    if [ ! -e .fixbench-classpath ]; then sed "s|$copy/||g" "$here/log"; exit 1; fi
    find src/test/java -name '*Test*.java' 2>/dev/null | sed 's|^src/test/java/||; s|\.java$||; s|/|.|g' | grep -F -- "$word" >"$here/0.classes"
    rm -f "$here/rows" && : >"$here/crashed"
    bash "$here/run.sh" "$module" 0 </dev/null
    [ -e "$here/rows" ] || { echo "The tests ended early, in $(cat "$here/running")."; exit 1; }
    declare -A counts=([pass]=0 [fail]=0 [skip]=0)
    while IFS= read -rd '' status && IFS= read -rd '' test && read -rd '' _ && read -rd '' _ && IFS= read -rd '' text; do
        counts[$status]=$((counts[$status] + 1))
        [ "$status" != fail ] || { echo "FAILED $test"; grep -vE '^\s+at (\S+/)?(org\.junit|java|jdk|Results|Four|Five)' <<<"$text"; code=1; }
    done <"$here/rows"
    echo "$module: ${counts[pass]} passed, ${counts[fail]} failed, ${counts[skip]} skipped"
done <<<"$modules"
exit $code
