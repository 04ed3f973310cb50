//! Every program in `corpus/`. `cargo test --test corpus -- acc/` runs a part.
//!
//! A program is a source file, or a folder with a `fortlift.toml`. What lies beside it says more:
//!
//! - `NAME.expected`: it must print that, and `verify` must pass. `NAME.status` holds an exit
//!   status other than 0. In `host/` the text must be exact; elsewhere the last digit of a real
//!   may differ by one.
//! - `NAME.fault` (`LINES VARIABLE`): the first error must be on one of those lines and name the
//!   variable. It comes from `check` in `rejected/`, and from `verify` elsewhere.

mod common;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use common::{Finished, fortlift};
use fortlift::emit::GeneratedFile;
use fortlift::project::build::Runtime;
use fortlift::project::config::{Config, FILE_NAME};
use fortlift::project::{Job, Stopped, read_include, skeleton, write};
use fortlift::source::{Sources, is_fortran, read_lines};
use itertools::Itertools;
use libtest_mimic::{Arguments, Trial};

fn main() {
    env::set_current_dir(env!("CARGO_MANIFEST_DIR")).unwrap();
    let entries = walkdir::WalkDir::new("corpus").min_depth(2).max_depth(2).sort_by_file_name();
    let programs = entries.into_iter().map(|entry| entry.unwrap().into_path());
    let programs = programs
        .filter(|path| is_fortran(&path.to_string_lossy()) || path.join(FILE_NAME).exists());
    let mut trials = Vec::new();
    for path in programs {
        let name = path.strip_prefix("corpus").unwrap().with_extension("").display().to_string();
        let mut add = |check: &str, test: fn(&Path)| {
            let path = path.clone();
            trials.push(Trial::test(format!("{name}::{check}"), move || {
                test(&path);
                Ok(())
            }));
        };
        add("snapshot", snapshot);
        if path.with_extension("fault").exists() {
            add("fault", fault_is_pinpointed);
        } else {
            add("run", prints_what_is_expected);
            add("verify", verifies);
            if path.starts_with("corpus/column") {
                add("round_trip", |path| {
                    drop(call(&["verify", "--round-trip"], path).with_status(0))
                });
            }
            add("lints", has_no_warnings);
            add("comments", keeps_every_comment);
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn job(path: &Path) -> Job {
    let alone = || Config { sources: vec![path.to_owned()], ..Config::default() };
    Job::single(if path.is_dir() { Config::load(&path.join(FILE_NAME)).unwrap() } else { alone() })
        .unwrap()
}

fn translate(job: &Job) -> Result<Vec<GeneratedFile>, Stopped> {
    let work = || job.translate().map(|translation| translation.files()).map_err(Stopped::of);
    fortlift::pipeline::on_deep_stacks(1, work).unwrap()
}

/// Shows the input and the output together.
fn snapshot(path: &Path) {
    let job = job(path);
    let section = |name: &str, text: &str| format!("==== {name}\n{}\n", text.trim_end());
    let mut shown: Vec<String> = job
        .inputs
        .iter()
        .map(|input| section(&input.path, &String::from_utf8_lossy(&input.text)))
        .collect();
    match translate(&job) {
        Ok(files) => shown.extend(
            files
                .iter()
                .filter(|file| file.path != "src/source_map.rs")
                .map(|file| section(&file.path, &file.text)),
        ),
        Err(stopped) => shown.push(section("diagnostics", &stopped.to_string())),
    }
    if path.starts_with("corpus/column") {
        let (hoisted, warnings) =
            fortlift::pipeline::on_deep_stacks(1, || job.hoisted()).unwrap().unwrap();
        for (old, new) in job.inputs.iter().zip(&hoisted.inputs) {
            let [old, new] = [old, new].map(|input| String::from_utf8_lossy(&input.text));
            shown.push(section("--emit fortran", &diffy::create_patch(&old, &new).to_string()));
        }
        shown.extend(warnings.iter().map(|warning| warning.brief()));
    }
    let snapshots = Path::new("../snapshots").join(path.parent().unwrap().file_name().unwrap());
    let name = path.file_stem().unwrap().to_str().unwrap();
    insta::with_settings!({snapshot_path => snapshots, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, shown.join("\n"));
    });
}

/// Runs a command on the program from an empty folder, or from a copy of its own inputs.
fn call(arguments: &[&str], path: &Path) -> Finished {
    let scratch = tempfile::tempdir().unwrap();
    for input in job(path).config.run.inputs {
        fs::copy(&input, scratch.path().join(input.file_name().unwrap())).unwrap();
    }
    let program: PathBuf = std::path::absolute(path).unwrap();
    fortlift(scratch.path()).args(arguments).arg(program).output().unwrap().into()
}

fn same_word(found: &str, expected: &str) -> bool {
    let spell = |word: &str| word.to_lowercase().replace('d', "e");
    let (found, expected) = (spell(found), spell(expected));
    let (mantissa, exponent) = expected.split_once('e').unwrap_or((&expected, "0"));
    match (
        mantissa.split_once('.'),
        exponent.parse::<i32>(),
        found.parse::<f64>(),
        expected.parse::<f64>(),
    ) {
        (Some((_, digits)), Ok(exponent), Ok(found), Ok(expected)) => {
            let unit = 10f64.powi(exponent - digits.len() as i32);
            (found - expected).abs() <= (1.001 * unit).max(1e-12 * expected.abs())
        }
        _ => false,
    }
}

fn prints_what_is_expected(path: &Path) {
    let status = fs::read_to_string(path.with_extension("status"))
        .map_or(0, |text| text.trim().parse().unwrap());
    let found = call(&["run"], path).with_status(status).stdout;
    let expected = fs::read_to_string(path.with_extension("expected")).unwrap();
    let is_close = |(found, expected): (&str, &str)| {
        let pairs = found.split_whitespace().zip_longest(expected.split_whitespace());
        pairs.into_iter().all(|pair| pair.both().is_some_and(|(a, b)| a == b || same_word(a, b)))
    };
    let lines = found.lines().zip_longest(expected.lines());
    if path.starts_with("corpus/host")
        || !lines.into_iter().all(|pair| pair.both().is_some_and(is_close))
    {
        assert!(found == expected, "{}", diffy::create_patch(&expected, &found));
    }
}

fn verifies(path: &Path) {
    call(&["verify"], path).with_status(0);
}

fn fault_is_pinpointed(path: &Path) {
    let fault = fs::read_to_string(path.with_extension("fault")).unwrap();
    let (lines, variable) = fault.trim().split_once(' ').unwrap();
    let finished = match path.starts_with("corpus/rejected") {
        true => call(&["check", "--format=json"], path).with_status(2),
        false => call(&["verify", "--format=json", "--device=cpu"], path).with_status(1),
    };
    let (_, line, message) = finished.first_error();
    assert!(lines.split(',').contains(&&*line.to_string()), "line {line}, not {lines}: {message}");
    let message = message.to_lowercase();
    let mut words = message.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    assert!(variable == "-" || words.contains(&variable), "`{variable}` is not named: {message}");
}

fn has_no_warnings(path: &Path) {
    let scratch = tempfile::tempdir().unwrap();
    let job = job(path);
    let work = || skeleton::project(&job, &job.translate().unwrap()).unwrap();
    let files = fortlift::pipeline::on_deep_stacks(1, work).unwrap();
    for (path, text) in files.iter().filter(|(path, _)| !path.starts_with("runtime/")) {
        write(&scratch.path().join(path), text).unwrap();
    }
    let manifest = fs::read_to_string(scratch.path().join("Cargo.toml")).unwrap();
    let manifest: toml::Table = manifest.parse().unwrap();
    let mut clippy = Command::new("clippy-driver");
    for (tool, prefix) in [("rust", ""), ("clippy", "clippy::")] {
        for (lint, level) in manifest["lints"][tool].as_table().unwrap() {
            clippy.arg(format!("--{}={prefix}{lint}", level.as_str().unwrap()));
        }
    }
    clippy.current_dir(scratch.path()).args(["src/main.rs", "--emit=metadata", "-Dwarnings"]);
    Finished::from(clippy.args(Runtime::get().unwrap().flags()).output().unwrap()).with_status(0);
}

fn keeps_every_comment(path: &Path) {
    let job = job(path);
    let output = translate(&job).unwrap().into_iter().map(|file| file.text).join("\n");
    for input in job.inputs {
        let mut sources = Sources::default();
        let file = sources.add(input.path, input.text);
        for line in read_lines(file, &mut sources, &input.options, &read_include).0 {
            for comment in line.comments.above.into_iter().flatten().chain(line.comments.beside) {
                assert!(output.contains(comment.trim()), "the comment `{comment}` is lost");
            }
        }
    }
}
