"""A small Rust package with one fix, whose new test is inside the source file."""

LIBRARY = """#![deny(warnings)]
pub mod names;

/// ```
/// assert_eq!(bill::share(4, 2), 2);
/// ```
pub fn share(cents: u32, people: u32) -> u32 {
    cents / people
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn divides() {
        assert_eq!(share(4, 2), 2);
    }
}
"""
NAMES = """fn unused() {}

/// ```
/// assert_eq!(bill::names::spelled(1), "1");
/// ```
pub fn spelled(cents: u32) -> String {
    itoa::Buffer::new().format(cents).to_string()
}
"""
NEW_TEST = "\n    #[test]\n    fn loses_no_cent() {\n        assert_eq!(share(5, 2), 3);\n    }\n"
FIXED = LIBRARY.replace("cents / people", "cents.div_ceil(people)")
COMMITS = (
    {
        "Cargo.toml": '[package]\nname = "bill"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
        "src/lib.rs": LIBRARY,
        "src/names.rs": NAMES,
        "tests/whole.rs": "#[test]\nfn keeps_all() {\n    assert_eq!(bill::share(7, 1), 7);\n}\n",
    },
    {"src/lib.rs": FIXED.removesuffix("}\n") + NEW_TEST + "}\n"},
)
