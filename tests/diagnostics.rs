//! Wrong and unsupported programs. Each `!> code name` marks a line that must get that diagnostic,
//! with that name in its message or hint, and no other line may get any.

use fortlift::pipeline::{Input, Session, on_deep_stacks};
use itertools::Itertools;

#[track_caller]
fn check(path: &str, text: &str) {
    let inputs = [Input { path: path.to_owned(), text: text.into(), options: Default::default() }];
    let mut session = Session::default();
    on_deep_stacks(1, || session.compile(&inputs, &Default::default(), &|_| None)).unwrap();
    let found = session.diagnostics.iter().sorted_by_key(|found| found.span.line).collect_vec();
    let marks = (1..)
        .zip(text.lines())
        .filter_map(|(line, text)| Some((line, text.split_once("!> ")?.1.split_once(' ')?)));
    let marks = marks.collect_vec();
    let places = found.iter().map(|found| (found.span.line, found.code)).collect_vec();
    assert_eq!(
        places,
        marks.iter().map(|(line, (code, _))| (*line, *code)).collect_vec(),
        "{found:#?}"
    );
    for (found, (_, (_, name))) in found.iter().zip(marks) {
        let said = format!("{} {}", found.message, found.hint.as_deref().unwrap_or_default());
        assert!(said.contains(name), "`{name}` is not in: {said}");
    }
}

#[test]
fn names_get_suggestions_and_are_reported_once() {
    check(
        "a.f90",
        "
module air
  real :: density
  real, private :: secret
  type parcel
    real :: humidity
  end type
end module
program p
  use air, only: parcel, densty          !> undeclared-name did you mean `density`
  use air, only: secret                  !> undeclared-name no public `secret`
  implicit none
  type(parcel) :: one
  type(parsel) :: two                    !> undeclared-name did you mean `parcel`
  real :: pressure
  presure = 1                            !> undeclared-name did you mean `pressure`
  pressure = presure + densty + two%humidity
  one%humidty = 2                        !> unknown-member did you mean `humidity`
  !$acc update device(temperature)       !> undeclared-name temperature
  open (1, fiel='a')                     !> unknown-specifier did you mean `file`
end",
    );
}

#[test]
fn a_missing_module_explains_all_that_follows() {
    check(
        "a.f90",
        "
program p
  use iso_fortran_emv                    !> missing-module did you mean `iso_fortran_env`
  implicit none
  real(real64) :: x
  x = unknown(3) + other
end",
    );
}

#[test]
fn cycles() {
    check(
        "a.f90",
        "
module a
  use b
end module
module b
  use a                                  !> module-cycle `a`
end module",
    );
    check(
        "a.f90",
        "
module c
  integer, parameter :: n = 2 * m
  integer :: x(size(y)), y(size(x))      !> circular-declaration `x`
  integer, parameter :: m = 3
  type node
    type(node) :: next                   !> circular-declaration `next`
  end type
end module",
    );
}

#[test]
fn declarations() {
    check(
        "a.f90",
        "
subroutine s(n)
  integer :: n
  real :: twice
  real :: twice                          !> duplicate-definition `twice`
  real, allocatable :: fixed(3)          !> invalid-declaration `fixed`
  real :: open(:)                        !> invalid-declaration `open`
  real, intent(in) :: local              !> invalid-declaration `local`
  real(3) :: odd                         !> invalid-kind kind 3
  real(16) :: quad                       !> unsupported real(kind=16)
  integer, parameter :: varying = n + 1  !> not-constant `n`
  integer :: short(3) = [1, 2]           !> shape-mismatch `short`
  integer(1) :: small = 200_1            !> out-of-range 200
  integer :: few(3)
  data few /1, 2/                        !> data-count 2 of its 3
end",
    );
}

#[test]
fn expressions_and_statements() {
    check(
        "a.f90",
        "
subroutine s(given)
  implicit none
  real, intent(in) :: given
  integer, parameter :: n = 3
  real :: a(n), b(4), m(2, 2), x
  a = b                                  !> shape-mismatch 3 and 4
  a = a + m                              !> shape-mismatch rank 2
  x = m(1)                               !> shape-mismatch `m` has rank 2
  x = a                                  !> shape-mismatch scalar
  x = x + 'one'                          !> type-mismatch `+`
  x = sqrt(n)                            !> type-mismatch `sqrt`
  x = sum(m, dim=3)                      !> out-of-range `dim`
  x = x(1:2)                             !> not-an-array `x`
  x = x(1)                               !> not-an-array `x`
  n = 4                                  !> not-a-variable `n`
  given = 0                              !> not-a-variable `given`
  allocate (a(3))                        !> type-mismatch `a`
  goto 10                                !> invalid-label 10
  write (*, 20) x                        !> invalid-label 20
  exit                                   !> misplaced-statement `exit`
end",
    );
}

#[test]
fn arguments() {
    check(
        "a.f90",
        "
module m
  interface either
    module procedure fill
  end interface
contains
  subroutine fill(values, level)
    real, intent(out) :: values(:)
    real, intent(in) :: level
    values = level
  end subroutine
end module
subroutine old(x)
  x = 0
end
program p
  use m
  real :: a(3)
  call fill(a)                           !> argument-mismatch `level`
  call fill(a, 1d0)                      !> argument-mismatch real(8)
  call fill(a(1), 1.0)                   !> argument-mismatch rank 1
  call fill(a + 1, 1.0)                  !> argument-mismatch a variable
  call fill(a, levl=1.0)                 !> argument-mismatch did you mean `level`
  call either(1, 2)                      !> no-matching-specific `either`
  x = fill(a, 1.0)                       !> not-a-procedure `fill`
  call old(k)                            !> argument-mismatch integer(4)
end",
    );
}

#[test]
fn host_and_device() {
    check(
        "a.cuf",
        "
module m
contains
  attributes(global) subroutine kernel(a)
    real :: a(*)
    read (*, *) a(1)                     !> io-in-device-code print
  end subroutine
  attributes(device) real function helper()
    helper = 1
  end function
end module
program p
  use m
  real :: host(4)
  real, device :: there(4)
  logical :: flag
  call kernel<<<1, 4>>>(host)            !> host-data-in-kernel `host`
  call kernel(there)                     !> wrong-processor `kernel`
  x = helper()                           !> wrong-processor `helper`
  call syncthreads()                     !> wrong-processor `syncthreads`
  !$acc parallel loop reduction(+:flag)  !> type-mismatch logical
  do i = 1, 4
    if (i > 2) return                    !> invalid-directive `return`
  end do
end",
    );
}

#[test]
fn cuf_directives_are_comments_in_plain_fortran() {
    check(
        "a.f90",
        "
program p
  !$cuf kernel do <<<*, *, stream=undeclared>>>  !> not-cuda --cuda
  do i = 1, 2
  end do
  !$cuf kernel do
  do i = 1, 2
  end do
end",
    );
}

#[test]
fn jumps_into_constructs_are_refused() {
    check(
        "a.f90",
        "
program p
  goto 10                                !> unsupported into a construct
  do i = 1, 2
10  print *, i
  end do
end",
    );
}

#[test]
fn the_manual_lists_every_code() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let manual = ["diagnostics", "verification", "migration"]
        .map(|page| std::fs::read_to_string(root.join(format!("docs/{page}.md"))).unwrap())
        .concat();
    let files = walkdir::WalkDir::new(root.join("src")).into_iter().map(Result::unwrap);
    let sources =
        files.filter(|file| file.path().extension().is_some_and(|extension| extension == "rs"));
    let text: String = sources.map(|file| std::fs::read_to_string(file.path()).unwrap()).collect();
    let text: String = text.split_whitespace().collect();
    let openings = [
        "Diagnostic::error(\"",
        ".fail(\"",
        ".warn(\"",
        "Severity::Warning,\"",
        "Severity::Note,\"",
    ];
    let codes = openings
        .iter()
        .flat_map(|opening| text.split(opening).skip(1))
        .filter_map(|rest| rest.split('"').next());
    let codes = codes.sorted().dedup().collect_vec();
    assert!(codes.contains(&"undeclared-name"));
    let missing =
        codes.into_iter().filter(|code| !manual.contains(&format!("`{code}`"))).collect_vec();
    assert!(missing.is_empty(), "not in the manual: {missing:?}");
}

#[test]
fn default_none_wants_every_variable_in_a_clause() {
    check(
        "a.f90",
        "integer, parameter :: n = 4
        real :: a(n), b(n), c(n), scale, t, total
        !$acc data copy(a) default(none)
        !$acc parallel loop private(t) reduction(+:total)
        do i = 1, n
          t = b(i) !> missing-clause `b`
          a(i) = t * scale + b(i) !> missing-clause `scale`
          total = total + t
        end do
        !$acc kernels default(present)
        c = a
        !$acc end kernels
        !$acc end data
        !$acc kernels default(none) copyout(c)
        c = a !> missing-clause `a`
        !$acc end kernels
        end",
    );
}

#[test]
fn a_flag_that_no_clause_brings_back_gets_a_warning() {
    check(
        "a.f90",
        "
real a(9)
lost = 0
kept = 0
!$acc parallel loop copy(kept)
do i = 1, 9
  t = a(i)
  if (t < 0) lost = 1     !> lost-result copy(lost)
  if (t < 0) kept = 1
end do
print *, lost, kept, t
end
",
    );
}

#[test]
fn a_name_in_capitals_may_be_a_macro_where_there_are_macros() {
    check(
        "a.F90",
        "
implicit none
real :: radius_1
radius_1 = WIDTH    !> undeclared-name `-D WIDTH=...`
radius_1 = RADIUS_2 !> undeclared-name did you mean `radius_1`
end",
    );
}

#[test]
fn a_call_is_enough_to_declare_a_dummy_procedure() {
    check(
        "a.f90",
        "
subroutine apply(action, later, value)  !> undeclared-name `value` has no type
  implicit none
  if (.true.) call action(1)
  call finish
contains
  subroutine finish
    call later
  end subroutine
end subroutine",
    );
}

/// Asking each level what the levels inside it write would double the work at every one.
#[test]
fn associations_nest_deeply_around_a_region() {
    let opening = (1..=60).map(|n| format!("associate (a{n} => a{})\n", n - 1)).join("");
    let region = "!$acc parallel loop\ndo i = 1, 9\na60(i) = i\nend do\n";
    let nest = format!("{opening}{region}{}", "end associate\n".repeat(60));
    check("a.f90", &format!("real :: a0(9)\ndo n = 1, 2\n{nest}end do\nend"));
}
