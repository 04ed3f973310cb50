//! Column physics as runs of loops over levels, with random ranges, offsets and statements between
//! them. Every element is set before it is read, and integers keep the results exact.

use fastrand::Rng;

use crate::{Generated, one_of};

const CASES: usize = 25;
/// The work arrays reach this far past the levels 1 to `n`.
const MARGIN: i32 = 3;

struct Physics<'a> {
    rng: &'a mut Rng,
    is_downward: bool,
    /// How often, out of 20, something that hinders fusion is written.
    mischief: u8,
    /// The work arrays that have their values, with `@` for the level.
    ready: Vec<String>,
}

impl Physics<'_> {
    fn hinders(&mut self) -> bool {
        self.rng.u8(..20) < self.mischief
    }

    fn level(&mut self, index: &str) -> String {
        match self.hinders() {
            true => one_of(self.rng, &["n + 1 - k", "top", "1", "k + shift"]),
            false => one_of(self.rng, &["k", "k", "k", "k", "k - 1", "k + 1", "k - 2"]),
        }
        .replace('k', index)
    }

    fn element(&mut self, index: &str) -> String {
        let field = one_of(self.rng, &["x(i, @)", "y(i, @)"]).to_owned();
        let array = self.ready.get(self.rng.usize(..=self.ready.len())).cloned().unwrap_or(field);
        array.replace('@', &self.level(index))
    }

    fn value(&mut self, index: &str) -> String {
        let scalar = if self.hinders() { one_of(self.rng, &["total", "last"]) } else { index };
        format!("mod({} + 3*{} + {scalar}, 101)", self.element(index), self.element(index))
    }

    fn looped(&mut self, index: &str, first: &str, last: &str, body: &str) -> String {
        let range = match self.is_downward != self.hinders() {
            true => format!("{last}, {first}, -1"),
            false => format!("{first}, {last}"),
        };
        format!("do {index} = {range}\n{body}\nend do\n")
    }

    fn fill(&mut self, number: usize) -> String {
        let (first, last) = (format!("1 - {MARGIN}"), format!("n + {MARGIN}"));
        let is_species = self.rng.u8(..3) == 0;
        let (array, value) = match is_species {
            true => (format!("q{number}(@, m)"), "y(i, k)*m"),
            false => (format!("w{number}(@)"), one_of(self.rng, &["x(i, k) + k", "y(i, k)", "7"])),
        };
        let set =
            |level: &str| format!("{} = {}", array.replace('@', level), value.replace('k', level));
        // The first level is often a boundary condition.
        let text = match (self.rng.u8(..3), self.is_downward) {
            (0, false) => {
                set(&first) + "\n" + &self.looped("k", &format!("{first} + 1"), &last, &set("k"))
            }
            (0, true) => {
                set(&last) + "\n" + &self.looped("k", &first, &format!("{last} - 1"), &set("k"))
            }
            _ => self.looped("k", &first, &last, &set("k")),
        };
        self.ready.push(array.replace('m', one_of(self.rng, &["1", "2"])));
        if is_species { format!("do m = 1, 2\n{text}end do\n") } else { text }
    }

    fn sweep(&mut self) -> String {
        let index = one_of(self.rng, &["k", "k", "l"]);
        let statement = |this: &mut Self| {
            let (target, value) = (this.element(index), this.value(index));
            match this.rng.u8(..if this.mischief > 0 { 10 } else { 7 }) {
                0 => format!("t = {value}\n{target} = t + 1"),
                1 => format!("if (mod({value}, 3) == 0) {target} = 5"),
                2 => format!("if (mod({value}, 5) == 0) cycle"),
                7 => format!("total = mod(total + {value}, 103)"),
                8 => format!("if ({value} > 50) last = {index}"),
                9 if this.hinders() => format!("if ({value} == 7) exit"),
                _ => format!("{target} = {value}"),
            }
        };
        let body: Vec<_> = (0..self.rng.u8(1..3)).map(|_| statement(self)).collect();
        let first = one_of(self.rng, &["1", "1", "2", "0", "top"]);
        let last = one_of(self.rng, &["n", "n", "n - 1", "n + 1", "n - top"]);
        let text = self.looped(index, first, last, &body.join("\n"));
        if self.rng.u8(..6) == 0 { format!("do m = 1, 2\n{text}end do\n") } else { text }
    }

    fn between(&mut self) -> String {
        let end = one_of(self.rng, &["1", "n"]);
        let element = self.element(end);
        let choices = if self.hinders() { 8 } else { 2 };
        match self.rng.u8(..choices) {
            0 => "s(i) = s(i) + 1\n".to_owned(),
            1 => format!("s(i) = s(i) + {element}\n"),
            2 => format!("{element} = total\n"),
            3 => "top = 3 - min(top, 2)\n".to_owned(),
            4 => "shift = 1 - shift\n".to_owned(),
            5 => "s(i) = s(i) + k\n".to_owned(),
            6 => "last = 0\n".to_owned(),
            _ => format!("total = {element}\n"),
        }
    }
}

fn case(rng: &mut Rng, case: usize) -> String {
    let (is_downward, mischief, levels) = (rng.u8(..4) == 0, rng.u8(..3), rng.u8(2..15));
    let mut physics = Physics { rng, is_downward, mischief, ready: Vec::new() };
    let mut body = physics.fill(0);
    for _ in 0..physics.rng.u8(2..7) {
        body += &match physics.rng.u8(..6) {
            0 if physics.ready.len() < 3 => physics.fill(physics.ready.len()),
            1 => physics.between(),
            _ => physics.sweep(),
        };
    }
    let (all, size) =
        (format!("1 - {MARGIN}:n + {MARGIN}"), one_of(physics.rng, &[", parameter", ""]));
    format!(
        "subroutine case{case}()\ninteger{size} :: n = {levels}\ninteger :: i\n\
         integer, allocatable :: x(:, :), y(:, :)\ninteger :: s(3)\nallocate(x(3, {all}), y(3, {all}))\n\
         x(:, :) = reshape([(mod(7*i, 31), i = 1, size(x))], shape(x))\n\
         y(:, :) = reshape([(mod(i*i, 23), i = 1, size(y))], shape(y))\ns = 0\n\
         !$acc parallel loop\ndo i = 1, 3\ncall column{case}(i, n, x, y, s)\nend do\n\
         print *, sum((x + 2*y)*reshape([(i, i = 1, size(x))], shape(x))), s\nend subroutine\n\
         subroutine column{case}(i, n, x, y, s)\n!$acc routine seq\n\
         integer :: i, n, x(3, {all}), y(3, {all}), s(3), k, l, m, t, top, shift, total, last\n\
         integer :: w0({all}), w1({all}), w2({all}), q0({all}, 2), q1({all}, 2), q2({all}, 2)\n\
         top = i\nshift = 0\ntotal = 0\nlast = 0\n{body}s(i) = s(i) + total + last\nend subroutine\n"
    )
}

pub fn program(rng: &mut Rng) -> Generated {
    let cases: Vec<_> = (0..CASES).map(|number| case(rng, number)).collect();
    let calls: String = (0..CASES).map(|case| format!("call case{case}()\n")).collect();
    let source = format!(
        "module levels\nimplicit none\ncontains\n{}end module\nprogram random\nuse levels\n{calls}end program\n",
        cases.concat()
    );
    Generated { source, cases }
}
