//! Operators and elemental intrinsics applied to literals.

use std::cmp::Ordering;

use num_complex::Complex64;

use crate::ir::ExprKind::{Complex, Integer, Logical, Real, Text};
use crate::ir::*;
use crate::sema::types::kind_of;

pub(super) fn text(value: &Expr) -> Option<&[u8]> {
    if let Text(text) = &value.kind { Some(text) } else { None }
}

/// The value of this type with these bytes, of which there are enough.
pub(in crate::sema) fn from_bytes(bytes: &[u8], ty: Type) -> Expr {
    let size = usize::from(kind_of(ty).unwrap_or(8));
    let word = |at: usize| {
        bytes.iter().skip(at).take(size).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
    };
    let real = |at| {
        if size == 4 { f32::from_bits(word(at) as u32).into() } else { f64::from_bits(word(at)) }
    };
    let kind = match ty {
        Type::Real(_) => Real(real(0)),
        Type::Complex(_) => Complex(real(0), real(size)),
        Type::Logical(_) => Logical(word(0) != 0),
        Type::Character => Text(bytes.to_vec()),
        _ => Integer(wrap(word(0) as i64, size as u8)),
    };
    Expr::scalar(kind, ty)
}

pub(super) fn to_bytes(value: &Expr) -> Option<Vec<u8>> {
    let size = usize::from(kind_of(value.ty)?);
    let real = |x: f64| {
        if size == 4 { (x as f32).to_le_bytes().to_vec() } else { x.to_le_bytes().to_vec() }
    };
    Some(match &value.kind {
        Integer(n) => n.to_le_bytes()[..size].to_vec(),
        Logical(truth) => u64::from(*truth).to_le_bytes()[..size].to_vec(),
        Real(x) => real(*x),
        Complex(re, im) => [real(*re), real(*im)].concat(),
        Text(text) => text.clone(),
        _ => return None,
    })
}

/// A literal of this type, wrapped or rounded to its kind.
fn literal(kind: ExprKind, ty: Type) -> Expr {
    let size = kind_of(ty).unwrap_or(8);
    let kind = match kind {
        Integer(n) => Integer(wrap(n, size)),
        Real(x) => Real(round(x, size)),
        Complex(re, im) => Complex(round(re, size), round(im, size)),
        other => other,
    };
    Expr::scalar(kind, ty)
}

fn complex(z: Complex64) -> ExprKind {
    Complex(z.re, z.im)
}

/// The operation at the top of `operation`, on these values in place of its operands.
pub(super) fn apply(operation: &Expr, values: &[&Expr]) -> Option<Expr> {
    let first = *values.first()?;
    let kind = match (&operation.kind, &first.kind) {
        (ExprKind::Convert(_), _) => first.clone().converted(operation.ty).kind,
        (ExprKind::Unary(..), Integer(n)) => Integer(n.wrapping_neg()),
        (ExprKind::Unary(..), Real(x)) => Real(-x),
        (ExprKind::Unary(..), Complex(re, im)) => Complex(-re, -im),
        (ExprKind::Unary(..), Logical(truth)) => Logical(!truth),
        (ExprKind::Binary(op, ..), _) => return binary(*op, first, values[1]),
        (ExprKind::ComplexPart(_, part), Complex(re, im)) => {
            Real(if *part == Part::Real { *re } else { *im })
        }
        (ExprKind::Substring(_, from, to), Text(text)) => {
            let from = if from.is_some() { values[1].as_integer()? } else { 1 };
            let to = if to.is_some() { values.last()?.as_integer()? } else { text.len() as i64 };
            Text(if to < from {
                Vec::new()
            } else {
                text.get(usize::try_from(from - 1).ok()?..to as usize)?.to_vec()
            })
        }
        (ExprKind::Intrinsic(intrinsic, _), _) => intrinsic_value(*intrinsic, values)?,
        _ => return None,
    };
    Some(literal(kind, operation.ty))
}

pub(super) fn compare(left: &Expr, right: &Expr) -> Option<Ordering> {
    match (&left.kind, &right.kind) {
        (Integer(a), Integer(b)) => Some(a.cmp(b)),
        (Real(a), Real(b)) => a.partial_cmp(b),
        (Text(a), Text(b)) => {
            let padded = |text: &[u8]| {
                (0..a.len().max(b.len()))
                    .map(|at| text.get(at).copied().unwrap_or(b' '))
                    .collect::<Vec<_>>()
            };
            Some(padded(a).cmp(&padded(b)))
        }
        (a, b) => (a == b).then_some(Ordering::Equal),
    }
}

pub(super) fn binary(op: BinaryOp, left: &Expr, right: &Expr) -> Option<Expr> {
    use BinaryOp::*;
    if op.is_comparison() {
        let order = compare(left, right);
        return Some(Expr::logical(match op {
            Equal => order == Some(Ordering::Equal),
            NotEqual => order != Some(Ordering::Equal),
            Less => order.is_some_and(Ordering::is_lt),
            LessEqual => order.is_some_and(Ordering::is_le),
            Greater => order.is_some_and(Ordering::is_gt),
            _ => order.is_some_and(Ordering::is_ge),
        }));
    }
    let kind = match (op, &left.kind, &right.kind) {
        (Add, Integer(a), Integer(b)) => Integer(a.wrapping_add(*b)),
        (Subtract, Integer(a), Integer(b)) => Integer(a.wrapping_sub(*b)),
        (Multiply, Integer(a), Integer(b)) => Integer(a.wrapping_mul(*b)),
        (Divide, Integer(a), Integer(b)) => Integer(a.checked_div(*b)?),
        (Power, Integer(a), Integer(b @ 0..)) => Integer(a.wrapping_pow((*b).try_into().ok()?)),
        (Power, Integer(a), Integer(b)) => {
            Integer(1i64.checked_div(*a)?.pow(1 + (b % 2 == 0) as u32))
        }
        (Add, Real(a), Real(b)) => Real(a + b),
        (Subtract, Real(a), Real(b)) => Real(a - b),
        (Multiply, Real(a), Real(b)) => Real(a * b),
        (Divide, Real(a), Real(b)) => Real(a / b),
        (Power, Real(a), Real(b)) => Real(a.powf(*b)),
        (Power, Real(a), Integer(b)) => Real(a.powf(*b as f64)),
        (Power, &Complex(re, im), Integer(b)) => {
            complex(Complex64::new(re, im).powi((*b).try_into().ok()?))
        }
        (_, &Complex(re, im), &Complex(other_re, other_im)) => {
            let (a, b) = (Complex64::new(re, im), Complex64::new(other_re, other_im));
            complex(match op {
                Add => a + b,
                Subtract => a - b,
                Multiply => a * b,
                Divide => a / b,
                _ => a.powc(b),
            })
        }
        (And, Logical(a), Logical(b)) => Logical(*a && *b),
        (Or, Logical(a), Logical(b)) => Logical(*a || *b),
        (Concat, Text(a), Text(b)) => Text([&a[..], b].concat()),
        _ => return None,
    };
    Some(literal(kind, left.ty))
}

pub(super) fn intrinsic_value(intrinsic: Intrinsic, values: &[&Expr]) -> Option<ExprKind> {
    match (intrinsic, &values[0].kind) {
        (Intrinsic::Merge, _) => {
            Some(values[usize::from(values[2].kind != Logical(true))].kind.clone())
        }
        (Intrinsic::Max | Intrinsic::Min, _) => {
            let wanted =
                Some(if intrinsic == Intrinsic::Max { Ordering::Greater } else { Ordering::Less });
            let best = values
                .iter()
                .reduce(|best, other| if compare(other, best) == wanted { other } else { best })?;
            Some(best.kind.clone())
        }
        (Intrinsic::BesselJn | Intrinsic::BesselYn, &Integer(order)) => {
            let Real(x) = values[1].kind else { return None };
            Some(Real(if intrinsic == Intrinsic::BesselJn {
                libm::jn(order as i32, x)
            } else {
                libm::yn(order as i32, x)
            }))
        }
        (_, Integer(_)) => {
            let integers =
                values.iter().map(|value| value.as_integer()).collect::<Option<Vec<_>>>()?;
            of_integers(intrinsic, &integers, 8 * u32::from(kind_of(values[0].ty)?))
        }
        (_, &Real(x)) => {
            let second = match values.get(1).map(|value| &value.kind) {
                Some(&Real(y)) => y,
                Some(&Integer(n)) => n as f64,
                _ => 0.0,
            };
            of_reals(intrinsic, x, second, values[0].ty == Type::Real(4))
        }
        (_, &Complex(re, im)) => of_complex(intrinsic, Complex64::new(re, im)),
        (_, Text(string)) => {
            let back = values.get(2).is_some_and(|back| back.kind == Logical(true));
            of_text(
                intrinsic,
                string,
                values.get(1).and_then(|other| text(other)).unwrap_or_default(),
                back,
            )
        }
        _ => None,
    }
}

fn of_integers(intrinsic: Intrinsic, values: &[i64], width: u32) -> Option<ExprKind> {
    use Intrinsic::*;
    let (a, b) = (values[0], values.get(1).copied().unwrap_or(0));
    let ones = |count: i64| u64::MAX.checked_shr(64 - count.clamp(0, 64) as u32).unwrap_or(0);
    let bits = a as u64 & ones(width.into());
    let shifted = |bits: u64, by: i64| {
        let distance = by.unsigned_abs().min(64) as u32;
        if by >= 0 { bits.checked_shl(distance) } else { bits.checked_shr(distance) }.unwrap_or(0)
    };
    Some(Integer(match intrinsic {
        Achar => return Some(Text(vec![a as u8])),
        Btest => return Some(Logical(shifted(bits, -b) & 1 == 1)),
        Abs => a.wrapping_abs(),
        Dim => a.wrapping_sub(b).max(0),
        Mod => a.checked_rem(b)?,
        Modulo => (a.checked_rem(b)?.checked_add(b)?).checked_rem(b)?,
        Sign => a.wrapping_abs().wrapping_mul(if b < 0 { -1 } else { 1 }),
        Iand => a & b,
        Ior => a | b,
        Ieor => a ^ b,
        Not => !a,
        Ibclr => a & !shifted(1, b) as i64,
        Ibset => a | shifted(1, b) as i64,
        Ibits => (shifted(bits, -b) & ones(values[2])) as i64,
        Ishft | Shiftl => shifted(bits, b) as i64,
        Shiftr => shifted(bits, -b) as i64,
        Shifta => a >> b.clamp(0, 63),
        Ishftc => {
            let size = values.get(2).copied().unwrap_or(width.into());
            let (field, by) = (bits & ones(size), b.checked_rem_euclid(size)?);
            (bits & !ones(size) | (shifted(field, by) | shifted(field, by - size)) & ones(size))
                as i64
        }
        Leadz => (bits.leading_zeros() - (64 - width)).into(),
        Trailz => bits.trailing_zeros().min(width).into(),
        Popcnt => bits.count_ones().into(),
        _ => return None,
    }))
}

fn of_reals(intrinsic: Intrinsic, x: f64, y: f64, is_single: bool) -> Option<ExprKind> {
    use Intrinsic::*;
    let (digits, tiny) =
        if is_single { (24, f32::MIN_POSITIVE.into()) } else { (53, f64::MIN_POSITIVE) };
    Some(Real(match intrinsic {
        Ceiling => return Some(Integer(x.ceil() as i64)),
        Floor => return Some(Integer(x.floor() as i64)),
        Nint => return Some(Integer(x.round() as i64)),
        Exponent => return Some(Integer(libm::frexp(x).1.into())),
        Isnan => return Some(Logical(x.is_nan())),
        Cmplx => return Some(Complex(x, y)),
        Abs => x.abs(),
        Acos => x.acos(),
        Acosh => libm::acosh(x),
        Aint => x.trunc(),
        Anint => x.round(),
        Asin => x.asin(),
        Asinh => libm::asinh(x),
        Atan => x.atan(),
        Atan2 => x.atan2(y),
        Atanh => libm::atanh(x),
        BesselJ0 => libm::j0(x),
        BesselJ1 => libm::j1(x),
        BesselY0 => libm::y0(x),
        BesselY1 => libm::y1(x),
        Cos => x.cos(),
        Cosh => x.cosh(),
        Dim => (x - y).max(0.0),
        Erf => libm::erf(x),
        Erfc => libm::erfc(x),
        Exp => x.exp(),
        Fraction => libm::frexp(x).0,
        Gamma => libm::tgamma(x),
        Hypot => x.hypot(y),
        Log => x.ln(),
        Log10 => x.log10(),
        LogGamma => libm::lgamma(x),
        Mod => x % y,
        Modulo if x % y != 0.0 && (x < 0.0) != (y < 0.0) => x % y + y,
        Modulo => x % y,
        Nearest if is_single => libm::nextafterf(x as f32, f32::INFINITY.copysign(y as f32)).into(),
        Nearest => libm::nextafter(x, f64::INFINITY.copysign(y)),
        Scale => libm::ldexp(x, y as i32),
        Sign => x.copysign(y),
        Sin => x.sin(),
        Sinh => x.sinh(),
        Spacing if x == 0.0 => tiny,
        Spacing => libm::ldexp(1.0, libm::frexp(x).1 - digits).max(tiny),
        Sqrt => x.sqrt(),
        Tan => x.tan(),
        Tanh => x.tanh(),
        _ => return None,
    }))
}

fn of_complex(intrinsic: Intrinsic, z: Complex64) -> Option<ExprKind> {
    use Intrinsic::*;
    Some(complex(match intrinsic {
        Abs => return Some(Real(z.norm())),
        Aimag => return Some(Real(z.im)),
        Conjg => z.conj(),
        Sqrt => z.sqrt(),
        Exp => z.exp(),
        Log => z.ln(),
        Sin => z.sin(),
        Cos => z.cos(),
        Tan => z.tan(),
        Sinh => z.sinh(),
        Cosh => z.cosh(),
        Tanh => z.tanh(),
        Asin => z.asin(),
        Acos => z.acos(),
        Atan => z.atan(),
        Asinh => z.asinh(),
        Acosh => z.acosh(),
        Atanh => z.atanh(),
        _ => return None,
    }))
}

pub(super) fn trimmed(string: &[u8]) -> &[u8] {
    &string[..string.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}

fn of_text(intrinsic: Intrinsic, string: &[u8], other: &[u8], back: bool) -> Option<ExprKind> {
    let find = |end: usize, test: &dyn Fn(&usize) -> bool| {
        let found = if back { (0..end).rfind(test) } else { (0..end).find(test) };
        Integer(found.map_or(0, |at| at as i64 + 1))
    };
    let mut moved = string.to_vec();
    Some(match intrinsic {
        Intrinsic::Iachar => Integer((*string.first()?).into()),
        Intrinsic::LenTrim => Integer(trimmed(string).len() as i64),
        Intrinsic::Index => find(string.len() + 1, &|&at| string[at..].starts_with(other)),
        Intrinsic::Scan => find(string.len(), &|&at| other.contains(&string[at])),
        Intrinsic::Verify => find(string.len(), &|&at| !other.contains(&string[at])),
        Intrinsic::Adjustl => {
            moved.rotate_left(string.iter().take_while(|&&byte| byte == b' ').count());
            Text(moved)
        }
        Intrinsic::Adjustr => {
            moved.rotate_left(trimmed(string).len());
            Text(moved)
        }
        _ => return None,
    })
}
