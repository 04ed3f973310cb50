//! Checks that the manual is true: runs `docs/migration.md`, and compares the README's example.

mod common;

use std::path::Path;
use std::process::Command;

use common::{BINARY, Finished, Folder, MPI_ON_ONE_MACHINE};
use itertools::Itertools;

#[test]
fn the_migration_guide_works() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (model, folder) = (root.join("corpus/apps/drizzle"), Folder::with(&[]));
    for entry in walkdir::WalkDir::new(&model)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        folder.write(
            entry.path().strip_prefix(&model).unwrap().to_str().unwrap(),
            std::fs::read(entry.path()).unwrap(),
        );
    }
    let guide = std::fs::read_to_string(root.join("docs/migration.md")).unwrap();
    assert!(guide.contains(&folder.read("fortlift.toml")));
    let commands =
        guide.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).join("");
    // A debug build is quicker.
    let script = commands
        .replace(" --release", "")
        .replace("part/target/release", "$CARGO_TARGET_DIR/debug");
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut shell = Command::new("sh");
    shell.current_dir(folder.path("")).args(["-ec", &script]).envs(MPI_ON_ONE_MACHINE);
    shell
        .env("PATH", path)
        .env("FORTLIFT_QUICK", "1")
        .env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/guide"));
    let output = Finished::from(shell.output().unwrap()).with_status(0).stdout;
    let answer = std::fs::read_to_string(model.with_extension("expected")).unwrap();
    assert_eq!(output.matches(&answer).count(), 2, "{output}");
    for part in
        ["hoisted into it", "out of date", "+  real(wp), parameter :: evaporation = 0.08_wp"]
    {
        assert!(output.contains(part), "{part} is not in:\n{output}");
    }
    assert!(folder.read("hoisted/physics.f90").contains("air%rain(i) = air%rain(i) + falling"));
}

#[test]
fn the_readme_shows_real_output() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let read = |path: &str| std::fs::read_to_string(root.join(path)).unwrap();
    let readme = read("README.md");
    let kernel = readme.split("```cpp\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(read("snapshots/column/column_work_array.snap").contains(kernel));
}
