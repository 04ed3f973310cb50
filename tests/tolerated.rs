//! Programs that gfortran refuses or gets wrong, so that the corpus cannot hold them.

mod common;

use common::{Finished, fortlift};

const PROGRAM: &str = "
program tolerated
  use iso_c_binding
  implicit none
  double precision, external :: omp_get_wtime
  integer, external :: acc_get_num_devices
  integer, target :: flags, calls
  type(c_ptr) :: address
  logical :: set
  character(10) :: line
  !$acc set device_num(1)
  print '(l1, i2)', omp_get_wtime() >= 0, acc_get_num_devices(1)
  flags = 6 .and. 3
  set = flags
  calls = set
  if (flags) print '(2i2, l2)', flags, calls, not(set) .eq. .false.
  print '(f4.1, i12)', max(1, 2.5d0), 4000000000
  !$acc if (flags < 0) update host(calls)
  !$acc compare(all)
  call halve(3)
  call choose('p2p')
  call counted(calls)
  address = c_devloc(calls)
  print '(i1, l2)', calls, c_associated(address, c_loc(calls))
  line = '12,3'
  read (line, '(2i5)') flags, calls
  print '(2i3)', flags, calls
end program

subroutine halve(x)
  real(8) :: x
  print '(f3.1)', x / 2
end subroutine

subroutine choose(name)
  character(*) :: name
  print '(2l1)', name(1:7) == 'stencil', name(1:3) == 'p2p'
end subroutine

function counted(calls)
  integer :: calls
  calls = calls + 1
  counted = 0
end function
";

#[test]
fn each_form_has_its_documented_meaning() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tolerated.f90"), PROGRAM).unwrap();
    let output = fortlift(folder.path()).args(["run", "tolerated.f90"]).output().unwrap();
    let finished = Finished::from(output).with_status(0);
    assert_eq!(finished.stdout, "T 1\n 2 1 T\n 2.5  4000000000\n1.5\nFT\n2 T\n 12  3\n");
    for warning in ["argument `x` of `halve`", "`counted` is a function", "there is no device 1"] {
        assert!(finished.stderr.contains(warning), "{warning} is not in:\n{}", finished.stderr);
    }
}

#[test]
fn every_value_is_worked_out_before_any_is_stored() {
    let program = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/hidden_reads.f90");
    let folder = tempfile::tempdir().unwrap();
    let output = fortlift(folder.path()).args(["run", program]).output().unwrap();
    let printed = Finished::from(output).with_status(0).stdout;
    let lines: Vec<_> =
        printed.lines().map(|line| itertools::join(line.split_whitespace(), " ")).collect();
    let expected =
        ["1 1 2 3 4", "1 11 12 13 4", "7 8 9 4 5 6 1 2 3", "5 4 3 2 1", "5 5 4 3 2", "3 5 4 5 2"];
    assert_eq!(lines, expected);
}

const FOR_NVFORTRAN: &str = "
module nvtx
  integer :: colours(2) = [Z'0000ff00', z\"00ff\"]
  interface
    subroutine push(name) bind(c, name='nvtxRangePushA')
      character :: name(*)
    end subroutine
  end interface
contains
  subroutine nvtxStartRange(name)
    character(*) :: name
    call push(name // achar(0))
  end subroutine
end module

program p
  use accel_lib
  use cudafor
  use openacc_curand
  use nvtx
  implicit none
  double precision, external :: rand
  integer :: a(3, 2), i, lanes
  integer(int_ptr_kind()) :: address
  call cudaProfilerStart
  call nvtxStartRange(__FILE__)
  i = cudaDeviceSynchronize
  i = cudaDeviceGetAttribute(lanes, cudaDevAttrWarpSize, 0)
  !$acc data copyout(a(3, 2))
  !$acc parallel default(none)
  !$acc loop shortloop
  do i = 1, 3
    a(i, :) = i + lanes - 32
  end do
  !$acc end parallel loop
  !$acc end data
  !$acc parallel loop
  do i = 1, 3
    a(i, 2) = colours(2) - 255 + i
  end do
  !$acc end loop
  if (acc_get_memory() >= acc_get_free_memory()) call cudaProfilerStop()
  print '(7i3, 2f7.4)', a, lanes, rand(), rand()
end program
";

#[test]
fn the_reference_takes_what_nvfortran_takes() {
    let folder = common::Folder::with(&[("p.f90", FOR_NVFORTRAN)]);
    let finished = folder.fortlift("run p.f90").with_status(0);
    assert_eq!(finished.stdout, "  1  2  3  1  2  3 32 0.0000 0.1315\n");
    assert!(finished.stderr.contains("element-in-clause"), "{}", finished.stderr);
    folder.fortlift("verify p.f90").with_status(0);
}

#[test]
fn stdpar_runs_do_concurrent_on_the_device() {
    let program = "implicit none
real :: a(4, 3), t, total
a = 1
total = 0
!$acc enter data copyin(a)
do concurrent (integer :: j = 1:3) local(t)
  do concurrent (integer :: i = 1:4)
    t = i * j
    a(i, j) = a(i, j) + t
  end do
end do
do concurrent (integer :: i = 1:4, j = 1:3) reduce(+:total)
  total = total + a(i, j)
end do
!$acc exit data copyout(a)
print '(2f5.1)', a(4, 3), total
end
";
    let folder = common::Folder::with(&[("p.f90", program)]);
    assert_eq!(folder.fortlift("run p.f90 --stdpar").with_status(0).stdout, " 13.0 72.0\n");
    let verified = folder.fortlift("verify p.f90 --stdpar").with_status(0).stdout;
    assert_eq!(verified.matches("  agrees  ").count(), 2, "{verified}");
    let warnings = folder.fortlift("check p.f90").with_status(0).stderr;
    assert_eq!(warnings.matches("not-stdpar").count(), 1, "{warnings}");
}

#[test]
fn acc_init_needs_no_device_type() {
    let program =
        "use openacc\ncall acc_init()\ncall acc_init(acc_device_nvidia)\nprint '(i0)', 1\nend\n";
    let folder = common::Folder::with(&[("p.f90", program)]);
    assert_eq!(folder.fortlift("run p.f90").with_status(0).stdout, "1\n");
    folder.fortlift("verify p.f90").with_status(0);
}
