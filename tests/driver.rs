//! What a translated program asks of the CUDA driver, as a stand-in for one sees it.

mod common;

use std::process::Command;

use common::{Finished, fortlift};

const STEPS: usize = 3000;
const UPDATE_EVERY: usize = 700;

/// Three kernels a step, one of whose arguments changes, and now and then a transfer.
fn stepping() -> String {
    let kernel = |target: &str, value: &str| {
        format!("!$acc serial\n{target}(1) = {value}\n!$acc end serial\n")
    };
    format!(
        "program p\ninteger :: a(1), b(1), c(1), step, seven = 7\n!$acc data create(a, b, c)\n\
         do step = 1, {STEPS}\n{}{}{}!$acc update device(a) if(mod(step, {UPDATE_EVERY}) == 0)\n\
         end do\n!$acc end data\nend\n",
        kernel("a", "seven"),
        kernel("b", "step"),
        kernel("c", "seven"),
    )
}

fn run_on_stand_in(driver_version: &str, environment: &[(&str, &str)]) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    let driver = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/stand_in_driver.cpp");
    let mut build = Command::new("c++");
    build.args(["-shared", "-fPIC", "-o", "libcuda.so", driver]).current_dir(&folder);
    Finished::from(build.output().unwrap()).with_status(0);
    std::fs::write(folder.path().join("p.f90"), stepping()).unwrap();
    let mut run = fortlift(folder.path());
    run.args(["run", "p.f90", "--device", "gpu"]).envs(environment.iter().copied());
    run.env_remove("FORTLIFT_QUICK").env("LD_LIBRARY_PATH", folder.path());
    Finished::from(run.env("DRIVER_VERSION", driver_version).output().unwrap())
}

#[test]
fn graphs_keep_the_order_and_arguments_of_launches() {
    let log = run_on_stand_in("13000", &[]).with_status(0).stdout;
    let mut expected = vec!["device 0".to_owned()];
    for step in 1..=STEPS {
        expected.extend(["p_a_ 7".to_owned(), format!("p_b_ {step}"), "p_c_ 7".to_owned()]);
        expected.extend((step % UPDATE_EVERY == 0).then(|| "copy".to_owned()));
    }
    expected.push("wait".to_owned());
    itertools::assert_equal(log.lines().filter(|line| *line != "graph"), expected);
    assert!(log.contains("graph"));
}

#[test]
fn ranks_on_a_node_take_its_gpus_in_turn() {
    let ranks = [("OMPI_COMM_WORLD_LOCAL_RANK", "6"), ("SLURM_LOCALID", "0")];
    assert!(run_on_stand_in("13000", &ranks).with_status(0).stdout.starts_with("device 2\n"));
}

#[test]
fn an_old_driver_is_named() {
    let stderr = run_on_stand_in("11080", &[]).with_status(3).stderr;
    assert!(stderr.contains("the driver is for CUDA 11, and 12 or later is needed"), "{stderr}");
}
