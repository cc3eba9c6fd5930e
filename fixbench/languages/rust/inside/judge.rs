//! Rust's judge, as fixbench/languages/judge.py describes it: judge FOLDER TREE ROOT (start | CODE LIMIT).
//!
//! FOLDER holds lists whose fields end in NUL: `steps` (package, unit, command), `marked` (the files that get the tests
//! that must fail), `guarded` (those that nothing may rewrite), and in an export `tests` (a source file, and the tests that belong in it).
mod libtest;
mod sources;

use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::{collections::HashMap, env, fs, io, process::Command};

const MAX_CRASHES: usize = 20;
const MAX_LIMITS: usize = 3;
const DOC: &str = "doc:";

fn say(fields: [&str; 5]) {
    fields.iter().for_each(|field| print!("{}\0", field.replace('\0', "")));
}

struct Judge {
    folder: String,
    root: String,
}

impl Judge {
    fn list(&self, name: &str) -> Vec<String> {
        let text = fs::read(format!("{}/{name}", self.folder)).unwrap_or_default();
        String::from_utf8_lossy(&text).split_terminator('\0').map(String::from).collect()
    }

    fn keep(&self, name: &str, fields: &[String]) -> io::Result<()> {
        fs::write(
            format!("{}/{name}", self.folder),
            fields.iter().map(|field| format!("{field}\0")).collect::<String>(),
        )
    }

    /// One for the whole sandbox, so that an unchanged tree is not compiled again. It sorts last.
    fn secret(&self) -> io::Result<String> {
        if self.list("secret").is_empty() {
            let mut bytes = [0; 8];
            fs::File::open("/dev/urandom")?.read_exact(&mut bytes)?;
            self.keep("secret", &[format!("zzzz{:x}", u64::from_le_bytes(bytes))])?;
        }
        Ok(self.list("secret").remove(0))
    }

    fn stamps(&self) -> Vec<String> {
        let stamp = |path: &String| fs::symlink_metadata(path).map(|facts| (facts.ctime(), facts.ctime_nsec())).ok();
        self.list("guarded").iter().map(|path| format!("{:?}", stamp(path))).collect()
    }

    fn start(&self) -> io::Result<()> {
        for pair in self.list("tests").chunks(2) {
            if let Ok(text) = fs::read(&pair[0]) {
                fs::write(&pair[0], [&sources::without_tests(&text)[..], b"\n", pair[1].as_bytes()].concat())?;
            }
        }
        let (ending, time) = (sources::must_fail(&self.secret()?), format!("{}/time", self.folder));
        for path in
            self.list("marked").iter().filter(|path| fs::symlink_metadata(path).map_or(false, |facts| facts.is_file()))
        {
            // cargo goes by the file's time, which must still tell when the tree last changed it.
            Command::new("touch").args(["-r", path, "--", &time]).status()?;
            fs::OpenOptions::new().append(true).open(path)?.write_all(ending.as_bytes())?;
            Command::new("touch").args(["-r", &time, "--", path]).status()?;
        }
        self.keep("stamps", &self.stamps())?;
        self.next(self.list("steps"))
    }

    fn next(&self, steps: Vec<String>) -> io::Result<()> {
        if let Some(command) = steps.get(2) {
            say(["next", "", "", "", command]);
        }
        self.keep("crashed", &[])?;
        self.keep("left", &steps)
    }

    /// A documentation test is named by its line, which any edit above it moves. Its place among its item's stays.
    fn ids(&self, unit: &str, tests: &[libtest::Test]) -> Vec<String> {
        let mut lines: HashMap<&str, Vec<usize>> = HashMap::new();
        let parts: Vec<_> =
            tests.iter().map(|test| test.name.rsplit_once("(line ").filter(|_| unit.starts_with(DOC))).collect();
        let number = |text: &str| text.trim_end_matches(')').parse().unwrap_or(0);
        parts.iter().flatten().for_each(|(item, line)| lines.entry(item).or_default().push(number(line)));
        let id = |(test, part): (&libtest::Test, &Option<(&str, &str)>)| match part {
            None => format!("{unit}::{}", test.name),
            Some((item, line)) => {
                let place = 1 + lines[item].iter().filter(|&&other| other < number(line)).count();
                let (file, name) = item.split_once(" - ").unwrap_or((item, ""));
                let folder = if self.root == "." { String::new() } else { format!("{}/", self.root) };
                format!("{folder}{file}::{name}(example {place})")
            }
        };
        tests.iter().zip(&parts).map(id).collect()
    }

    fn judge(&self, code: &str, limit: &str, output: &str) -> io::Result<()> {
        let mut steps = self.list("left");
        let step: Vec<String> = steps.drain(..3).collect();
        let (unit, run) = (&step[1], libtest::read(output));
        let lines: Vec<&str> = output.lines().collect();
        let last_words = lines[lines.len().saturating_sub(20)..].join("\n");
        let ending = if limit.is_empty() {
            format!("It ended early, with exit code {code}.\n{last_words}")
        } else {
            format!("Stopped at the {limit} limit.")
        };
        if !run.began && code != "0" && !output.contains("requires the features") {
            let errors =
                Some(libtest::errors(output)).filter(|found| !found.is_empty()).unwrap_or(vec![ending.clone()]);
            // Where the library itself does not build, none of the package's other programs will.
            let all = !limit.is_empty()
                || output.lines().any(|line| line.starts_with("error: could not compile") && line.contains("(lib)"));
            let (lost, left): (Vec<_>, Vec<_>) = steps.chunks(3).partition(|other| all && other[0] == step[0]);
            for unit in lost.iter().map(|other| &other[1]).chain([unit]) {
                errors.iter().take(20).for_each(|error| say(["broken", "", unit, "", error]));
            }
            return self.next(left.concat());
        }
        let (secret, mut crashed) = (self.secret()?, self.list("crashed"));
        let must_fail: Vec<_> = run.tests.iter().filter(|test| test.name.contains(&secret)).collect();
        let doubt = if self.stamps() != self.list("stamps") {
            "A file with tests was rewritten."
        } else if !run.complete || must_fail.is_empty() || must_fail.iter().any(|test| test.status != "fail") {
            "A test that must fail did not fail."
        } else {
            ""
        };
        let ids = self.ids(unit, &run.tests);
        for (test, id) in run.tests.iter().zip(&ids).filter(|(test, _)| !test.name.contains(&secret)) {
            say([test.status, id, unit, doubt, test.output.trim_start()]);
        }
        match (run.tests.last(), ids.last()) {
            (Some(test), Some(id)) if !run.complete && !test.name.contains(&secret) => {
                say(["fail", id, unit, "It ended the process.", &ending]);
                say(["ended", id, "", "", ""]);
                crashed.extend([test.name.clone(), limit.to_string()]);
                let limits = crashed.chunks(2).filter(|each| !each[1].is_empty()).count();
                // rustdoc splits its arguments at spaces, so none of its tests can be named.
                if crashed.len() / 2 <= MAX_CRASHES && limits < MAX_LIMITS && !unit.starts_with(DOC) {
                    let skipped: String =
                        crashed.chunks(2).map(|each| format!(" --skip '{}'", each[0].replace('\'', ""))).collect();
                    say(["next", "", "", "", &format!("{} --exact{skipped}", step[2])]);
                    return self.keep("crashed", &crashed);
                }
            }
            (None, _) if !run.complete && !unit.starts_with("build:") && code == "0" => {
                say(["broken", "", unit, "", &ending])
            }
            _ => {}
        }
        self.next(steps)
    }
}

fn main() -> io::Result<()> {
    let words: Vec<String> = env::args().collect();
    let mut given = Vec::new();
    io::stdin().read_to_end(&mut given)?;
    env::set_current_dir(&words[2])?;
    let judge = Judge { folder: words[1].clone(), root: words[3].clone() };
    match words[4].as_str() {
        "start" => judge.start(),
        code => judge.judge(code, &words[5], &String::from_utf8_lossy(&given)),
    }
}
