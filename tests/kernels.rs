//! What the optimisations do and refuse, and how the device behaves at its edges.

mod common;

use std::path::Path;

use common::{Finished, fortlift};

fn in_corpus(arguments: &[&str], team: Option<&str>) -> Finished {
    let mut command = fortlift(&Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus"));
    command.args(arguments).envs(team.map(|size| ("FORTLIFT_TEAM", size)));
    Finished::from(command.output().unwrap())
}

fn assert_explains(program: &str, reasons: &[&str]) {
    let text = in_corpus(&["explain", program], None).with_status(0).stdout;
    for reason in reasons {
        assert!(text.contains(reason), "`{reason}` is not in:\n{text}");
    }
}

#[test]
fn near_misses_in_columns_have_reasons() {
    assert_explains(
        "optimise/near_miss_columns.f90",
        &[
            "runs in order: an iteration may write an element of `t`",
            "is not fused with the loop at line 26: another iteration of that one may use the same element of `ahead`",
            "the same element of `source`",
            "is not fused with the loop at line 44: another iteration of that one may use the same element of `t`",
            "each call goes on from the saved value of `calls`",
            "is not fused with the loop at line 20: their ranges differ",
        ],
    );
}

#[test]
fn near_misses_in_regions_keep_their_arrays() {
    let text =
        in_corpus(&["explain", "optimise/near_miss_regions.f90"], None).with_status(0).stdout;
    assert!(text.contains("the same element of `shifted`"), "{text}");
    assert!(!text.contains("becomes a scalar") && !text.contains("exchange"), "{text}");
}

#[test]
fn optimisations_are_explained() {
    assert_explains(
        "optimise/fused_and_swapped.f90",
        &["is fused with", "array rate: becomes a scalar", "an exchange of the two arrays"],
    );
    assert_explains(
        "optimise/carried_levels.f90",
        &[
            "is only a copy of a column of `q`",
            "array flux: becomes two scalars",
            "array speed: becomes a scalar",
            "is moved outside",
        ],
    );
    assert_explains(
        "optimise/fused_levels.f90",
        &[
            "runs 1 level ahead",
            "array flux: keeps 2 levels",
            "array warm: becomes two scalars",
            "array water: loses a dimension",
            "`total` passes from one to the other",
        ],
    );
    assert_explains(
        "optimise/element_tiles.f90",
        &["runs over every (i, j) at once", "every (i, j, k)"],
    );
    assert_explains("column/gather_flat_scatter.f90", &["its flattened subscripts become 3D ones"]);
}

#[test]
fn a_cray_pointee_may_be_any_array_whose_address_was_taken() {
    let folder = tempfile::tempdir().unwrap();
    let source = "integer :: heap(50), a(50)\npointer (p, a)\nheap = 1\np = loc(heap)\n!$acc kernels\n\
                  do i = 2, 50\na(i) = heap(i - 1) + 1\nend do\n!$acc end kernels\nprint *, sum(heap)\nend\n";
    std::fs::write(folder.path().join("p.f90"), source).unwrap();
    let call =
        |verb| Finished::from(fortlift(folder.path()).args([verb, "p.f90"]).output().unwrap());
    assert!(call("explain").with_status(0).stdout.contains("runs in order"));
    assert_eq!(call("run").with_status(0).stdout.trim(), "1275");
}

#[test]
fn copied_sections_and_implicit_transfers_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let source = "real :: a(4, 4)\n!$acc kernels\na = 1\n!$acc end kernels\ncall twice(a(2, :))\ncall twice(a(:, 2))\nprint *, a\n\
                  contains\nsubroutine twice(x)\nreal :: x(4)\nx = 2*x\nend subroutine\nend\n";
    std::fs::write(folder.path().join("p.f90"), source).unwrap();
    let text = Finished::from(fortlift(folder.path()).args(["explain", "p.f90"]).output().unwrap())
        .with_status(0)
        .stdout;
    assert_eq!(text.matches("copies its section of `a` in and out").count(), 1, "{text}");
    assert!(text.contains("it is copied in when first used"), "{text}");
}

#[test]
fn teams_give_the_answers_of_one_thread() {
    for program in [
        "acc/gang_worker_vector.f90",
        "acc/private_firstprivate.f90",
        "optimise/element_tiles.f90",
        "column/nested_worker_vector_seq.f90",
    ] {
        let alone = in_corpus(&["run", program, "--device", "cpu"], None).with_status(0).stdout;
        let as_numbers = |text: &str| {
            text.split_whitespace().filter_map(|word| word.parse().ok()).collect::<Vec<f64>>()
        };
        for size in ["4", "64"] {
            let team =
                in_corpus(&["run", program, "--device", "cpu"], Some(size)).with_status(0).stdout;
            let (ours, theirs) = (as_numbers(&team), as_numbers(&alone));
            // A team adds in another order.
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-8 * b.abs();
            assert!(
                ours.len() == theirs.len()
                    && !ours.is_empty()
                    && ours.iter().zip(&theirs).all(is_close),
                "{program}, {size}:\n{team}"
            );
        }
    }
}

fn failure_of(source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("p.f90"), source).unwrap();
    let output =
        fortlift(folder.path()).args(["run", "p.f90", "--device", "cpu"]).output().unwrap();
    Finished::from(output).with_status(2).stderr
}

#[test]
fn partly_present_data_is_named_at_its_line() {
    let said = failure_of(
        "real :: wind(9)\n!$acc enter data create(wind(1:4))\n!$acc enter data create(wind)\nend\n",
    );
    assert!(said.contains("p.f90:3: error: `wind` is only partly present"), "{said}");
}

#[test]
fn absent_data_has_its_fortran_name() {
    let said = failure_of(
        "type cell\nreal, allocatable :: u(:)\nend type\ntype(cell) cells(2)\ni = 2\n\
         allocate(cells(i)%u(9))\n!$acc update host(cells(i)%u(2:4))\nend\n",
    );
    assert!(said.contains("p.f90:7: error: `cells(i)%u` is not present"), "{said}");
}

#[test]
fn a_work_array_that_does_not_fit_stops_the_kernel() {
    let said = failure_of(
        "integer :: depth(2) = 100000\n!$acc parallel loop\ndo i = 1, 2\ncall column(depth(i))\nend do\ncontains\n\
         subroutine column(n)\nreal :: work(n)\nwork = 1\nn = sum(work(n:1:-2))\nend subroutine\nend\n",
    );
    assert!(said.contains("p.f90:") && said.contains("set FORTLIFT_WORKSPACE"), "{said}");
}

#[test]
fn what_a_device_cannot_do_is_refused_at_its_line() {
    let said = failure_of(
        "real, allocatable :: a(:)\n!$acc serial\nallocate(a(3))\n!$acc end serial\nend\n",
    );
    assert!(said.contains("p.f90:3") && said.contains("ALLOCATE"), "{said}");
}

#[test]
fn kernels_take_host_arrays_in_a_program_for_managed_memory() {
    let program = "rejected/pinned_to_kernel.cuf";
    in_corpus(&["check", program], None).with_status(2);
    in_corpus(&["verify", "--managed", program], None).with_status(0);
}

const WITH_DEBUGGING: &str = "logical, parameter :: debug = .false.
real a(3)
!$acc parallel loop
do i = 1, 3
  a(i) = i
  if (debug .and. a(i) > 1) call dump(a(i))
end do
print '(3f4.1)', a
end
subroutine dump(x)
write(10, *) x
end
";

#[test]
fn what_a_constant_switches_off_is_no_obstacle() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("p.f90"), WITH_DEBUGGING).unwrap();
    let output = fortlift(folder.path()).args(["run", "p.f90"]).output().unwrap();
    assert_eq!(Finished::from(output).with_status(0).stdout, " 1.0 2.0 3.0\n");
}

#[test]
fn a_refusal_shows_the_call_that_makes_it_device_code() {
    let said = failure_of(&WITH_DEBUGGING.replace(".false.", ".true."));
    assert!(
        said.contains("p.f90:11") && said.contains("device code calls `dump` from here"),
        "{said}"
    );
}

#[test]
fn a_pointer_that_a_kernel_could_not_follow_is_refused() {
    let start = "real, target :: a(4, 4), x\nreal, pointer :: p(:), q\n";
    let to_scalar =
        "!$acc parallel loop private(x, q)\ndo i = 1, 4\nq => x\nq = i\na(i, 1) = x\nend do\nend\n";
    let across_kernels = "!$acc parallel private(p)\np => a(:, int(a(1, 1)))\n\
        !$acc loop\ndo i = 1, 4\np(i) = 1\nend do\n!$acc end parallel\nend\n";
    for (region, line) in [(to_scalar, "p.f90:5"), (across_kernels, "p.f90:4")] {
        let said = failure_of(&format!("{start}{region}"));
        assert!(said.contains(line) && said.contains("a pointer"), "{said}");
    }
}

#[test]
fn a_device_array_keeps_its_padding_when_a_shorter_one_is_assigned() {
    let folder = tempfile::tempdir().unwrap();
    let source = "use cudafor\ninteger, allocatable, device :: d(:)\ninteger :: h(6)\nallocate (d(6))\n\
                  d = 9\nh = 2\nd = h(:4)\nprint '(9i2)', cudaMemcpy(h, d, 6), size(d), h\nend\n";
    std::fs::write(folder.path().join("p.cuf"), source).unwrap();
    let run = Finished::from(fortlift(folder.path()).args(["run", "p.cuf"]).output().unwrap());
    assert_eq!(run.with_status(0).stdout, " 0 4 2 2 2 2 9 9\n");
}

#[test]
fn only_arrays_that_keep_one_iterations_values_start_with_one() {
    let folder = tempfile::tempdir().unwrap();
    let source = "real :: a(200, 9), held(200), each(200)\na = 1\n!$acc parallel loop private(held, each)\n\
                  do j = 1, 9\n!$acc loop seq\ndo k = 1, 200\nif (a(k, j) > 0) each(k) = k\n!$acc loop seq\ndo i = 1, 200\n\
                  if (k == 1) held(i) = a(i, j)\nend do\nend do\na(1, j) = held(j) + each(j)\nend do\nprint *, a(1, 1)\nend\n";
    std::fs::write(folder.path().join("p.f90"), source).unwrap();
    let translate = fortlift(folder.path()).args(["translate", "p.f90", "-o", "out"]).output();
    Finished::from(translate.unwrap()).with_status(0);
    let kernels = std::fs::read_dir(folder.path().join("out/kernels")).unwrap();
    let paths = kernels.map(|file| file.unwrap().path());
    let sources = paths.filter(|path| path.extension().is_some_and(|extension| extension == "cu"));
    let text: String = sources.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    assert!(text.contains(" held{};") && text.contains(" each;"), "{text}");
}
