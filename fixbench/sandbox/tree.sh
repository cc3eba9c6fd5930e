# tree.sh STEP TREE SAVED HOME TMP [SPARED [SECOND]]: the steps with which a session fills and lists its folder.
# SAVED is a copy of TREE that no command works in. TMP may be empty, for a folder that must be left alone.
step=$1 tree=$2 saved=$3 home=$4 tmp=$5 spared=$6 used_second=$7
before=$saved.before now=$saved.now

empty() {
    for folder; do
        if [ -L "$folder" ] || [ ! -d "$folder" ]; then rm -f "$folder" && mkdir -p "$folder"; fi
    done
    find "$@" -mindepth 1 -delete 2>/dev/null || { chmod -R u+rwx "$@" || true; find "$@" -mindepth 1 -delete; }
}

# Waits for the file system's clock to move. All that was written so far is older than $now, and nothing later is.
tick() {
    : >"$before" >"$now"
    until : >"$now" && [ "$now" -nt "$before" ]; do :; done
}

# Follows no link and writes no file, so it works on a full disk. What a command made unreadable is opened again.
list() {
    find "$tree" \( -type d ! -perm -700 -exec chmod u+rwx {} \; -o -type f ! -perm -400 -exec chmod u+r {} \; -o -true \) \
        \( -type d -printf 'd 0 - %P\0' -o -printf '%y %s %m,%i,%C@ %P\0' \) 2>/dev/null || true
}

spare() {
    find "$tree" -type f -name "$spared" -printf './%P\0' | while IFS= read -rd '' file; do
        [ ! -d "$saved/${file%/*/*}" ] || printf '%s\0' "$file"
    done | tar -cf "$saved.spared" -C "$tree" --null -T -
}

reset() {
    [ -z "$spared" ] || spare 2>/dev/null || spared=
    empty "$tree" "$home" ${tmp:+"$tmp"}
    cp -Rp "$saved/." "$tree"
    [ -z "$spared" ] || tar -xf "$saved.spared" --no-same-owner --skip-old-files -C "$tree"
    list
    tick # So that any later write gives a file another change time than the listed one.
}

put() {
    tick
    until second=$(stat -c %Y "$now") && [ "$second" != "$used_second" ]; do sleep 0.05 && tick; done
    tar -xf - --no-same-owner -C "$saved"
    # One time for all, so that the order of the archive makes no file look older than another.
    find "$saved" -cnewer "$before" -exec touch -h -r "$now" {} +
    reset
    echo "$second"
}

remove() {
    cd "$saved"
    xargs -0 rm -f
    find . -mindepth 1 -type d -empty -delete
}

save() {
    empty "$saved"
    cp -Rp "$tree/." "$saved"
    tick
}

[ -d "$saved" ] || mkdir -p "$saved"
"$step"
