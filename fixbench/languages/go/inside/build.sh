# build.sh FOLDER BINARY PACKAGE FLAGS: builds a package's tests, together with a randomly named one that must fail.
# That one runs last, being in the external test package and in the file that sorts last. It fails through a subtest,
# and only if the code under test has left alone the FLAGS, with which it could make tests check nothing.
name=Test$(od -An -N8 -tx1 /dev/urandom | tr -d ' \n' | tr a-f A-F)
source=$1/zzzz${name}_test.go
mkdir -p "$1" "${2%/*}"
cat >"$source" <<END
package $3_test

import ${name}_f "flag"
import ${name}_t "testing"

func $name(t *${name}_t.T) {
	for _, name := range []string{$4} {
		if f := ${name}_f.Lookup(name); f != nil && f.Value.String() != f.DefValue {
			return
		}
	}
	t.Run("$name", (*${name}_t.T).Fail)
}
END
go test -c -vet=off -ldflags='-s -w' -o "$2" "$1" >&2 && printf %s "$name" >"$2.must-fail"
code=$?
rm -f "$source"
exit $code
