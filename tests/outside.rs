//! Calls to and from code that stays in Fortran or C.

mod common;

use std::process::Command;

use common::{Finished, Folder};
use fortlift::project::build::{LIBRARY, Runtime, add_library_path};

const SOLVER: &str = "\
module solver
  implicit none
  private :: scale_real, scale_whole
  integer, parameter :: order = 3, weights(2, 2) = reshape([1, 2, 3, -4], [2, 2])
  real(8), parameter :: third = 1d0 / 3
  character(*), parameter :: greeting = 'it''s' // achar(9) // 'here'
  type settings
    integer :: steps = 7
    real(8) :: span(0:1) = [0.5d0, 1.5d0]
  end type
  integer :: calls = 10
  real :: history(2, 2) = reshape([1, 2, 3, 4], [2, 2])
  interface scale
    module procedure scale_real, scale_whole
  end interface
contains
  subroutine scale_real(a, factor)
    real(8), intent(inout) :: a(:, :)
    real(8), intent(in), optional :: factor
    calls = calls + 1
    a = -a
    if (present(factor)) a = -a * factor
  end subroutine
  subroutine scale_whole(n, a)
    integer, value :: n
    integer, intent(inout) :: a(n)
    a = a * order
    print *, 'scaled', n
  end subroutine
  function label(prefix, s, suffix)
    character(*), intent(in) :: prefix, suffix
    type(settings), intent(in) :: s
    character(12) :: label
    write (label, '(a,i0,a)') prefix, s%steps, suffix
  end function
end module

logical function is_even()
  common /shared/ count, total
  total = total + count
  is_even = mod(nint(total), 2) == 0
end function
";

const MAIN: &str = "\
program main
  use solver
  type(settings) :: s
  real(8) :: a(4, 3)
  integer :: k(6)
  logical, external :: is_even
  common /shared/ count, total
  a = reshape([(i, i = 1, 12)], [4, 3])
  k = [(i, i = 1, 6)]
  print *, weights, third, greeting, calls, history
  call scale(a(::2, 3:1:-2))
  call scale(a(2:2, :), factor=10d0)
  call scale(3, k(::2))
  s%steps = s%steps + calls
  count = 3
  total = 1
  print '(12f7.1)', a, s%span
  print *, k, label('<', s, '>>'), is_even()
  print *, total
end program
";

fn run(folder: &Folder, line: &str) -> String {
    let mut command = Command::new("sh");
    command.args(["-c", line]).current_dir(folder.path(""));
    add_library_path(&mut command, &Runtime::get().unwrap().folder).unwrap();
    Finished::from(command.output().unwrap()).with_status(0).stdout
}

#[test]
fn a_module_stays_in_fortran() {
    let folder = Folder::with(&[("solver.f90", SOLVER), ("main.f90", MAIN)]);
    let expected = run(&folder, "gfortran solver.f90 main.f90 && ./a.out");
    run(&folder, "gfortran -shared -fPIC solver.f90 -o libsolver.so");
    assert_eq!(folder.fortlift("run main.f90 -I . -L . -l solver").with_status(0).stdout, expected);
}

#[test]
fn the_main_program_stays_in_fortran() {
    let folder = Folder::with(&[("solver.f90", SOLVER), ("main.f90", MAIN)]);
    let expected = run(&folder, "gfortran solver.f90 main.f90 && ./a.out");
    folder.fortlift("translate solver.f90 -o lifted").with_status(0);
    let runtime = Runtime::get().unwrap();
    let flags = shell_words::join(runtime.flags());
    run(
        &folder,
        &format!(
            "rustc lifted/src/lib.rs --emit=obj --crate-type=lib -Dwarnings -o solver.o {flags}"
        ),
    );
    let library = runtime.folder.join(LIBRARY);
    assert_eq!(
        run(&folder, &format!("gfortran main.f90 solver.o '{}' && ./a.out", library.display())),
        expected
    );
}

#[test]
fn c_takes_values_strings_descriptors_and_callbacks() {
    let c = "
        #include <ISO_Fortran_binding.h>
        #include <string.h>
        extern \"C\" {
        double last(const CFI_cdesc_t *a) {
          return *(double *)((char *)a->base_addr + (a->dim[0].extent - 1) * a->dim[0].sm);
        }
        int measure(const char *text, char extra, int *more) { return strlen(text) + extra + (more ? *more : 0); }
        void apply_(float (*f)(float *), float *x) { *x = f(x); }
        }";
    let fortran = "\
program main
  use iso_c_binding
  interface
    real(c_double) function last(a) bind(c)
      import
      real(c_double), intent(in) :: a(:)
    end function
    integer(c_int) function length(text, extra, more) bind(c, name='measure')
      import
      character(kind=c_char), intent(in) :: text(*)
      character(kind=c_char), value :: extra
      integer(c_int), optional :: more
    end function
  end interface
  real, external :: square
  real(8) :: a(5) = [1, 2, 3, 4, 5]
  x = 3
  call apply(square, x)
  print '(2f4.1,2i4)', last(a(4:1:-2)), x, length('abc' // c_null_char, 'A'), length(c_null_char, 'A', 1)
end program
real function square(x)
  square = x * x
end function
";
    let folder = Folder::with(&[("outside.cc", c), ("main.f90", fortran)]);
    run(
        &folder,
        "c++ -shared -fPIC -I \"$(gfortran -print-file-name=include)\" outside.cc -o liboutside.so",
    );
    assert_eq!(
        folder.fortlift("run main.f90 -L . -l outside").with_status(0).stdout,
        " 2.0 9.0  68  66\n"
    );
}

#[test]
fn what_no_bridge_can_carry_is_refused() {
    let program = "interface\nsubroutine grow(a)\nreal, allocatable :: a(:)\nend\nend interface\n\
                   real, allocatable :: a(:)\ncall grow(a)\nend\n";
    let folder = Folder::with(&[
        ("main.f90", program),
        ("uses.f90", "use broken\nend\n"),
        ("broken.mod", "text"),
    ]);
    let (code, line, message) =
        folder.fortlift("check main.f90 --format json").with_status(2).first_error();
    assert_eq!((&*code, line), ("unsupported", 7));
    assert!(message.contains("`grow`, where `a` is allocatable"), "{message}");
    let (_, line, message) =
        folder.fortlift("check uses.f90 -I . --format json").with_status(2).first_error();
    assert!(line == 1 && message.contains("broken.mod"), "{message}");
}

#[test]
fn c_files_among_the_sources_are_compiled_when_they_are_called() {
    let main = "integer, external :: answer\nprint '(i0)', answer()\nend\n";
    let folder = Folder::with(&[
        ("app/main.f90", main),
        ("app/answer.c", "#include \"sub/half.h\"\nint answer_(void) { return 2 * half(); }\n"),
        ("app/sub/half.h", "int half(void);\n"),
        ("app/half.c", "int half(void) { return HALF; }\n"),
        ("app/unused.c", "void unused(void) { not C }\n"),
        ("other/answer.c", "int answer_(void) { return 0; }\n"),
    ]);
    let checked = |paths| folder.fortlift(&format!("check {paths}")).with_status(0).stdout;
    assert!(checked(".").ends_with("It calls C in app/answer.c, app/half.c\n"));
    assert!(checked("app/main.f90").ends_with("libraries (`-l`), for answer\n"));
    assert_eq!(folder.fortlift("run app/main.f90 other/answer.c").with_status(0).stdout, "0\n");
    assert_eq!(folder.fortlift("run . -DHALF=21").with_status(0).stdout, "42\n");
    folder.fortlift("verify . -DHALF=21").with_status(0);
    assert!(folder.fortlift("run .").with_status(2).stderr.contains("cannot compile app/half.c"));

    folder.fortlift("translate . -DHALF=21 -o out").with_status(0);
    std::fs::remove_dir_all(folder.path("app")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder.path("out")).args(["run", "--quiet"]);
    cargo.env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/translated"));
    assert_eq!(Finished::from(cargo.output().unwrap()).with_status(0).stdout, "42\n");
}

#[test]
fn c_gets_device_addresses_for_device_data() {
    // The cpu device's memory is apart from the program's, but C can reach it.
    let c = "void scale(int n, float *x, const float *factor) { while (n--) x[n] *= *factor; }\n\
             void negate(float *x) { *x = -*x; }\n";
    let fortran = "module kernels
contains
  attributes(global) subroutine count_up(a, first)
    real :: a(*)
    integer, value :: first, i
    i = threadIdx%x
    a(i) = first + i
  end subroutine
end module
use cudafor
use kernels
interface
  subroutine scale_by(n, x, factor) bind(c, name='scale')
    integer, value :: n
    real, device :: x(*)
    real, device, intent(in) :: factor
  end subroutine
  subroutine negate(x) bind(c)
    import c_devptr
    type(c_devptr), value :: x
  end subroutine
end interface
real, device, target :: a_d(4), factor_d
real :: a(4)
real(8) :: omp_get_wtime
factor_d = 10
call count_up<<<1, 4>>>(a_d, 0)
call scale_by(2, a_d(2), factor_d)
call negate(c_devloc(a_d(4)))
a = a_d
if (omp_get_wtime() >= 0) print '(4f5.1)', a
end
";
    let folder = Folder::with(&[("outside.c", c), ("main.cuf", fortran)]);
    let said = folder.fortlift("run main.cuf outside.c --device cpu").with_status(0).stdout;
    assert_eq!(said, "  1.0 20.0 30.0 -4.0\n");
    folder.fortlift("verify main.cuf outside.c --device cpu").with_status(0);
}

/// Each line that the program prints needs a buffer to outlast the call that names it.
#[test]
fn mpi_buffers_last_as_long_as_their_requests() {
    let program = include_str!("programs/mpi_buffers.f90");
    let expected = "persistent  62.0\noverlap   7.0   2.0\nsections   3.0   4.0\n\
                    freed  62.0  62.0\nscalar   3.0\n";
    let included = program.replace("use mpi\n", "include 'mpif.h'\n");
    let typed = program
        .replace("use mpi\n", "use mpi_f08\n")
        .replace("integer, intent(out) :: request", "type(mpi_request) :: request")
        .replace("integer :: requests", "type(mpi_request) :: requests")
        .replace(", ierr)", ")");
    let files = [("module.f90", program), ("included.f90", &included), ("typed.f90", &typed)];
    let folder = Folder::with(&files);
    for (file, _) in files {
        assert_eq!(folder.fortlift(&format!("run {file} -n 2")).with_status(0).stdout, expected);
    }
}

#[test]
fn ranks_need_nothing_from_their_launcher_but_a_number() {
    // Starts each rank in turn, with an environment as bare as that on a remote node.
    let launcher = "[ \"$1 $2\" = '--flag -n' ] || exit 9\nranks=$3; shift 3\n\
        for rank in $(seq 0 $((ranks - 1))); do env -i PATH=\"$PATH\" SLURM_PROCID=$rank \"$@\"; done";
    let program = "real :: a(3)\ncharacter(9) :: rank\ncall getenv('SLURM_PROCID', rank)\n\
        n = len_trim(rank)\n!$acc parallel loop\ndo i = 1, 3\na(i) = i * n\nend do\n\
        print '(a,f4.1)', trim(rank), sum(a)\nend\n";
    let folder = Folder::with(&[("launch", launcher), ("main.f90", program)]);
    let call = |verb: &str| {
        let mut command = common::fortlift(&folder.path(""));
        command.env("FORTLIFT_MPIRUN", format!("sh '{}' --flag", folder.path("launch").display()));
        Finished::from(command.args([verb, "main.f90", "-n", "2"]).output().unwrap()).with_status(0)
    };
    let ran = call("run");
    assert_eq!((&*ran.stdout, &*ran.stderr), ("0 6.0\n1 6.0\n", ""));
    call("verify");
}

/// MPICH's `mpi_f08` takes buffers this way, so an element arrives as a scalar with no extent.
#[test]
fn an_element_starts_a_non_blocking_buffer_of_any_rank() {
    let c = "#include <ISO_Fortran_binding.h>
        static int *buffer, count;
        void MPI_Irecv(CFI_cdesc_t *b, int *n, int *request, int *error) { buffer = b->base_addr, count = *n, *request = 7; }
        void MPI_Wait(int *request) { while (count--) buffer[count] = count + 1; *request = 0; }";
    let fortran = "interface
  subroutine receive(buffer, n, request, error) bind(c, name='MPI_Irecv')
    type(*) :: buffer(..)
    integer :: n, request, error
  end subroutine
  subroutine wait(request) bind(c, name='MPI_Wait')
    integer :: request
  end subroutine
end interface
integer :: a(5), request
a = 9
!$acc data copy(a)
!$acc host_data use_device(a)
call receive(a(2), 3, request, i)
!$acc end host_data
call wait(request)
!$acc end data
print '(5i2)', a
end
";
    let folder = Folder::with(&[("outside.c", c), ("main.f90", fortran)]);
    assert_eq!(folder.fortlift("run main.f90 outside.c").with_status(0).stdout, " 9 1 2 3 9\n");
}
