//! Column programs with random layouts, bounds, slices, call depths and recurrences. They use
//! integers, so that the results are exact.

use fastrand::Rng;

use crate::{Generated, one_of};

const CASES: usize = 20;

/// Statements over `x(lo:hi)` and `y(lo:hi)`, with work arrays `w(lo:hi)` and `v(lo-1:hi)`.
fn physics(rng: &mut Rng) -> String {
    let mut text = "v(lo - 1) = 3\n".to_owned();
    let mut each = |rng: &mut Rng, range: &str, statement: &str, is_parallel: bool| {
        let directive = if is_parallel && rng.bool() { "!$acc loop vector\n" } else { "" };
        text += &format!("{directive}do k = {range}\n{statement}\nend do\n");
    };
    let first = one_of(rng, &["x(k) + k", "y(k) - x(k)", "x(hi + lo - k)", "y(max(k - 1, lo))"]);
    each(rng, "lo, hi", &format!("w(k) = {first}"), true);
    let carried =
        one_of(rng, &["v(k - 1) + w(k)", "2*v(k - 1) - x(k)", "w(k)", "w(min(k + 1, hi))"]);
    each(rng, "lo, hi", &format!("v(k) = mod({carried}, 97)"), !carried.contains("v("));
    for _ in 0..rng.usize(1..4) {
        let (range, statement, is_parallel) = match rng.u8(..10) {
            0 => ("lo, hi", "x(k) = mod(x(k) + v(k - 1) - v(k), 89)", true),
            1 => ("lo + 1, hi", "x(k) = mod(x(k) + 3*x(k - 1) + w(k), 83)", false),
            2 => ("hi - 1, lo, -1", "x(k) = mod(x(k) - v(k)*x(k + 1), 79)", false),
            3 => ("lo, hi", "x(k) = w(hi + lo - k) + v(hi)", true),
            4 => ("lo, hi, 2", "x(k) = x(k) + w(k)", true),
            5 => ("lo, hi", "if (mod(w(k), 5) == 0) cycle\nx(k) = x(k) + v(k)", true),
            6 => ("lo, hi", "if (mod(w(k), 7) == 0) return\nx(k) = x(k) - 1", false),
            7 => ("lo, hi", "w(k) = w(k) + x(k)\nx(k) = w(k)/2", true),
            8 => ("lo, lo", "x = mod(x + sum(w) + size(y), 73)", false),
            _ => ("lo, hi", "x(k) = x(k) + w(lo + modulo(v(k), hi - lo + 1))", true),
        };
        each(rng, range, statement, is_parallel);
    }
    text
}

/// Routines `c<case>_<depth>`, each calling the one below on all or part of its columns.
fn routines(rng: &mut Rng, case: usize, depth: usize) -> String {
    let routine = |level: usize| {
        let lower = rng.i32(-2..3);
        let shape = one_of(rng, &["lo:hi", "lo:"])
            .replace("lo", &lower.to_string())
            .replace("hi", &format!("n + ({lower}) - 1"));
        let call = match (level, rng.u8(..3)) {
            (0, _) => String::new(),
            (_, 0) => format!("call c{case}_{}(n - 1, x(lo + 1:), y(:hi - 1))\n", level - 1),
            (_, 1) => format!("call c{case}_{}(n, x(hi:lo:-1), y)\n", level - 1),
            _ => format!("call c{case}_{}(n, x, y)\n", level - 1),
        };
        format!(
            "subroutine c{case}_{level}(n, x, y)\n!$acc routine vector\ninteger, intent(in) :: n\n\
             integer, parameter :: lo = {lower}\ninteger :: x({shape}), y({shape})\n\
             integer :: w(lo:lo + n - 1), v(lo - 1:lo + n - 1), hi, k\nhi = lo + n - 1\n{call}{}end subroutine\n",
            physics(rng).replace("hi", one_of(rng, &["hi", "(lo + n - 1)"]))
        )
    };
    (0..=depth).map(routine).collect()
}

fn driver(rng: &mut Rng, case: usize, depth: usize) -> String {
    let mut field = |name: &str| {
        let (level, lower) = (rng.usize(..3), rng.i32(-1..3));
        let at = |subscript: &str, i: &str, j: &str| {
            let mut subscripts = vec![i, j];
            subscripts.insert(level, subscript);
            format!("{name}({})", subscripts.join(", "))
        };
        let declared = at(&format!("{lower}:2*nz + ({lower})"), "0:nx", "ny");
        let slices = [
            format!("{lower}:nz + ({lower}) - 1"),
            format!("nz + ({lower}):{lower} + 1:-1"),
            format!("{lower}:2*nz + ({lower}) - 1:2"),
        ];
        (declared, at(&slices[rng.usize(..3)], "i", "j"), at(&format!("k + ({lower})"), "i", "j"))
    };
    let ((a, a_slice, a_element), (b, b_slice, b_element)) = (field("a"), field("b"));
    let copy = |statement: String| format!("do k = 1, nz\n{statement}\nend do\n");
    let body = match rng.u8(..3) {
        0 => {
            copy(format!("p(k) = {a_element}\nq(k) = {b_element}"))
                + &format!("call c{case}_{depth}(nz, p, q)\n")
                + &copy(format!("{a_element} = p(k)"))
        }
        _ => format!("call c{case}_{depth}(nz, {a_slice}, {b_slice})\n"),
    };
    let (outer, inner, end) = match rng.u8(..3) {
        0 => ("parallel loop collapse(2) private(p, q)", "", ""),
        1 => ("parallel loop gang", "!$acc loop worker private(p, q)\n", ""),
        _ => ("kernels", "!$acc loop private(p, q)\n", "!$acc end kernels\n"),
    };
    let sizes = format!("nx = {}, ny = {}, nz = {}", rng.u8(0..5), rng.u8(1..4), rng.u8(4..9));
    let (declarations, setup) = match rng.bool() {
        true => (
            format!("integer, parameter :: {sizes}\ninteger :: {a}, {b}, p(nz), q(nz)"),
            String::new(),
        ),
        false => (
            "integer :: nx, ny, nz\ninteger, allocatable :: a(:, :, :), b(:, :, :), p(:), q(:)"
                .to_owned(),
            format!("{}\nallocate({a}, {b}, p(nz), q(nz))\n", sizes.replace(',', ";")),
        ),
    };
    format!(
        "subroutine case{case}()\n{declarations}\ninteger :: i, j, k\n{setup}\
         a = reshape([(mod(7*k, 31), k = 1, size(a))], shape(a))\nb = reshape([(mod(k*k, 23), k = 1, size(b))], shape(b))\n\
         !$acc {outer}\ndo j = 1, ny\n{inner}do i = 0, nx\n{body}end do\nend do\n{end}\
         print *, sum(a*reshape([(k, k = 1, size(a))], shape(a))), sum(b)\nend subroutine\n"
    )
}

pub fn program(rng: &mut Rng) -> Generated {
    let case = |case: usize| {
        let depth = rng.usize(..3);
        routines(rng, case, depth) + &driver(rng, case, depth)
    };
    let cases: Vec<_> = (0..CASES).map(case).collect();
    let calls: String = (0..CASES).map(|case| format!("call case{case}()\n")).collect();
    let source = format!(
        "module columns\nimplicit none\ncontains\n{}end module\nprogram random\nuse columns\n{calls}end program\n",
        cases.concat()
    );
    Generated { source, cases }
}
