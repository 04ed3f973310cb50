//! Scalar expressions of mixed types, each evaluated as a constant and at run time.
//!
//! Only exactly rounded operations appear, so results must agree to the last bit.

use fastrand::Rng;

use crate::{Generated, one_of};

const CASES: usize = 80;

/// Every `@` before a name becomes `c_` for the constant and nothing for the variable.
const OPERANDS: [(&str, &str, &str); 10] = [
    ("integer", "i", "7"),
    ("integer", "j", "-3"),
    ("integer(8)", "k", "11_8"),
    ("integer(2)", "h", "5_2"),
    ("real", "x", "1.1"),
    ("real", "y", "-2.5"),
    ("real(8)", "d", "0.3d0"),
    ("logical", "yes", ".true."),
    ("character(6)", "word", "' abca'"),
    ("character(2)", "pair", "'ca'"),
];

/// In a form, each of `I`, `R`, `L` and `T` stands for a smaller expression of that type.
fn forms(ty: char, is_leaf: bool) -> &'static [&'static str] {
    match (ty, is_leaf) {
        ('I', true) => &["@i", "@j", "@k", "@h", "2", "9", "(-4)", "3_8"],
        ('R', true) => &["@x", "@y", "@d", "0.1", "0.1d0", "2.", "(-7e-1)"],
        ('L', true) => &["@yes", ".false.", ".true."],
        ('T', true) => &["@word", "@pair", "'a'", "''", "@word(2:4)", "@word(5:)"],
        ('I', false) => &[
            "(I + I)",
            "(I - I + I)",
            "(-I * @j)",
            "(I / (abs(I) + 1))",
            "(mod(int(I), 5) ** 2)",
            "(-2 ** mod(abs(int(I)), 4))",
            "(@j ** (-1) + I)",
            "mod(int(I), @j)",
            "modulo(int(I), @j)",
            "modulo(int(I, 8), 4_8)",
            "sign(int(I), int(I))",
            "dim(int(I), int(I))",
            "max(int(I), int(I), @j)",
            "min(int(I, 8), @k)",
            "int(R)",
            "nint(R)",
            "floor(R)",
            "ceiling(R, 8)",
            "iand(int(I), int(I))",
            "ieor(int(I), 6)",
            "ior(int(I, 8), 8_8)",
            "not(I)",
            "ibits(int(I), 1, 4)",
            "shifta(I, 1)",
            "mod(ishft(int(I), @j), 97)",
            "mod(ishftc(int(I), 2, 5), 97)",
            "popcnt(I)",
            "leadz(I)",
            "trailz(I)",
            "ibclr(I, 1)",
            "merge(int(I), int(I), L)",
            "len(T)",
            "len_trim(T)",
            "index(T, T)",
            "scan(T, T, L)",
            "verify(T, T, L)",
            "iachar(@word(3:3))",
            "exponent(R)",
        ],
        ('R', false) => &[
            "(R + R)",
            "(R - R - R)",
            "(R * R)",
            "(R / (abs(R) + 1))",
            "(-R * @y + I)",
            "(I / 2 * R)",
            "(R * I / 3)",
            "(R + (R + R))",
            "(-(@y ** 2) + R)",
            "sqrt(abs(R))",
            "real(I)",
            "dble(R)",
            "real(R, 4)",
            "aint(R)",
            "anint(R)",
            "sign(real(R), @y)",
            "mod(dble(R), 0.75d0)",
            "modulo(real(R), @y)",
            "max(real(R), real(R))",
            "min(dble(R), @d)",
            "dim(dble(R), dble(R))",
            "merge(dble(R), dble(R), L)",
            "scale(R, @j)",
            "fraction(R)",
            "aimag(conjg(cmplx(R, I)) + R)",
            "real(cmplx(R, R, 8) - I)",
        ],
        ('L', false) => &[
            "(I < I)",
            "(I >= R)",
            "(R /= R)",
            "(R <= I)",
            "(T == T)",
            "(T > T)",
            "llt(T, T)",
            "btest(I, 2)",
            "(.not. L .and. L)",
            "(L .or. L .and. L)",
            "(L .eqv. L .or. L)",
            "(L .neqv. L)",
        ],
        _ => &[
            "(T // T)",
            "trim(T)",
            "adjustl(T)",
            "adjustr(T)",
            "repeat(T, 2)",
            "achar(97 + modulo(int(I), 5))",
        ],
    }
}

fn expression(rng: &mut Rng, ty: char, depth: u8) -> String {
    let is_leaf = depth == 0 || rng.u8(..8) == 0;
    let form = one_of(rng, forms(ty, is_leaf));
    let part = |letter: char| {
        if letter.is_ascii_uppercase() { expression(rng, letter, depth - 1) } else { letter.into() }
    };
    form.chars().map(part).collect()
}

pub fn program(rng: &mut Rng) -> Generated {
    let (mut declarations, mut statements, mut cases) = (String::new(), String::new(), Vec::new());
    for (ty, name, value) in OPERANDS {
        declarations +=
            &format!("{ty}, parameter :: c_{name} = {value}\n{ty} :: {name} = {value}\n");
    }
    for case in 0..CASES {
        // The tiny term hides the sign of a zero, which gfortran does not always keep.
        let (letter, ty, edit, tail) = [
            ('I', "integer(8)", "2(1x,i0)", ""),
            ('R', "real(8)", "2es26.17e3", " + 1d-300"),
            ('L', "logical", "2l2", ""),
            ('T', "character(*)", "2('[',a,']')", ""),
        ][[0, 0, 1, 1, 2, 3][rng.usize(..6)]];
        let value = expression(rng, letter, 3) + tail;
        declarations += &format!("{ty}, parameter :: case_{case} = {}\n", value.replace('@', "c_"));
        statements += &format!("print \"({edit})\", case_{case}, {}\n", value.replace('@', ""));
        cases.push(value);
    }
    Generated {
        source: format!("program scalars\nimplicit none\n{declarations}{statements}end\n"),
        cases,
    }
}
