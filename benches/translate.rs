//! Lines translated per second on one core, stage by stage, for programs that grow in six ways.
//!
//! `cargo bench --bench translate [-- SHAPE LINES]`. Time is linear if a shape's rate holds as it
//! grows.

use std::fmt::Write;
use std::time::Instant;

use fortlift::pipeline::{Input, Session, on_deep_stacks};
use fortlift::transform::{export, normalize, offload};

/// Writes a program of about this many lines.
type Shape = fn(usize) -> String;

const SHAPES: [(&str, Shape); 6] = [
    ("modules", modules),
    ("routine", long_routine),
    ("calls", call_chain),
    ("legacy", legacy),
    ("regions", many_regions),
    ("kernel", long_kernel),
];

const PHYSICS: &str = "
  type state_@
    real(wp), allocatable :: t(:,:,:), q(:,:,:)
    integer :: steps = 0
  end type
  real(wp), parameter :: rate_@ = 0.@_wp
contains
  ! Relaxes one column towards its mean.
  subroutine column_@(nz, t, q)
    !$acc routine seq
    integer, intent(in) :: nz
    real(wp), intent(inout) :: t(nz), q(nz)
    real(wp) :: flux(0:nz), mean
    integer :: k
    mean = sum(t) / nz
    flux(0) = 0
    do k = 1, nz
      flux(k) = flux(k - 1) + rate_@ * (t(k) - mean) * exp(-q(k))
      if (flux(k) > 1) flux(k) = sqrt(flux(k))
    end do
    t = t - (flux(1:) - flux(:nz - 1))
    where (q < 0) q = 0
  end subroutine
  subroutine step_@(s, nx, ny, nz)
    type(state_@), intent(inout) :: s
    integer, intent(in) :: nx, ny, nz
    real(wp) :: total
    integer :: i, j, k
    if (.not. allocated(s%t)) allocate(s%t(nx, ny, nz), s%q(nx, ny, nz), source=1.0_wp)
    !$acc parallel loop collapse(2)
    do j = 1, ny
      do i = 1, nx
        call column_@(nz, s%t(i, j, :), s%q(i, j, :))
      end do
    end do
    total = 0
    do k = 2, nz - 1
      do j = 1, ny
        do i = 1, nx
          total = total + abs(s%t(i, j, k + 1) - 2 * s%t(i, j, k) + s%t(i, j, k - 1))
        end do
      end do
    end do
    select case (mod(s%steps, 3))
    case (0)
      write (*, '(a, i6, es14.6)') 'step', s%steps, total
    case default
      s%q = max(s%q - rate_@ * total, 0.0_wp)
    end select
    s%steps = s%steps + 1
  end subroutine
";

/// Modules of column physics, each using all the names of the one before.
fn modules(lines: usize) -> String {
    let count = lines / (PHYSICS.lines().count() + 8);
    let mut text =
        "module physics_0\n  integer, parameter :: wp = kind(1d0)\nend module\n".to_owned();
    let mut calls = String::new();
    for n in 1..=count {
        let body = PHYSICS.replace('@', &n.to_string());
        writeln!(
            text,
            "module physics_{n}\n  use physics_{}\n  implicit none{body}end module",
            n - 1
        )
        .unwrap();
        writeln!(calls, "block\n  type(state_{n}) :: s\n  call step_{n}(s, 4, 4, 4)\nend block")
            .unwrap();
    }
    format!("{text}program model\nuse physics_{count}\n{calls}end program\n")
}

/// One routine, with many variables, loops and compute regions.
fn long_routine(lines: usize) -> String {
    let (mut declarations, mut statements) = (String::new(), String::new());
    for n in 1..=lines / 12 {
        let before = n.max(2) - 1;
        writeln!(declarations, "real :: a{n}(100), s{n}").unwrap();
        let directive = if n % 4 == 0 { "!$acc parallel loop" } else { "! On the host." };
        writeln!(
            statements,
            "s{n} = {n}\n{directive}\ndo i = 1, 100\n  a{n}(i) = s{n} * i\n  if (a{n}(i) > 50) then\n    a{n}(i) = 50\n  end if\nend do\n\
             a{n}(2:) = a{n}(2:) + 0.5 * a{before}(2:)\ns{n} = maxval(a{n})\nprint *, s{n}"
        )
        .unwrap();
    }
    format!("program long\nimplicit none\ninteger :: i\n{declarations}{statements}end program\n")
}

/// Each subroutine calls the next.
fn call_chain(lines: usize) -> String {
    let (count, mut text) = (lines / 10, String::new());
    for n in 1..=count {
        let next =
            if n < count { format!("call level_{}(n, a)", n + 1) } else { "print *, a".to_owned() };
        writeln!(
            text,
            "subroutine level_{n}(n, a)\n  integer, intent(in) :: n\n  real, intent(inout) :: a(n)\n  integer :: i\n  do i = 1, n\n    \
             a(i) = a(i) * 0.5 + {n}\n  end do\n  if (a(1) < 0) return\n  {next}\nend subroutine"
        )
        .unwrap();
    }
    format!(
        "module chain\nimplicit none\ncontains\n{text}end module\nprogram deep\nuse chain\nreal :: a(3) = 1\ncall level_1(3, a)\nend program\n"
    )
}

/// Long external routines with COMMON, implicit types and jumps.
fn legacy(lines: usize) -> String {
    const STEPS: usize = 200;
    let (mut text, mut calls) = (String::new(), String::new());
    for n in 1..=lines / (6 * STEPS) {
        writeln!(text, "subroutine old{n}(x, m)\ncommon /work/ w(100), total\ndimension x(m)")
            .unwrap();
        for step in 1..=STEPS {
            let (end, skip) = (2 * step, 2 * step + 1);
            writeln!(text, "if (total .gt. {step}.0) goto {skip}\ndo {end} i = 1, m\nif (x(i)) {end}, {end}, {skip}\n{end} w(i) = w(i) + x(i)\ntotal = total + w(m)\n{skip} continue").unwrap();
        }
        text += "end\n";
        writeln!(calls, "call old{n}(x, 3)").unwrap();
    }
    format!("{text}program old\nreal x(3)\nx = 1\n{calls}end\n")
}

/// One time loop of nothing but small compute regions, each with an array of its own.
fn many_regions(lines: usize) -> String {
    let (mut declarations, mut regions) = (String::new(), String::new());
    for n in 1..=lines / 5 {
        let before = n - 1;
        writeln!(declarations, "real :: a{n}(100)").unwrap();
        writeln!(
            regions,
            "!$acc parallel loop\ndo i = 2, 99\n  a{n}(i) = a{n}(i) + 0.5 * (a{before}(i - 1) + a{before}(i + 1))\nend do"
        )
        .unwrap();
    }
    format!(
        "program steps\nreal :: a0(100) = 1\n{declarations}do n = 1, 10\n{regions}end do\nend\n"
    )
}

/// One loop whose independence must be proved, with many scalars and elements.
fn long_kernel(lines: usize) -> String {
    let (count, mut body) = (lines / 2, String::new());
    for n in 1..=count {
        writeln!(body, "t{n} = t{} * b(i, {n})\nif (t{n} > 0) a(i, {n}) = t{n}", n - 1).unwrap();
    }
    format!(
        "program long\nreal :: a(9, {count}), b(9, {count})\n!$acc kernels loop\ndo i = 1, 9\nt0 = 1\n{body}end do\nprint *, a\nend\n"
    )
}

fn measure(name: &str, source: String) {
    let lines = source.lines().count();
    let inputs =
        [Input { path: format!("{name}.f90"), text: source.into(), options: Default::default() }];
    let (mut session, mut marks) = (Session::default(), vec![Instant::now()]);
    let mut files = session.parse(&inputs, &|_| None).expect("the program parses");
    // As `translate` does.
    files.iter_mut().for_each(|file| file.lines = Vec::new());
    marks.push(Instant::now());
    let mut program = session.analyse(&files, &Default::default()).expect("the program is valid");
    drop(files);
    export::run(&mut program);
    for stage in [normalize::run, offload::run] {
        marks.push(Instant::now());
        assert_eq!(stage(&mut program), []);
    }
    marks.push(Instant::now());
    std::hint::black_box(session.emit(&program));
    marks.push(Instant::now());
    let seconds: Vec<_> = marks.windows(2).map(|pair| (pair[1] - pair[0]).as_secs_f64()).collect();
    let stages: String = seconds.iter().map(|seconds| format!("{seconds:10.3}")).collect();
    println!("{name:8}{lines:9}{stages}{:10.0}", lines as f64 / seconds.iter().sum::<f64>());
}

fn main() {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let sizes = words
        .get(1)
        .map_or(vec![10_000, 100_000], |lines| vec![lines.parse().expect("a number of lines")]);
    println!("shape       lines     parse      sema normalize   offload      emit   lines/s");
    for (name, write) in
        SHAPES.into_iter().filter(|(name, _)| words.first().is_none_or(|wanted| wanted == name))
    {
        for &lines in &sizes {
            on_deep_stacks(1, || measure(name, write(lines))).expect("a thread starts");
        }
    }
}
