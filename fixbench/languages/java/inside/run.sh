# run.sh UNIT NUMBER: runs the tests of the module in this folder. The files NUMBER.classes and NUMBER.flags say which, and how.
here=$(dirname "$0") unit=$1 number=$2
classpath=$(<.fixbench-classpath) flags=() drivers=()
[ -e .fixbench-flags ] || classpath=$PWD/target/test-classes:$PWD/target/classes:$classpath
classpath+=":$FIXBENCH_ENV/junit/*"
for file in .fixbench-flags "$here/$number.flags"; do [ ! -e "$file" ] || mapfile -t -O ${#flags[@]} flags <"$file"; done
[[ $classpath != */junit-jupiter-api-* ]] || drivers+=(Five)
[[ $classpath != */junit-4.* || (-n $drivers && $classpath = */junit-vintage-engine-*) ]] || drivers+=(Four)
if [ -z "$drivers" ]; then echo "Its tests use neither JUnit 4 nor JUnit 5."; exit 1; fi

# Against the project's own JUnit, once for each sandbox.
jars=$(tr : '\n' <<<"$classpath" | grep -E '(junit|opentest4j|apiguardian|hamcrest|jspecify).*(\.jar|\*)$' | paste -sd:)
own=$here/classes-$(cksum <<<"$jars" | cut -d' ' -f1)
if [ ! -e "$own/compiled" ]; then
    sources=("${drivers[@]/%/.java}")
    mkdir -p "$own"
    javac -J-XX:TieredStopAtLevel=1 -nowarn -proc:none -d "$own" -cp "$jars" "$here/Results.java" "${sources[@]/#/$here/}" || exit
    touch "$own/compiled"
fi
exec java -ea -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+IgnoreUnrecognizedVMOptions -Djava.awt.headless=true \
    -Djava.io.tmpdir="$TMPDIR" -Duser.home="$HOME" -Dbasedir="$PWD" "${flags[@]}" \
    -cp "$own:$classpath" Results "$here" "$unit" "$here/$number.classes" "${drivers[@]}"
