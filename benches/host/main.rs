//! Host code against `gfortran -O2`: `cargo bench --bench host`.
//!
//! Each row of `kernels.f90` prints its name, its best time and a checksum, which must agree.

use std::process::Command;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/host/kernels.f90");
const ROUNDS: usize = 3;

fn output(command: &mut Command) -> String {
    let output = command.output().expect("the command starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    output(Command::new("gfortran").args(["-O2", SOURCE]).current_dir(&folder));
    let mut sides =
        [Command::new(folder.path().join("a.out")), Command::new(env!("CARGO_BIN_EXE_fortlift"))];
    sides[1].args(["run", SOURCE]).env_remove("FORTLIFT_QUICK");
    let mut rows = indexmap::IndexMap::<String, ([f64; 2], String)>::new();
    for side in (0..2).cycle().take(2 * ROUNDS) {
        for line in output(sides[side].current_dir(&folder)).lines() {
            let [name, seconds, checksum] = line.split_whitespace().collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let (best, expected) =
                rows.entry(name.to_owned()).or_insert(([f64::MAX; 2], checksum.to_owned()));
            assert_eq!(checksum, expected, "{name}");
            best[side] = best[side].min(seconds.parse().unwrap());
        }
    }
    println!("{:16} {:>11} {:>11} {:>6}", "", "gfortran ms", "fortlift ms", "ratio");
    for (name, ([theirs, ours], _)) in &rows {
        println!("{name:16} {:11.1} {:11.1} {:6.2}", theirs * 1e3, ours * 1e3, ours / theirs);
    }
    let loops = rows.iter().filter(|(name, _)| !name.starts_with("io_"));
    let logarithms: Vec<f64> = loops.map(|(_, ([theirs, ours], _))| (ours / theirs).ln()).collect();
    println!(
        "geometric mean of the loops: {:.2}",
        (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
    );
}
