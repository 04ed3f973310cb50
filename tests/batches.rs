//! `batch` and `bundle`.

mod common;

use std::process::{Command, Stdio};

use common::{BINARY, Finished, Folder};
use itertools::Itertools;

fn printing(number: usize) -> String {
    format!("program p{number}\n  print *, {number}\nend\n")
}

fn statuses(report: &serde_json::Value) -> Vec<String> {
    let programs = report["programs"].as_array().unwrap();
    programs
        .iter()
        .map(|entry| {
            format!("{} {}", entry["name"].as_str().unwrap(), entry["status"].as_str().unwrap())
        })
        .collect()
}

#[test]
fn one_failure_stops_nothing_and_blockers_rank_by_lines() {
    let long = format!("use netcdf_like\n{}end\n", "x = 1\n".repeat(20));
    let folder =
        Folder::with(&[("a.f90", &printing(1)), ("b<.f90", "real x[*]\nend\n"), ("c.f90", &long)]);
    let report = folder
        .fortlift("batch check . --format json --junit r.xml --html r.html")
        .with_status(2)
        .json();
    assert_eq!(statuses(&report), ["a passed", "b< rejected", "c rejected"]);
    assert_eq!(report["blockers"][0]["lines"], 22);
    assert_eq!(report["blockers"][1]["cause"], "a coarray is not supported");
    assert!(folder.read("r.xml").contains(r#"tests="3" failures="0" errors="2""#));
    assert!(["r.xml", "r.html"].iter().all(|name| folder.read(name).contains("b&#60;")));
}

#[test]
fn only_what_changed_is_redone() {
    let folder = Folder::with(&[
        ("a.f90", &printing(1)),
        ("b.f90", "include 'b.inc'\nend\n"),
        ("b.inc", "x = 1\n"),
    ]);
    let batch = |status| {
        folder
            .fortlift("batch translate a.f90 b.f90 -o out --format json")
            .with_status(status)
            .json()
    };
    assert_eq!(batch(0)["reused"], 0);
    assert!(folder.path("out/b/src/main.rs").exists());
    assert_eq!(batch(0)["reused"], 2);
    folder.write("b.inc", "x = (\n");
    let report = batch(2);
    assert_eq!(
        (&report["reused"], statuses(&report)),
        (&1.into(), vec!["a passed".to_owned(), "b rejected".to_owned()])
    );
}

#[test]
fn a_killed_batch_resumes() {
    // The third program waits for a file that appears only after the kill.
    let folder =
        Folder::with(&[("a.f90", &printing(1)), ("b.f90", &printing(2)), ("d.f90", &printing(4))]);
    let gate = folder.path("gate").display().to_string();
    let waiting = format!(
        "logical there\ndo\ninquire(file='{gate}', exist=there)\nif (there) exit\ncall sleep(1)\nend do\nend\n"
    );
    folder.write("c.f90", waiting);
    let arguments = "batch verify . --jobs 1 --device cpu --format json";
    let mut first = Command::new(BINARY)
        .current_dir(folder.path(""))
        .args(arguments.split(' '))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while !folder.path(".fortlift-batch/.results/b.json").exists() {
        assert!(first.try_wait().unwrap().is_none(), "the batch ended early");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    first.kill().unwrap();
    first.wait().unwrap();
    folder.write("gate", "");
    let report = folder.fortlift(arguments).with_status(0).json();
    assert_eq!(report["reused"], 2);
    assert_eq!(statuses(&report), ["a passed", "b passed", "c passed", "d passed"]);
}

#[test]
fn runs_share_an_empty_cache() {
    let program = "real a(9)\n!$acc parallel loop\ndo i = 1, 9\na(i) = i\nend do\nprint '(f4.1)', sum(a)\nend\n";
    let folder = Folder::with(&[("p.f90", program)]);
    let run = || {
        Finished::from(
            folder
                .command("run p.f90 --device cpu")
                .env("FORTLIFT_CACHE", folder.path("cache"))
                .output()
                .unwrap(),
        )
    };
    let runs = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(run)).map(|thread| thread.join().unwrap().with_status(0))
    });
    assert!(runs.iter().all(|run| run.stdout == "45.0\n"));
    assert_eq!(runs.iter().filter(|run| run.stderr.contains("building the runtime")).count(), 1);
}

#[test]
fn a_bundle_verifies_and_runs_elsewhere_with_no_compilers() {
    let reading = "open(9, file='deck')\nread(9, *) n\nprint '(i0)', n\nend\n";
    let folder =
        Folder::with(&[("src/a.f90", reading), ("src/b.f90", "stop 5\nend\n"), ("deck", "12\n")]);
    folder.fortlift("bundle src -o made --quick").with_status(0);
    std::fs::rename(folder.path("made"), folder.path("moved")).unwrap();
    std::fs::remove_dir_all(folder.path("src")).unwrap();
    let on_node = |arguments: &str| {
        let mut command = Command::new(folder.path("moved/fortlift"));
        command
            .current_dir(folder.path(""))
            .env_clear()
            .env("PATH", folder.path("nothing"))
            .env("HOME", folder.path("home"));
        Finished::from(command.args(arguments.split(' ')).output().unwrap())
    };
    assert_eq!(on_node("run moved --program a").with_status(0).stdout, "12\n");
    std::fs::remove_file(folder.path("deck")).unwrap();
    assert_eq!(
        statuses(&on_node("verify moved --format json").with_status(0).json()),
        ["a passed", "b passed"]
    );
    assert_eq!(
        statuses(&on_node("run moved --format json").with_status(1).json()),
        ["a passed", "b failed"]
    );
    let shards = ["0/2", "1/2"].map(|shard| {
        statuses(&on_node(&format!("verify moved --format json --shard {shard}")).json())
    });
    assert_eq!(shards.iter().flatten().join(", "), "a passed, b passed");
}

#[test]
fn a_bundle_does_not_take_over_a_folder() {
    let folder = Folder::with(&[("a.f90", &printing(1)), ("mine/fortlift", "notes")]);
    folder.fortlift("bundle a.f90 -o mine").with_status(2);
    assert_eq!(folder.read("mine/fortlift"), "notes");
}

/// Needs a cluster: `scripts/with-slurm cargo test --test batches -- --ignored`.
#[test]
#[ignore = "needs Slurm"]
fn a_job_array_verifies_a_batch() {
    let folder = Folder::with(&[
        ("a.f90", &printing(1)),
        ("b.f90", &printing(2)),
        ("c.f90", "x = (\nend\n"),
        ("d/fortlift.toml", "[run]\nranks = 2\n"),
        ("d/d.f90", "use mpi\ncall mpi_init(i)\nprint *, 4\ncall mpi_finalize(i)\nend\n"),
    ]);
    let report = folder
        .fortlift("batch verify . --slurm=--time=5 --tasks 2 --format json")
        .with_status(2)
        .json();
    assert_eq!(statuses(&report), ["a passed", "b passed", "c rejected", "d passed"]);
    let refused = folder
        .fortlift("batch verify a.f90 --fresh --slurm=--partition=none --format json")
        .with_status(3);
    assert!(refused.first_error().2.contains("invalid partition"));
}
