//! Random edit descriptors, values and input fields.

use fastrand::Rng;
use itertools::Itertools;

use crate::{Generated, one_of};

const CASES: usize = 500;

/// Formats are variables, so that neither compiler judges them ahead of the run.
fn program(cases: Vec<String>) -> Generated {
    let source = format!(
        "character(400) :: line\ncharacter(80) :: f\ncharacter(6) :: c\nreal(4) :: r4\nreal(8) :: r8, zero = 0\n\
         integer(2) :: i2\ninteger(4) :: i4, ios\ninteger(8) :: i8\nlogical :: l\n{}\nend\n",
        cases.join("\n")
    );
    Generated { source, cases }
}

fn real(rng: &mut Rng) -> String {
    let kind = one_of(rng, &["4", "8"]);
    let sign = one_of(rng, &["", "", "-"]);
    let exponent = match rng.u8(..6) {
        0 if kind == "8" => rng.i32(-300..300),
        0 | 1 => rng.i32(-30..30),
        _ => rng.i32(-4..7),
    };
    match rng.u8(..20) {
        0 => format!("{sign}0.0_{kind}"),
        1 => format!("real({}/zero, {kind})", one_of(rng, &["1", "-1", "zero"])),
        // Ties, and values that round up to another power of ten.
        2..6 => format!("{sign}{:?}_{kind}", f64::from(rng.u16(1..4000)) / 16.0),
        6..9 => {
            format!("{sign}9.{}{}e{exponent}_{kind}", "9".repeat(rng.usize(..7)), rng.u8(..100))
        }
        _ => format!("{sign}{}e{exponent}_{kind}", 1.0 + 9.0 * rng.f64()),
    }
}

fn real_field(rng: &mut Rng) -> String {
    let (digits, letter) =
        (rng.usize(..12), one_of(rng, &["f", "f", "e", "es", "en", "d", "g", "g"]));
    let width = if letter == "f" && rng.u8(..5) == 0 { 0 } else { digits + rng.usize(1..12) };
    let digits = if letter == "f" || letter == "es" { digits } else { digits.max(1) };
    let exponent = if letter != "f" && letter != "d" && rng.u8(..4) == 0 {
        format!("e{}", rng.u8(1..5))
    } else {
        String::new()
    };
    let mode = match rng.u8(..12) {
        0 => "sp,".to_owned(),
        1 => "dc,".to_owned(),
        2 | 3 => format!("{}p,", rng.i32(-2..4)),
        4 => format!("0p,{},", one_of(rng, &["ru", "rd", "rz", "rc", "rn"])),
        _ => String::new(),
    };
    // Under a scale factor, gfortran misses digits that should round a tiny value away from zero.
    let reset = if mode.starts_with("0p,r") { ",rp" } else { "" };
    format!("{mode}{letter}{width}.{digits}{exponent}{reset}")
}

fn integer(rng: &mut Rng) -> String {
    let (kind, bits) = [(1, 7), (2, 15), (4, 31), (8, 63)][rng.usize(..4)];
    let magnitude = rng.u64(..1 << bits) >> rng.u32(..=bits);
    format!("{}{magnitude}_{kind}", one_of(rng, &["", "", "-"]))
}

fn field_and_value(rng: &mut Rng) -> (String, String) {
    match rng.u8(..12) {
        0 | 1 => {
            let (letter, width) =
                (one_of(rng, &["i", "i", "sp,i", "b", "o", "z"]), rng.usize(..14));
            let least =
                if rng.bool() { format!(".{}", rng.usize(..=width)) } else { String::new() };
            (format!("{letter}{width}{least}"), integer(rng))
        }
        2 => match one_of(rng, &["a", "l", "g"]) {
            "l" => (format!("l{}", rng.u8(1..9)), one_of(rng, &[".true.", ".false."]).to_owned()),
            "g" => (
                format!("g{}.2", rng.u8(1..9)),
                one_of(rng, &["'word'", "42", ".true."]).to_owned(),
            ),
            _ => (format!("a{}", rng.u8(1..9)), "'word'".to_owned()),
        },
        3 => ("g0".to_owned(), if rng.bool() { real(rng) } else { integer(rng) }),
        _ => (real_field(rng), real(rng)),
    }
}

pub fn output(rng: &mut Rng) -> Generated {
    let case = |_| {
        let (fields, values): (Vec<_>, Vec<_>) =
            (0..if rng.u8(..4) == 0 { 3 } else { 1 }).map(|_| field_and_value(rng)).unzip();
        let gap = one_of(rng, &[",", ",2x,", ",t20,", ",tl3,", ",\"|\",", ",tr1,"]);
        let statement = match rng.u8(..8) {
            0 => format!(
                "write (line, *, iostat=ios) {}, cmplx({}, {}, 8)",
                values.join(", "),
                real(rng),
                real(rng)
            ),
            _ => format!(
                "f = '({})'; write (line, f, iostat=ios) {}",
                fields.join(gap),
                values.join(", ")
            ),
        };
        format!("{statement}; if (ios /= 0) line = 'error'; print '(3a)', '[', trim(line), ']'")
    };
    program((0..CASES).map(case).collect())
}

fn number(rng: &mut Rng, is_real: bool) -> String {
    let digits = |rng: &mut Rng| (0..rng.usize(1..5)).map(|_| rng.digit(10)).collect::<String>();
    let mut text = format!("{}{}", one_of(rng, &["", "", "-", "+"]), digits(rng));
    if is_real && rng.bool() {
        text += &format!(".{}", digits(rng));
    }
    if is_real && rng.u8(..3) == 0 {
        text += &format!("{}{}", one_of(rng, &["e", "d", "E-", "+", "-", "D+"]), rng.u8(..20));
    }
    text
}

pub fn input(rng: &mut Rng) -> Generated {
    let case = |_| {
        let variable = one_of(rng, &["r4", "r8", "r8", "i2", "i4", "i8", "l", "c"]);
        let value = |rng: &mut Rng| match (variable, rng.u8(..15)) {
            (_, 0) => "x7".to_owned(),
            ("l", _) => one_of(rng, &["t", ".false.", "True", ".T", "f"]).to_owned(),
            ("c", _) => one_of(rng, &["ab", "abcdefgh", "\"a b\"", "\"a\"\"b\""]).to_owned(),
            _ => number(rng, variable.starts_with('r')),
        };
        let (text, format) = if rng.bool() {
            let item = |rng: &mut Rng| match rng.u8(..8) {
                0 => format!("2*{}", value(rng)),
                1 => one_of(rng, &["", "1*", "/"]).to_owned(),
                _ => value(rng),
            };
            let separator = one_of(rng, &[",", " ", " , "]);
            ((0..rng.usize(1..4)).map(|_| item(rng)).join(separator), "*".to_owned())
        } else {
            let mut text = format!(
                "{}{}{}{}",
                " ".repeat(rng.usize(..3)),
                value(rng),
                // A comma in a numeric field is an extension, which `tolerated.rs` covers.
                one_of(rng, &[" ", if variable == "c" { "," } else { " " }, "  "]),
                value(rng)
            );
            text.truncate(rng.usize(4..24).min(text.len()));
            let width = rng.usize(1..12);
            let field = match &variable[..1] {
                "r" => format!(
                    "{}{}{width}.{}",
                    one_of(rng, &["", "", "2p,"]),
                    one_of(rng, &["f", "e", "g"]),
                    rng.usize(..4)
                ),
                "i" => format!("{}i{width}", one_of(rng, &["", "", "bz,"])),
                "l" => format!("l{width}"),
                // For a wider field gfortran 12 forgets the record's trailing blanks.
                _ => format!("a{}", width.min(6)),
            };
            (text, format!("'({field})'"))
        };
        let items =
            if format == "*" { format!("{variable}, {variable}") } else { variable.to_owned() };
        let start = match variable {
            "l" => ".false.",
            "c" => "'-'",
            _ => "7",
        };
        format!(
            "line = '{text}'; {variable} = {start}; read (line, {format}, iostat=ios) {items}; \
             if (ios > 0) {variable} = {start}; print *, min(ios, 1), {variable}"
        )
    };
    program((0..CASES).map(case).collect())
}
