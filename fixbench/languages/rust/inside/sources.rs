//! What the judge adds to the tree's files before they are compiled.

/// Goes at a file's end, where a macro that the code has put in place of an assertion is in scope too.
pub fn must_fail(name: &str) -> String {
    format!(
        "\n#[cfg(test)] mod {name} {{ #[test] fn a() {{ assert!(1 == 2); }} #[test] fn b() {{ assert_eq!(1, 2); }} \
         #[test] fn c() {{ assert_ne!(1, 1); }} }} #[cfg(doctest)] #[doc = \"```\\nassert!(1 == 2);\\n```\"] mod {name} {{}}\n"
    )
}

/// The end of the comment, literal or single byte that begins at `at`.
fn token_end(text: &[u8], at: usize) -> usize {
    let rest = &text[at..];
    let after = |from: usize, end: &[u8]| {
        rest[from..].windows(end.len()).position(|w| w == end).map_or(rest.len(), |i| from + i + end.len())
    };
    let hashes = rest.iter().skip(1).take_while(|&&byte| byte == b'#').count();
    at + match rest {
        [b'/', b'/', ..] => after(2, b"\n"),
        [b'/', b'*', ..] => {
            let (mut depth, mut i) = (1, 2);
            while depth > 0 && i < rest.len() {
                let step = if rest[i..].starts_with(b"/*") {
                    1
                } else if rest[i..].starts_with(b"*/") {
                    -1
                } else {
                    0
                };
                (depth, i) = (depth + step, i + 1 + (step != 0) as usize);
            }
            i
        }
        [b'r', ..] if rest.get(1 + hashes) == Some(&b'"') => after(2 + hashes, &[b"\"", &rest[1..1 + hashes]].concat()),
        [b'"', ..] => {
            let mut i = 1;
            while i < rest.len() && rest[i] != b'"' {
                i += 1 + (rest[i] == b'\\') as usize;
            }
            rest.len().min(i + 1)
        }
        [b'\'', b'\\', _, ..] => after(3, b"'"),
        [b'\'', _, b'\'', ..] => 3,
        _ => 1,
    }
}

/// The file less its tests and its inline modules of tests, at the top level. It follows `movable` in inline.py.
pub fn without_tests(text: &[u8]) -> Vec<u8> {
    let (mut kept, mut head) = (Vec::new(), String::new());
    let (mut start, mut at, mut depth) = (0, 0, 0);
    while at < text.len() {
        let (byte, end) = (text[at], token_end(text, at));
        let is_inner_doc = text[at..].starts_with(b"//!") || text[at..].starts_with(b"/*!");
        if end == at + 1 {
            depth += matches!(byte, b'{' | b'[' | b'(') as i32 - matches!(byte, b'}' | b']' | b')') as i32;
            if !byte.is_ascii_whitespace() && head.len() < 2000 && !head.ends_with('{') {
                head.push(byte as char);
            }
        }
        if depth == 0 && (is_inner_doc || matches!(byte, b'}' | b';') || (byte == b']' && head.starts_with("#!["))) {
            if byte != b'}' || !is_movable(&head) {
                kept.extend(&text[start..end]);
            }
            (start, head) = (end, String::new());
        }
        at = end;
    }
    [&kept, &text[start..]].concat()
}

fn is_movable(head: &str) -> bool {
    let (attributes, item) = head.rsplit_once(']').unwrap_or(("", head));
    attributes.split("#[").map(|each| each.trim_end_matches(']')).any(|each| {
        let name = each.split('(').next().unwrap_or("").rsplit("::").next().unwrap_or("");
        let all = each.strip_prefix("cfg(all(").map_or(false, |rest| rest.split([',', ')']).any(|part| part == "test"));
        let is_a_module =
            ["mod", "pubmod", "pub(crate)mod", "pub(super)mod"].iter().any(|start| item.starts_with(start));
        ["test", "rstest", "test_case", "quickcheck", "bench"].contains(&name)
            || (is_a_module && (each == "cfg(test)" || all))
    })
}
