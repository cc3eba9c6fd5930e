# install-pypi.sh LAYER PROGRAM: gives the packages in LAYER/site a Python of their own, with every library that it loads.
# A task's image may have no Python, or an older C library, and the agent's must not become that of the task's commands.
layer=$1 program=$2
read -r prefix < <(python3 -I -c 'import sys; print(sys.base_prefix)')
read -r library < <(python3 -I -c 'import os; print(os.path.dirname(os.__file__))')
read -r python < <(python3 -I -c 'import os, sys; print(os.path.realpath(sys.executable))')
copy=$layer/python/${library#"$prefix"/}
mkdir -p "$copy" "$layer/python/bin" "$layer/lib"
tar -C "$library" --exclude=./{site-packages,test,'config-*',sitecustomize.py} -c . | tar -x --no-same-owner -C "$copy"
cp "$python" "$layer/python/bin/python3"

# Those that a wheel brings along are in the layer already.
{ echo "$python"; find "$library/lib-dynload" "$layer/site" -name '*.so'; } | xargs -d '\n' ldd 2>/dev/null |
    sed -n 's|.*[[:space:]]\(/.*\) (0x.*|\1|p' | grep -v "^$layer/" | sort -u | xargs -d '\n' cp -fL -t "$layer/lib"
loader=$(ldd "$python" | sed -n 's|^[[:space:]]*/.*/\(ld-[^ /]*\) .*|\1|p')

cat >"$copy/sitecustomize.py" <<END
import site, sys
site.addsitedir("$layer/site")
sys.executable = "$layer/python/run"
END
cat >"$layer/python/run" <<END
#!/bin/sh
exec $layer/lib/$loader --library-path $layer/lib $layer/python/bin/python3 -I -X utf8 "\$@"
END
printf '#!/bin/sh\nexec %s "%s" "$@"\n' "$layer/python/run" "$layer/site/bin/$program" >"$layer/agent"
chmod +x "$layer/python/run" "$layer/agent"
"$layer/python/run" -m compileall -qq -j 0 "$copy" || true
