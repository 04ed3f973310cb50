//! Time loops of compute regions and host statements under each style of data management, built to
//! tempt fusion, dead temporaries, buffer swaps and spared transfers. Their directives are right,
//! so they must print what they print with the directives ignored.

use fastrand::Rng;

use crate::{Generated, one_of};

const CASES: usize = 12;
const ARRAYS: [&str; 4] = ["a", "b", "c", "t"];
const RANGES: [[&str; 2]; 6] = [
    ["1, n", "1, m"],
    ["1, n", "1, m"],
    ["1, n", "1, m"],
    ["2, n", "1, m - 1"],
    ["n, 1, -1", "1, m"],
    ["1, n, 2", "m, 1, -1"],
];

/// Who moves the data.
#[derive(Clone, Copy, PartialEq)]
enum Data {
    Implicit,
    Structured,
    Unstructured,
    /// Each construct has clauses of its own.
    Clauses,
}

struct Writer<'a> {
    rng: &'a mut Rng,
    data: Data,
    /// Whether `t` is only ever filled and then used up, as a temporary is.
    has_temporary: bool,
}

impl Writer<'_> {
    fn array(&mut self) -> &'static str {
        ARRAYS[self.rng.usize(..if self.has_temporary { 3 } else { 4 })]
    }

    /// A value for an element of `target`. If `is_independent`, it reads no other element of that.
    fn value(&mut self, target: &str, is_independent: bool) -> String {
        let mut term = || {
            let array = self.array();
            let near = ["i, j", "i, j", "i - 1, j", "i + 1, j", "i, j - 1", "i, j + 1", "0, j"];
            let is_bound = is_independent && array == target;
            format!("{array}({})", if is_bound { "i, j" } else { one_of(self.rng, &near) })
        };
        let (first, second) = (term(), term());
        format!("mod({first} + 2*{second} + {}, 97)", one_of(self.rng, &["s", "i*j", "step", "1"]))
    }

    fn nest(&mut self, [inner, outer]: [&str; 2], body: &str) -> String {
        match self.rng.u8(..6) {
            0 => format!("do i = {inner}\ndo j = {outer}\n{body}\nend do\nend do\n"),
            _ => format!("do j = {outer}\ndo i = {inner}\n{body}\nend do\nend do\n"),
        }
    }

    fn clauses(&mut self) -> &'static str {
        match self.data {
            Data::Implicit => "",
            Data::Clauses => one_of(self.rng, &["", "copy(a, b)", "copy(c) pcopy(a(:, :))"]),
            _ => one_of(self.rng, &["", "present(a, b)", "default(present)"]),
        }
    }

    /// A nest whose iterations are independent, under one directive or another.
    fn parallel(&mut self, ranges: [&str; 2], body: &str, clause: &str) -> String {
        let (nest, data) = (self.nest(ranges, body), self.clauses());
        match self.rng.u8(..4) {
            0 => format!("!$acc kernels {data}\n{nest}!$acc end kernels\n"),
            1 => {
                let nest = nest.replacen('\n', &format!("\n!$acc loop vector {clause}\n"), 1);
                format!("!$acc parallel loop gang {clause} {data}\n{nest}")
            }
            _ => format!("!$acc parallel loop collapse(2) {clause} {data}\n{nest}"),
        }
    }

    /// Statements for `kernels`, with any dependences.
    fn free(&mut self, depth: u8) -> String {
        let (x, y) = (self.array(), self.array());
        let (value, other) = (self.value(x, false), self.value(y, false));
        let ranges = RANGES[self.rng.usize(..RANGES.len())];
        let body = match self.rng.u8(..if depth < 2 { 18 } else { 16 }) {
            0..=2 => format!("{x}(i, j) = {value}"),
            3 => format!("r = {value}\n{x}(i, j) = r\n{y}(i, j) = mod(r + {other}, 89)"),
            4 => format!("if ({value} > 40) {x}(i, j) = {other}"),
            5 => format!("total = total + {value}\n{x}(i, j) = {other}"),
            6 => format!("if ({value} > 80) r = i + j\n{x}(i, j) = {other}"),
            7 => format!("{x}(i, j) = mod(r + {other}, 83)\nr = {value}"),
            8 => format!("{x}(mod({y}(i, j), n) + 1, j) = {value}"),
            9 => format!("if ({value} > 90) exit\n{x}(i, j) = {other}"),
            10 => return format!("{x}(1:n, :) = mod({y}(0:n - 1, :) + {x}(2:, :), 79)\n"),
            11 => return format!("where ({x} > 50) {y} = {x} - s\n{y} = abs({y})\n"),
            12 => return format!("s = mod(sum({x}) + maxval({y}(:, 1)), 13)\n"),
            13 => return format!("{x} = {y}\n{y}(0, 1) = s\n"),
            14 => {
                return format!(
                    "do j = 1, m\nr = 0\ndo i = 1, n\nr = r + {value}\nend do\n\
                     {x}(0, j) = mod(r, 71)\nend do\n"
                );
            }
            15 => {
                return format!(
                    "do j = 1, m\ndo i = 1, n\n{x}(i, j) = {value}\nend do\n\
                     do i = 1, n\n{y}(i, j) = {other}\nend do\nend do\n"
                );
            }
            16 => return format!("if ({x}(1, 1) > 45) then\n{}end if\n", self.free(2)),
            _ => return format!("do pass = 1, 2\n{}{}end do\n", self.free(2), self.free(2)),
        };
        self.nest(ranges, &body)
    }

    fn host(&mut self) -> String {
        let (x, y) = (self.array(), self.array());
        let (text, read, written) = match self.rng.u8(..4) {
            0 => (format!("total = total + sum({x}(:, 2))"), format!("{x}(:, 2:2)"), String::new()),
            1 => (format!("{x}(2, 1) = step"), String::new(), format!("{x}(2:2, 1:1)")),
            2 => (format!("{x} = mod({y} + 1, 61)"), y.to_owned(), x.to_owned()),
            _ => (format!("call bump({x}(1, :))"), x.to_owned(), x.to_owned()),
        };
        let update = |side: &str, part: &str| match self.data {
            _ if part.is_empty() => String::new(),
            Data::Structured | Data::Unstructured => format!("!$acc update {side}({part})\n"),
            _ => String::new(),
        };
        format!("{}{text}\n{}", update("self", &read), update("device", &written))
    }

    fn step(&mut self) -> String {
        let (x, ranges) = (self.array(), RANGES[self.rng.usize(..RANGES.len())]);
        match self.rng.u8(..10) {
            0 | 1 => {
                let body = format!("{x}(i, j) = {}", self.value(x, true));
                self.parallel(ranges, &body, "")
            }
            2 => {
                let body = format!("total = total + {}", self.value(x, false));
                self.parallel(ranges, &body, "reduction(+:total)")
            }
            3 | 4 => {
                let fill = format!("t(i, j) = {}", self.value("t", true));
                let spend = one_of(self.rng, &["t(i, j)", "t(i, j)", "mod(t(i, j) + s, 67)"]);
                self.parallel(ranges, &fill, "")
                    + &self.parallel(ranges, &format!("{x}(i, j) = {spend}"), "")
            }
            5 if self.data == Data::Unstructured => {
                format!(
                    "!$acc exit data copyout({x})\n{x}(1, 2) = 5\n!$acc enter data copyin({x})\n"
                )
            }
            5 | 6 => self.host(),
            _ => {
                let body: String = (0..self.rng.usize(1..4)).map(|_| self.free(0)).collect();
                format!("!$acc kernels {}\n{body}!$acc end kernels\n", self.clauses())
            }
        }
    }
}

fn case(rng: &mut Rng, number: usize) -> String {
    let data =
        [Data::Implicit, Data::Structured, Data::Unstructured, Data::Clauses][rng.usize(..4)];
    let (has_temporary, sizes) =
        (rng.bool(), format!("n = {}, m = {}", rng.u8(9..40), rng.u8(9..20)));
    let shapes = ARRAYS.map(|array| format!("{array}(0:n + 1, 0:m + 1)")).join(", ");
    let declarations = match rng.bool() {
        true => format!("integer, parameter :: {sizes}\ninteger :: {shapes}"),
        false => format!(
            "integer :: n, m\ninteger, allocatable, dimension(:, :) :: a, b, c, t\n{}\nallocate({shapes})",
            sizes.replace(',', ";")
        ),
    };
    let (kept, rest) = if has_temporary { ("a, b, c", "create(t)") } else { ("a, b, c, t", "") };
    let (open, close) = match data {
        Data::Structured => (format!("!$acc data copy({kept}) {rest}"), "!$acc end data".into()),
        Data::Unstructured => (
            format!("!$acc enter data copyin({kept}) {rest}"),
            format!("!$acc exit data copyout({kept}) {}", rest.replace("create", "delete")),
        ),
        _ => Default::default(),
    };
    let mut writer = Writer { rng, data, has_temporary };
    let steps: String = (0..writer.rng.usize(1..6)).map(|_| writer.step()).collect();
    let sums =
        kept.split(", ").map(|array| format!("digest({array})")).collect::<Vec<_>>().join(", ");
    format!(
        "subroutine case{number}()\ninteger :: i, j, r, s, total, step, pass\n{declarations}\n\
         a(:, :) = reshape([(mod(7*i, 97), i = 1, size(a))], shape(a))\n\
         b = mod(a*a, 89)\nc = mod(a + 3*b, 83)\nt = 1\nr = 2\ns = 3\ntotal = 0\n{open}\n\
         do step = 1, 3\n{steps}end do\n{close}\nprint *, {sums}, r, s, total\nend subroutine\n"
    )
}

pub fn program(rng: &mut Rng) -> Generated {
    let cases: Vec<_> = (0..CASES).map(|number| case(rng, number)).collect();
    let calls: String = (0..CASES).map(|number| format!("call case{number}()\n")).collect();
    let source = format!(
        "module regions\nimplicit none\ncontains\n\
         subroutine bump(row)\ninteger :: row(*)\nrow(2) = mod(row(2) + row(3), 59)\nend subroutine\n\
         integer function digest(x)\ninteger :: x(:, :), i\n\
         digest = sum(x*reshape([(mod(i, 101), i = 1, size(x))], shape(x)))\nend function\n\
         {}end module\nprogram random\nuse regions\n{calls}end program\n",
        cases.concat()
    );
    Generated { source, cases }
}
