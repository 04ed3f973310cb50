//! What `verify` must catch, and what it must let pass.

mod common;

use common::{Finished, Folder};

/// Prints one element, so only the comparison of regions can see most faults.
const OPENACC: &str = "program smooth
  implicit none
  integer, parameter :: n = 20, m = 6
  real(8) :: u(0:n+1, m), v(n, m)
  integer :: i, j, step
  u = reshape([(sqrt(dble(i)), i = 1, size(u))], shape(u))
  do step = 1, 3
    !$acc parallel loop collapse(2) copyin(u) copyout(v)
    do j = 1, m
      do i = 1, n
        v(i, j) = 0.1d0 * u(i - 1, j) + 0.75d0 * u(i + 1, j)
      end do
    end do
    u(1:n, :) = v
  end do
  print *, v(1, 1) > 0 ! <b>&
  if (step < 0) then
    !$acc kernels
    v = 0
    !$acc end kernels
  end if
end
";

const CUDA: &str = "module kernels
contains
  attributes(global) subroutine reverse(a)
    integer :: a(64)
    integer, shared :: tile(64)
    tile(threadIdx%x) = a(threadIdx%x) * 3
    call syncthreads()
    a(threadIdx%x) = tile(65 - threadIdx%x)
  end subroutine
end module
program p
  use kernels
  integer, device :: a_d(64)
  integer :: a(64)
  a = [(i, i = 1, 64)]
  a_d = a
  call reverse<<<1, 64>>>(a_d)
  a = a_d
  print *, a(1) > 0
end
";

fn tampered(
    name: &str,
    source: &str,
    kernel: &str,
    (old, new): (&str, &str),
    flags: &str,
) -> (Folder, Finished) {
    let folder = Folder::with(&[(name, source)]);
    folder.fortlift(&format!("translate {name} -o out")).with_status(0);
    folder.edit(&format!("out/kernels/{kernel}.cu"), old, new);
    let finished = folder.fortlift(&format!("verify {name} --project out --format json {flags}"));
    (folder, finished)
}

#[test]
fn a_tampered_openacc_kernel_is_pinpointed() {
    let change = ("u(i + 1, j)", "u(i + (i != 7 || j < 3), j)");
    let (folder, finished) =
        tampered("smooth.f90", OPENACC, "smooth", change, "--html r.html --junit r.xml");
    let finished = finished.with_status(1);
    let (code, line, message) = finished.first_error();
    assert_eq!((&*code, line), ("divergence", 8));
    for part in ["`v` differs after call 1", "v(7,3) is", "ULPs", "4 of 120 values"] {
        assert!(message.contains(part), "{message}");
    }
    assert!(folder.read("r.xml").contains(r#"failures="1""#));
    let page = folder.read("r.html");
    assert!(page.contains("&#60;b&#62;&#38;") && !page.contains("<b>"));
    assert_eq!(page.matches("<rect").count(), 4);
}

#[test]
fn a_tampered_cuda_kernel_is_pinpointed() {
    let (_, finished) = tampered("p.cuf", CUDA, "kernels", ("* 3", "* 4"), "");
    let (_, line, message) = finished.with_status(1).first_error();
    assert_eq!(line, 17);
    assert!(message.contains("a_d(1) is 256, and 192 in the reference"), "{message}");
}

#[test]
fn a_single_precision_constant_fails_unless_the_user_allows_it() {
    let change = ("0.1 *", "0.1f *");
    tampered("smooth.f90", OPENACC, "smooth", change, "").1.with_status(1);
    tampered("smooth.f90", OPENACC, "smooth", change, "--tolerance V=1e-6").1.with_status(0);
}

#[test]
fn a_kernel_that_nvrtc_refuses_fails_on_the_cpu_device_too() {
    let change = ("__global__", "#ifdef __CUDACC_RTC__\n#error\n#endif\n__global__");
    assert_eq!(
        tampered("p.cuf", CUDA, "kernels", change, "").1.with_status(1).first_error().0,
        "nvrtc"
    );
}

#[test]
fn a_region_that_never_ran_is_reported() {
    let report = Folder::with(&[("p.f90", OPENACC)])
        .fortlift("verify p.f90 --format json")
        .with_status(0)
        .json();
    let regions = &report["verdict"]["regions"];
    assert_eq!(
        (&regions[0]["verdict"], &regions[0]["values_compared"]),
        (&"agrees".into(), &360.into())
    );
    assert_eq!(regions[1]["verdict"], "not-reached");
    assert_eq!(report["diagnostics"][0]["line"], 18);
}

#[test]
fn timings_random_numbers_reordered_sums_and_unread_halos_raise_no_alarm() {
    let program = "program p
  real :: a(20000), total, started, ended
  real(8) :: b(0:9), c(0:9)
  integer(8) :: ticks
  character(10) :: now
  call cpu_time(started)
  call random_seed()
  call random_number(a)
  total = 0
  !$acc parallel loop reduction(+:total)
  do i = 1, size(a)
    total = total + (a(i) - 0.5)
  end do
  b = 1
  c = 2
  !$acc data create(b) copy(c)
  !$acc parallel loop
  do i = 1, 8
    b(i) = i
  end do
  !$acc parallel loop
  do i = 0, 9
    c(i) = b(i)
  end do
  !$acc end data
  !$acc parallel loop
  do i = 1, 8
    b(0) = 3
    b(i) = b(0) * i
  end do
  call cpu_time(ended)
  call system_clock(ticks)
  call date_and_time(time=now)
  print *, total, a(7), sum(c(1:8))
  print *, 'took', ended - started, 'until', ticks, now
end
";
    Folder::with(&[("p.f90", program)]).fortlift("verify p.f90").with_status(0);
}

#[test]
fn both_sides_get_the_inputs_and_their_files_are_compared() {
    let program = "character(9) name
call getarg(1, name)
read *, k
open(8, file=name)
read(8, *) n
rewind 8
write(8, *) n + k
open(9, file='restart', form='unformatted')
write(9) n, 0.25d0 * k
end
";
    let folder = Folder::with(&[("p.f90", program), ("deck", "40\n")]);
    let verify = || {
        Finished::from(
            folder
                .command("verify p.f90 --project out --format json -- deck")
                .write_stdin("2\n")
                .output()
                .unwrap(),
        )
    };
    folder.fortlift("translate p.f90 -o out").with_status(0);
    verify().with_status(0);
    assert_eq!(folder.read("deck"), "40\n");
    assert!(!folder.path("restart").exists());
    folder.edit("out/src/main.rs", "0.25", "0.2500001");
    assert!(verify().with_status(1).first_error().2.contains("the file `restart` differs"));
}

#[test]
fn another_compiler_or_recorded_output_can_be_the_reference() {
    let folder =
        Folder::with(&[("p.F90", "print *, N\nend\n"), ("right", " 3\n"), ("wrong", " 4\n")]);
    folder.fortlift("verify p.F90 -DN=3 --reference 'gfortran -O2'").with_status(0);
    folder.fortlift("verify p.F90 -DN=3 --recorded right").with_status(0);
    folder.fortlift("verify p.F90 -DN=3 --recorded wrong").with_status(1);
}

#[test]
fn a_check_that_cannot_run_does_not_pass() {
    let folder =
        Folder::with(&[("p.f90", "print *, 1\nend\n"), ("endless.f90", "do\nend do\nend\n")]);
    assert_eq!(
        folder
            .fortlift("verify p.f90 --reference false --format json")
            .with_status(3)
            .first_error()
            .0,
        "no-reference"
    );
    assert!(
        folder
            .fortlift("verify endless.f90 --timeout 1")
            .with_status(3)
            .stderr
            .contains("did not end within 1 s")
    );
}

#[test]
fn queues_that_are_ordered_or_apart_raise_no_alarm() {
    let program = "real a(8), b(8), c(8)
!$acc data create(a, b, c)
!$acc parallel loop async(1)
do i = 1, 4; a(i) = 1; end do
!$acc parallel loop async(2)
do i = 5, 8; a(i) = 2; end do
!$acc parallel loop async(3) wait(1, 2)
do i = 1, 8; b(i) = a(i); end do
!$acc parallel loop async(3)
do i = 1, 8; c(i) = b(i); end do
!$acc update self(c) async(3)
print *, size(c)
call finish()
print *, sum(c)
!$acc end data
contains
subroutine finish()
!$acc wait
end subroutine
end
";
    let folder = Folder::with(&[("p.f90", program)]);
    folder.fortlift("verify p.f90").with_status(0);
    folder.edit("p.f90", "self(c) async(3)", "self(c) async(4)");
    let (code, line, _) =
        folder.fortlift("verify p.f90 --format json").with_status(1).first_error();
    assert_eq!((&*code, line), ("missing-wait", 11));
}

#[test]
fn a_run_that_is_cut_short_is_still_compared_but_never_passes() {
    // Only the reference, which has no device, goes on for ever.
    let wait = "  step = 0\n  !$acc serial copyin(step)\n  step = 1\n  !$acc end serial\n  do while (step == 1)\n  end do\n";
    let folder = Folder::with(&[("p.f90", &OPENACC.replace("  print *, v(1, 1) > 0", wait))]);
    folder.fortlift("run p.f90").with_status(0);
    let unfinished = folder.fortlift("verify p.f90 --timeout 10 --format json").with_status(3);
    assert_eq!(unfinished.first_error().0, "unfinished");
    assert_eq!(unfinished.json()["verdict"]["regions"][0]["verdict"], "agrees");
}

#[test]
fn a_harmless_fault_can_be_allowed() {
    let past_the_dummy = CUDA
        .replace("integer :: a(64)\n    integer, shared", "integer :: a(63)\n    integer, shared")
        .replace("print *, a(1) > 0", "print *, a(1), a(64)");
    let folder = Folder::with(&[("p.cuf", &past_the_dummy)]);
    let refused = folder.fortlift("verify p.cuf --format json").with_status(1);
    assert_eq!(refused.first_error().0, "out-of-bounds");
    let allowed = folder.fortlift("verify p.cuf --allow out-of-bounds").with_status(0);
    assert!(allowed.stderr.starts_with("warning[out-of-bounds]"), "{}", allowed.stderr);
    assert!(allowed.stdout.contains("compared: 64 values"), "{}", allowed.stdout);
}

#[test]
fn inputs_are_followed_through_decks_and_a_run_without_them_does_not_pass() {
    let program = "character(20) table
real a(2)
namelist /files/ table
open(8, file='deck.nml', status='old', iostat=k)
if (k /= 0) stop 'no deck'
read(8, files)
open(9, file=table, status='old')
read(9, *) a
!$acc kernels
a = 2 * a
!$acc end kernels
open(10, file='results/a.txt')
write(10, *) a
end
";
    let folder = Folder::with(&[("p.f90", program), ("data/t", "1 2\n"), ("results/old", "")]);
    let (code, _, message) =
        folder.fortlift("verify p.f90 --format json").with_status(3).first_error();
    assert!(code == "not-reached" && message.contains("no deck"), "{message}");
    folder.write("deck.nml", "&files table='data/t' /\n");
    assert_eq!(folder.fortlift("verify p.f90").with_status(0).stderr, "");
}

#[test]
fn the_reference_takes_a_format_without_widths() {
    Folder::with(&[("p.f90", "print '(2i)', 1, 2\nend\n")]).fortlift("verify p.f90").with_status(0);
}

#[test]
fn the_reference_reads_text_past_a_comma() {
    let program =
        "character(5) line, word\nline = 'a,b'\nread(line, '(a)') word\nprint *, word\nend\n";
    Folder::with(&[("p.f90", program)]).fortlift("verify p.f90").with_status(0);
}

#[test]
fn a_missing_library_is_no_fault_of_the_translation() {
    let program = "use cufft\ninteger plan\nprint *, cufftCreate(plan)\nend\n";
    let folder = Folder::with(&[("p.cuf", program), ("expected", "0\n")]);
    let said =
        folder.fortlift("verify p.cuf --device cpu --recorded expected").with_status(3).stderr;
    assert!(said.contains("cuFFT, which needs a GPU"), "{said}");
}

#[test]
fn paths_may_climb_out_of_the_working_folder() {
    let program = "character(4) :: case = 'calm'
open(8, file='../cases/' // case // '.txt', status='old')
read(8, *) n
open(9, file='../results/n.txt')
write(9, *) n
print *, n
end
";
    let files = [("run/p.f90", program), ("cases/calm.txt", "7\n"), ("results/n.txt", "old")];
    let folder = Folder::with(&files);
    let mut verify = common::fortlift(&folder.path("run"));
    let output = verify.args(["verify", "p.f90", "--input", "../cases"]).output().unwrap();
    assert_eq!(common::Finished::from(output).with_status(0).stderr, "");
    assert_eq!(folder.read("results/n.txt"), "old");
}

#[test]
fn an_early_call_is_compared_whatever_its_number() {
    let program = "real a(4)
a = 0
do n = 1, 9
  !$acc parallel loop
  do i = 1, 4
    a(i) = n + 0.5
  end do
end do
print *, a
end
";
    let (_, finished) = tampered(
        "p.f90",
        &format!("program p\n{program}"),
        "p",
        ("0.5f", "(n == 7 ? 1.0f : 0.5f)"),
        "",
    );
    let (_, _, message) = finished.with_status(1).first_error();
    assert!(message.contains("after call 7"), "{message}");
}

#[test]
fn an_allowed_divergence_leaves_the_output_to_decide() {
    let change = ("* 3", "* 4");
    let (folder, finished) = tampered("p.cuf", CUDA, "kernels", change, "--allow divergence");
    let warning = &finished.with_status(0).json()["diagnostics"][0];
    assert!(warning["code"] == "divergence" && warning["severity"] == "warning", "{warning}");
    folder.edit("out/kernels/kernels.cu", "* 4", "* -4");
    let shown = folder.fortlift("verify p.cuf --project out --allow divergence --format json");
    assert_eq!(shown.with_status(1).first_error().0, "output-differs");
}

#[test]
fn the_report_names_the_main_program_and_what_never_ran() {
    let main = "use sizes\nreal :: a(n)\ni = n + 1\na(i) = 0\n!$acc kernels\na = 1\n!$acc end kernels\nend\n";
    let sizes = "module sizes\ninteger, parameter :: n = 3\nend\n";
    let folder = Folder::with(&[("model.f90", main), ("sizes.f90", sizes)]);
    assert_eq!(
        folder.fortlift("verify model.f90 sizes.f90").with_status(1).stdout,
        "  not reached  model.f90:5\nmodel FAILED against gfortran on the cpu device\n"
    );
}

#[test]
fn module_data_that_only_a_kernel_names_is_compared() {
    let source = "module fields
  private
  real, device, public :: open_d(8)
  real, device, allocatable :: hidden_d(:)
  public :: fill, step
contains
  attributes(global) subroutine fill()
    open_d(threadIdx%x) = 3
    hidden_d(threadIdx%x) = 5
  end subroutine
  subroutine step()
    allocate (hidden_d(8))
    call fill<<<1, 8>>>()
  end subroutine
end module
use fields, only: fill, step
call step()
call fill<<<1, 8>>>()
end
";
    for (old, name) in [("= 3.0f", "open_d"), ("= 5.0f", "hidden_d")] {
        let (_, finished) = tampered("p.cuf", source, "fields", (old, "= 4.0f"), "");
        let (code, line, message) = finished.with_status(1).first_error();
        assert_eq!((&*code, line), ("divergence", 13));
        assert!(message.starts_with(&format!("`{name}` differs")), "{message}");
    }
    let said = Folder::with(&[("p.cuf", source)]).fortlift("verify p.cuf").with_status(0).stdout;
    assert!(said.contains("agrees       p.cuf:18"), "{said}");
}

#[test]
fn times_from_every_mpi_binding_are_not_compared() {
    for module in ["mpi", "mpi_f08"] {
        let program = format!(
            "use {module}\nreal(8) :: start\ncall mpi_init(i)\nstart = mpi_wtime()\n\
             print *, 'ticks', int(1d12 * (mpi_wtime() - start), 8)\ncall mpi_finalize(i)\nend\n"
        );
        let folder = Folder::with(&[("p.f90", &program)]);
        let report = folder.fortlift("verify p.f90 -n 1 --format json").with_status(0).json();
        assert_eq!(report["verdict"]["is_widened"], false, "{module}");
    }
}

#[test]
fn figures_of_the_gpus_memory_are_not_compared() {
    let program = "use accel_lib
integer :: total, free, a(9000)
!$acc data copyout(a)
!$acc kernels
a = 1
!$acc end kernels
total = acc_get_memory() + 1
free = acc_get_free_memory()
!$acc end data
print *, sum(a), total, free, total - free
end
";
    Folder::with(&[("p.f90", program)]).fortlift("verify p.f90").with_status(0);
}
