//! Reading what cargo, the compiler and the test harness print.

pub struct Test {
    pub name: String,
    pub status: &'static str,
    pub output: String,
}

pub struct Run {
    pub tests: Vec<Test>,
    /// Each harness that began also ended, and counted the passes that were read here.
    pub complete: bool,
    pub began: bool,
}

/// A test's own output may come between its name and its status, so the closing list of failures decides.
pub fn read(output: &str) -> Run {
    let mut tests: Vec<Test> = Vec::new();
    let (mut open, mut began, mut counted, mut in_failures) = (false, false, 0, false);
    let mut speaking = None;
    for line in output.lines() {
        let running = line.strip_prefix("running ").and_then(|rest| rest.split_once(" test"));
        if !open {
            open = running.map_or(false, |(count, _)| count.parse::<usize>().is_ok());
            began |= open;
        } else if let Some(rest) = line.strip_prefix("test result: ") {
            counted += rest.split(' ').nth(1).and_then(|count| count.parse().ok()).unwrap_or(0);
            (open, in_failures, speaking) = (false, false, None);
        } else if line == "failures:" {
            (in_failures, speaking) = (true, None);
        } else if in_failures {
            let header = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
            let named = |name: &str| tests.iter().position(|test| test.name == name);
            if let Some(place) = header.and_then(named) {
                speaking = Some(place);
            } else if let Some(place) = speaking {
                tests[place].output += &format!("{line}\n");
            } else if let Some(place) = line.strip_prefix("    ").and_then(named) {
                tests[place].status = "fail";
            }
        } else if let Some((name, said)) = line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... ")) {
            let name = [" - should panic", " - compile fail", " - compile"]
                .iter()
                .fold(name, |name, end| name.trim_end_matches(end));
            let status = if said.starts_with("ignored") {
                "skip"
            } else if said == "FAILED" {
                "fail"
            } else {
                "pass"
            };
            tests.push(Test { name: name.to_string(), status, output: String::new() });
        }
    }
    let passed = tests.iter().filter(|test| test.status == "pass").count();
    Run { complete: began && !open && passed == counted, began, tests }
}

/// The compiler's errors, each with the lines that explain it.
pub fn errors(output: &str) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    let mut within = false;
    for line in output.lines() {
        if line.starts_with("error") {
            within = !["error: could not compile", "error: aborting"].iter().any(|start| line.starts_with(start));
            found.extend(within.then(String::new));
        } else if ["warning", "For more information", "Some errors have"].iter().any(|start| line.starts_with(start)) {
            within = false;
        }
        if let (true, Some(last)) = (within, found.last_mut()) {
            *last += &format!("{line}\n");
        }
    }
    found
}
