# JUnit XML -> a judge's rows, with \001 for NUL. Each report ends with "<\002". One that is cut off counts for nothing.
# Tests that share an id have the worst status of any of them.
BEGIN { RS = "<"; split("pass skip fail", names, " "); PASS = 1; SKIP = 2; FAIL = 3 }

/^\002/ {
    if (!depth && !closer && !damaged) for (i = 1; i <= count; i++) {
        if (statuses[i] > worst[ids[i]]) { worst[ids[i]] = statuses[i]; output[ids[i]] = texts[i] }
    }
    depth = count = damaged = in_test = 0; closer = ""
    next
}
closer { raw("<" $0); next }
/^!\[CDATA\[/ { closer = "]]>"; raw(substr($0, 9)); next }
/^!--/ { closer = "-->"; raw(substr($0, 4)); next }
NR == 1 || /^[?!]/ { next }
{
    if (!match($0, /^([^>"']|"[^"]*"|'[^']*')*>/)) { damaged = 1; next }
    tag = substr($0, 1, RLENGTH - 1); rest = substr($0, RLENGTH + 1)
    element = tag; sub(/^\//, "", element); sub(/[ \t\r\n\/].*/, "", element)
    if (tag !~ /^\//) { open[++depth] = element; begin(element, tag) }
    if (tag ~ /^\/|\/$/) {
        if (open[depth--] != element) damaged = 1
        if (element == "testcase") in_test = 0
    }
    if (in_test && rest ~ /[^ \t\r\n]/) note(decoded(rest))
}
END {
    for (id in worst) printf "%s\001%s\001.\001\001%s\001", names[worst[id]], id, worst[id] == PASS ? "" : output[id]
}

function begin(element, tag,    said) {
    if (element == "testcase") {
        ids[++count] = plain(attribute(tag, "classname") "::" attribute(tag, "name")); texts[count] = ""; in_test = 1
        said = tolower(attribute(tag, "status") " " attribute(tag, "result"))
        statuses[count] = said ~ /fail|error/ ? FAIL : said ~ /notrun|disabled|skip|suppressed|ignored|pending/ ? SKIP : PASS
    } else if (in_test && element ~ /^(failure|error|skipped|(flaky|rerun)(Failure|Error))$/) {
        statuses[count] = element == "skipped" && statuses[count] != FAIL ? SKIP : FAIL
        if ((said = attribute(tag, "message")) != "") note(said "\n")
    }
}
function raw(text,    end) {
    end = index(text, closer)
    if (in_test && closer == "]]>") note(end ? substr(text, 1, end - 1) : text)
    if (end) closer = ""
}
# The end of a long output is kept, since a failure is usually told last.
function note(text) { text = texts[count] text; texts[count] = length(text) > 4000 ? substr(text, length(text) - 3999) : text }
function attribute(tag, name,    pair) {
    while (match(tag, /[^ \t\r\n=]+[ \t\r\n]*=[ \t\r\n]*("[^"]*"|'[^']*')/)) {
        pair = substr(tag, RSTART, RLENGTH - 1); tag = substr(tag, RSTART + RLENGTH)
        if (match(pair, "^" name "[ \t\r\n]*=[ \t\r\n]*.")) return decoded(substr(pair, RLENGTH + 1))
    }
    return ""
}
# On one line, and the same wherever the tree is.
function plain(id,    at) {
    while ((at = index(id, ENVIRON["TREE"] "/"))) id = substr(id, 1, at - 1) substr(id, at + length(ENVIRON["TREE"]) + 1)
    gsub(/[\t\r\n]/, " ", id)
    return id
}
function decoded(text,    done, name, code, i) {
    if (length(text) > 20000) text = substr(text, length(text) - 19999)
    while (match(text, /&(lt|gt|amp|quot|apos|#[0-9]+|#x[0-9a-fA-F]+);/)) {
        name = tolower(substr(text, RSTART + 1, RLENGTH - 2)); done = done substr(text, 1, RSTART - 1)
        text = substr(text, RSTART + RLENGTH); code = substr(name, 2) + 0
        if (name ~ /^#x/) { code = 0; for (i = 3; i <= length(name); i++) code = code * 16 + index("123456789abcdef", substr(name, i, 1)) }
        done = done (name ~ /^#/ ? utf8(code) : name == "lt" ? "<" : name == "gt" ? ">" : name == "amp" ? "&" : name == "quot" ? "\"" : "'")
    }
    return done text
}
function utf8(code,    tail, room) {
    if (code < 128 || code > 1114111) return code < 9 || code > 127 ? "?" : sprintf("%c", code)
    for (room = 64; code >= room; room /= 2) { tail = sprintf("%c", 128 + code % 64) tail; code = int(code / 64) }
    return sprintf("%c", 256 - 2 * room + code) tail
}
