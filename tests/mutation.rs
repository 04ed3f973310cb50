//! Breaks the kernels of the corpus in small ways, and counts how many breaks `verify` catches.
//!
//! `MUTANTS=300 cargo test --test mutation -- --nocapture` is the full run.

use std::path::{Path, PathBuf};

use fortlift::pipeline::on_deep_stacks;
use fortlift::project::build::Profile;
use fortlift::project::config::Config;
use fortlift::project::device::Device;
use fortlift::project::{Job, Status, digest, write};
use fortlift::source::is_fortran;
use fortlift::verify::{Staging, files};
use itertools::Itertools;
use rayon::prelude::*;

/// Operators, indices, bounds and constants.
const CHANGES: [(&str, &str); 14] = [
    (" + ", " - "),
    (" - ", " + "),
    (" * ", " + "),
    (" / ", " * "),
    (" += ", " -= "),
    (" <= ", " < "),
    (" > ", " >= "),
    (" == ", " != "),
    ("(i, ", "(i + 1, "),
    ("(i)", "(i - 1)"),
    ("(k)", "(k + 1)"),
    ("{1, ", "{2, "),
    (".5", ".5001"),
    (".0", ".01"),
];

struct Mutant<'a> {
    job: &'a Job,
    path: String,
    /// From 0.
    line: usize,
    text: String,
}

fn mutants(job: &Job) -> Vec<Mutant<'_>> {
    let mut mutants = Vec::new();
    for file in
        job.translate().unwrap().files().into_iter().filter(|file| file.path.ends_with(".cu"))
    {
        for (line, whole) in file.text.lines().enumerate().filter(|(_, text)| text.starts_with(' '))
        {
            let code = whole.split("//").next().unwrap().trim_end();
            let changed = CHANGES
                .iter()
                .filter(|(old, _)| code.contains(old))
                .map(|(old, new)| code.replacen(old, new, 1));
            let is_store = code.split_once(" = ").is_some_and(|(target, _)| target.ends_with(')'))
                && code.ends_with(';');
            let texts = changed.chain(is_store.then(|| ";".to_owned()));
            mutants.extend(texts.map(|text| Mutant { job, path: file.path.clone(), line, text }));
        }
    }
    mutants
}

fn stage(job: &Job, project: Option<&Path>, folder: PathBuf) -> Staging {
    let staging = Staging::new(job, project, folder).unwrap();
    staging.link(Profile::Quick).unwrap();
    staging
}

/// Whether `verify` fails. `None` for a mutant that does not compile, or changes no bit of any
/// recorded value or output.
fn is_caught(mutant: &Mutant) -> Option<bool> {
    let scratch = tempfile::tempdir().unwrap();
    let project = scratch.path().join("project");
    for file in mutant.job.translate().unwrap().files() {
        let mut lines = file.text.split('\n').collect_vec();
        if file.path == mutant.path {
            lines[mutant.line] = &mutant.text;
        }
        write(&project.join(&file.path), lines.join("\n")).unwrap();
    }
    let broken = stage(mutant.job, Some(&project), scratch.path().join("broken"));
    let verdict = broken.prepared.verify(Device::Cpu).unwrap();
    if verdict.status == Status::Failed {
        return (verdict.messages[0].code != "nvrtc").then_some(true);
    }
    let whole = stage(mutant.job, None, scratch.path().join("whole"));
    let [broken, whole] = [broken, whole].map(|side| {
        side.prepared
            .execute(
                files::TRANSLATION,
                fortlift::verify::Watch::Everything,
                &[("FORTLIFT_DEVICE", "cpu")],
            )
            .unwrap()
    });
    (broken.stdout != whole.stdout || broken.trace != whole.trace).then_some(false)
}

#[test]
fn broken_kernels_are_caught() {
    let count = std::env::var("MUTANTS").map_or(8, |count| count.parse().unwrap());
    let folders = ["corpus/acc", "corpus/column", "corpus/cuf", "corpus/deepcopy"];
    let paths = folders
        .iter()
        .flat_map(|folder| std::fs::read_dir(folder).unwrap())
        .map(|entry| entry.unwrap().path());
    let job = |path| {
        let mut config = Config { sources: vec![path], ..Config::default() };
        config.verify.timeout = Some(20);
        Job::single(config).unwrap()
    };
    let jobs = paths.filter(|path| is_fortran(&path.to_string_lossy())).map(job).collect_vec();
    let results: Vec<bool> = on_deep_stacks(0, || {
        let mut all = jobs.iter().flat_map(mutants).collect_vec();
        all.sort_by_cached_key(|mutant| {
            digest([&mutant.job.name, &mutant.text, &mutant.line.to_string()])
        });
        let judge = |mutant: &Mutant| {
            let caught = is_caught(mutant)?;
            let Mutant { job, path, line, text } = mutant;
            println!(
                "{}: {} {path}:{}: {}",
                if caught { "caught" } else { "MISSED" },
                job.name,
                line + 1,
                text.trim()
            );
            Some(caught)
        };
        all[..count].par_iter().filter_map(judge).collect()
    })
    .unwrap();
    let caught = results.iter().filter(|&&caught| caught).count();
    println!("{count} mutants, {} had an effect, {caught} caught", results.len());
    assert!(results.len() * 3 >= count && caught * 100 >= results.len() * 98);
}
