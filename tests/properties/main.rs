//! Random programs print the same through fortlift as through gfortran.
//!
//! `FORTLIFT_SEEDS=100..200 cargo test --test properties` tries other seeds.

mod arrays;
mod columns;
#[path = "../common/mod.rs"]
mod common;
mod formats;
mod jumps;
mod levels;
mod reductions;
mod regions;
mod scalars;

use std::process::Command;

use common::{Finished, fortlift};
use fastrand::Rng;

/// Each case prints one line.
struct Generated {
    source: String,
    cases: Vec<String>,
}

fn seeds() -> std::ops::Range<u64> {
    let range = std::env::var("FORTLIFT_SEEDS").unwrap_or_else(|_| "0..2".to_owned());
    let (first, end) = range.split_once("..").expect("FORTLIFT_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn one_of<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn agrees_with_gfortran(generate: impl Fn(&mut Rng) -> Generated) {
    check(generate, false);
}

/// The cpu device runs a loop in order, so only `verify` shows that one was wrongly made parallel.
fn agrees_and_has_no_race(generate: impl Fn(&mut Rng) -> Generated) {
    check(generate, true);
}

fn check(generate: impl Fn(&mut Rng) -> Generated, verifies: bool) {
    for seed in seeds() {
        let Generated { source, cases } = generate(&mut Rng::with_seed(seed));
        let mut folder = tempfile::tempdir().unwrap();
        let path = folder.path().to_owned();
        folder.disable_cleanup(true);
        std::fs::write(path.join("random.f90"), source).unwrap();
        let run = |command: &mut Command| {
            Finished::from(command.current_dir(&path).output().unwrap()).with_status(0).stdout
        };
        println!("seed {seed}, in {}", path.display());
        run(Command::new("gfortran").args([
            "-w",
            "-fwrapv",
            "-ffree-line-length-none",
            "-fno-frontend-optimize",
            "random.f90",
        ]));
        let expected = run(&mut Command::new(path.join("a.out")));
        let got = Finished::from(fortlift(&path).args(["run", "random.f90"]).output().unwrap())
            .with_status(0)
            .stdout;
        for ((got, expected), case) in got.lines().zip(expected.lines()).zip(&cases) {
            assert_eq!(got, expected, "seed {seed}:\n{case}");
        }
        assert_eq!([got.lines().count(), expected.lines().count()], [cases.len(); 2]);
        if verifies {
            let verified = fortlift(&path).args(["verify", "random.f90"]).output().unwrap();
            Finished::from(verified).with_status(0);
        }
        folder.disable_cleanup(false);
    }
}

#[test]
fn scalar_expressions() {
    agrees_with_gfortran(scalars::program);
}

#[test]
fn array_statements_on_the_host() {
    agrees_with_gfortran(|rng| arrays::program(rng, None));
}

#[test]
fn array_statements_in_compute_regions() {
    agrees_with_gfortran(|rng| arrays::program(rng, Some(["serial", "kernels"])));
}

#[test]
fn column_programs() {
    agrees_and_has_no_race(columns::program);
}

#[test]
fn loops_over_levels() {
    agrees_with_gfortran(levels::program);
}

#[test]
fn regions_and_their_data() {
    agrees_and_has_no_race(regions::program);
}

#[test]
fn reductions_and_flags() {
    agrees_and_has_no_race(reductions::program);
}

#[test]
fn jumps() {
    agrees_with_gfortran(jumps::program);
}

#[test]
fn formatted_output() {
    agrees_with_gfortran(formats::output);
}

#[test]
fn formatted_and_list_input() {
    agrees_with_gfortran(formats::input);
}
