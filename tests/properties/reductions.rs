//! Every way to write a reduction or a flag, under every placement of its clause.

use fastrand::Rng;

use crate::{Generated, one_of};

const CASES: usize = 30;

/// An operator, a starting value, and statements that accumulate `a(i, j)` into `s`. Those that
/// only set `s` give the same result in any order.
const IDIOMS: [(&str, &str, &[&str]); 7] = [
    (
        "+",
        "5",
        &[
            "s = s + a(i, j)",
            "s = a(i, j) + s - 1",
            "if (a(i, j) > limit) s = s + 1",
            "t = s + a(i, j)\ns = t",
            "call add(s, a(i, j))",
            "do k = 1, 3\ns = s + k * a(i, j)\nend do",
            "if (a(i, j) > limit) cycle\ns = s + sum(a(i, :))",
            "select case (mod(a(i, j), 3))\ncase (0)\ns = s + 2\ncase (1)\ns = s - 1\nend select",
        ],
    ),
    (
        "max",
        "3",
        &[
            "s = max(s, a(i, j), i)",
            "if (a(i, j) > s) s = a(i, j)",
            "if (s < a(i, j)) then\nt = a(i, j)\ns = t\nend if",
            "if (a(i, j) > limit) s = 77",
        ],
    ),
    ("min", "60", &["s = min(a(i, j), s)", "if (a(i, j) > limit) s = -1"]),
    ("ior", "0", &["s = ior(s, a(i, j))", "if (a(i, j) > limit) s = 4"]),
    ("*", "2", &["if (a(i, j) > limit) s = -s", "s = s * sign(1, limit - a(i, j))"]),
    (
        ".or.",
        ".false.",
        &[
            "s = s .or. a(i, j) > limit",
            "if (a(i, j) > limit) s = .true.",
            "if (a(i, j) > limit) then\ns = .true.\nb(i, j) = 1\nend if",
            "do k = 1, 2\nif (a(i, j) + k > limit) then\ns = .true.\nexit\nend if\nend do",
            "if (a(i, j) > limit) call raise(s)",
        ],
    ),
    (".and.", ".true.", &["s = a(i, j) <= limit .and. s", "if (a(i, j) > limit) s = .false."]),
];

/// What goes before the outer loop, before the inner one and after both. `R` is the clause.
const CONSTRUCTS: [[&str; 3]; 10] = [
    ["!$acc parallel loop collapse(2) R private(t)", "", ""],
    ["!$acc parallel loop gang R", "!$acc loop vector R", ""],
    ["!$acc parallel loop gang R", "!$acc loop vector", ""],
    ["!$acc parallel loop R", "", "!$acc end parallel loop"],
    ["!$acc parallel loop R async(1)", "!$acc loop seq", "!$acc wait"],
    ["!$acc parallel R\n!$acc loop gang", "!$acc loop vector", "!$acc end parallel"],
    ["!$acc parallel copy(s)\n!$acc loop gang R", "!$acc loop worker R", "!$acc end parallel"],
    ["!$acc kernels\n!$acc loop independent R", "!$acc loop independent R", "!$acc end kernels"],
    ["!$acc kernels", "", "!$acc end kernels"],
    ["!$acc serial loop R", "", ""],
];

fn case(rng: &mut Rng, number: usize) -> String {
    let (operator, start, idioms) = IDIOMS[rng.usize(..IDIOMS.len())];
    let (idiom, clause) = (one_of(rng, idioms), format!("reduction({operator}:s)"));
    let ty = if operator.starts_with('.') { "logical" } else { "integer" };
    let [first, second] =
        if rng.bool() { ["j = 1, m", "i = 1, n"] } else { ["i = 1, n", "j = 1, m"] };
    let work = if rng.u8(..4) == 0 {
        // Each outer iteration has a reduction of its own.
        let index = &first[..1];
        format!(
            "!$acc parallel loop gang {}\ndo {first}\ns = {start}\n!$acc loop vector {clause}\n\
             do {second}\n{idiom}\nend do\neach({index}) = s\nend do\ns = {start}\n",
            one_of(rng, &["", "private(s)"])
        )
    } else {
        let [outer, inner, end] =
            CONSTRUCTS[rng.usize(..CONSTRUCTS.len())].map(|line| line.replace('R', &clause));
        let nest =
            format!("{outer}\ndo {first}\n{inner}\ndo {second}\n{idiom}\nend do\nend do\n{end}\n");
        match rng.u8(..4) {
            0 => format!("!$acc data copy(s)\n{nest}!$acc end data\n"),
            1 => format!("do pass = 1, 2\n{nest}end do\n"),
            _ => nest,
        }
    };
    let (dummy, declaration, actual) = match rng.u8(..4) {
        0 => ("s", format!("{ty} :: s"), format!("shared_{ty}")),
        1 => ("", format!("use shared, only: s => shared_{ty}"), String::new()),
        2 => ("", format!("{ty}, save :: s"), String::new()),
        _ => ("", format!("{ty} :: s"), String::new()),
    };
    format!(
        "subroutine case{number}\nuse shared\ncall work({actual})\ncontains\n\
         subroutine work({dummy})\n{declaration}\n{ty} :: each(n)\ninteger :: i, j, k, t, pass\n\
         limit = {}\nb = 0\neach = {start}\ns = {start}\n{work}print *, s, each(:m), sum(b)\n\
         end subroutine\nend subroutine\n",
        one_of(rng, &["50", "95", "200"])
    )
}

pub fn program(rng: &mut Rng) -> Generated {
    let cases: Vec<_> = (0..CASES).map(|number| case(rng, number)).collect();
    let calls: String = (0..CASES).map(|number| format!("call case{number}\n")).collect();
    let source = format!(
        "module shared
integer :: n = 37, m = 4, limit, shared_integer, a(37, 4), b(37, 4)
logical :: shared_logical
contains
subroutine add(total, term)
!$acc routine seq
integer :: total, term
total = total + term
end subroutine
subroutine raise(flag)
!$acc routine seq
logical :: flag
flag = .true.
end subroutine
end module
{}use shared
a = reshape([(mod(i * i * {}, 101), i = 1, size(a))], shape(a))
{calls}end
",
        cases.concat(),
        rng.u8(1..100)
    );
    Generated { source, cases }
}
