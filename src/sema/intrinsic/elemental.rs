//! The types of elemental and device intrinsics.

use super::*;
use crate::sema::types::{common_type, truth};

impl Analyser<'_> {
    /// Converts the first `count` arguments to the type that they have in common.
    pub(super) fn unify(&mut self, given: &mut Given, count: usize) -> Checked<Type> {
        let typed = given.actuals.iter().take(count).flatten().filter(|actual| !actual.is_bits);
        let typed: Vec<_> = typed.map(|actual| (actual.value.ty, actual.span)).collect();
        let mut ty = typed.first().map_or(given.at(0).ty, |(ty, _)| *ty);
        for (other, span) in typed {
            match common_type(ty, other) {
                Some(common) => ty = common,
                None if self.is_compatible(ty, other) => return Ok(ty),
                None => {
                    let message = format!(
                        "`{}` cannot combine {} with {}",
                        given.name.text,
                        self.type_name(ty),
                        self.type_name(other)
                    );
                    return self.fail("type-mismatch", span, message);
                }
            }
        }
        given.convert(0..count, ty);
        Ok(ty)
    }

    pub(super) fn elemental_type(
        &mut self,
        intrinsic: Intrinsic,
        given: &mut Given,
    ) -> Checked<Type> {
        use Intrinsic::*;
        let (first, integer) = (given.at(0).ty, self.integer());
        let part = if let Type::Complex(kind) = first { Type::Real(kind) } else { first };
        let (accepted, ty) = match intrinsic {
            Abs => (NUMERIC, part),
            Aimag => (COMPLEX, part),
            Conjg => (COMPLEX, first),
            Sqrt | Exp | Log | Sin | Cos | Tan | Asin | Acos | Atan => (FLOATING, first),
            Sinh | Cosh | Tanh | Asinh | Acosh | Atanh => (FLOATING, first),
            Aint | Anint | Log10 | Erf | Erfc | Gamma | LogGamma | Fraction | Spacing => {
                (REAL, first)
            }
            BesselJ0 | BesselJ1 | BesselY0 | BesselY1 => (REAL, first),
            BesselJn | BesselYn => {
                self.accept(given, 1, REAL)?;
                (INTEGER, given.at(1).ty)
            }
            Nearest => {
                self.accept(given, 1, REAL)?;
                given.convert([1], first);
                (REAL, first)
            }
            Scale => {
                self.accept(given, 1, INTEGER)?;
                given.convert([1], Type::INTEGER);
                (REAL, first)
            }
            Ceiling | Floor | Nint | Exponent => (REAL, integer),
            Isnan => (REAL, Type::LOGICAL),
            Achar => (INTEGER, Type::Character),
            Adjustl | Adjustr => (TEXT, first),
            Iachar | Index | LenTrim | Scan | Verify => (TEXT, integer),
            Btest => (INTEGER, Type::LOGICAL),
            Leadz | Trailz | Popcnt => (INTEGER, integer),
            Not | Ibclr | Ibset | Ibits | Ishft | Shifta | Shiftl | Shiftr => (INTEGER, first),
            Ishftc => {
                given.convert([2], Type::INTEGER);
                (INTEGER, first)
            }
            Iand | Ior | Ieor => (INTEGER, self.unify(given, 2)?),
            Atan2 | Hypot => (REAL, self.unify(given, 2)?),
            Dim | Mod | Modulo => (ORDERED, self.unify(given, 2)?),
            Sign => {
                self.accept(given, 1, ORDERED)?;
                given.convert([1], first);
                (ORDERED, first)
            }
            Max | Min => (SORTABLE, self.unify(given, given.actuals.len())?),
            Merge => {
                self.accept(given, 2, LOGICAL)?;
                return self.unify(given, 2);
            }
            _ => {
                return self
                    .unsupported(given.span(), format!("the intrinsic `{}`", given.name.text));
            }
        };
        self.accept(given, 0, accepted)?;
        self.result_kind(given, ty)
    }

    pub(super) fn device_type(&mut self, intrinsic: Intrinsic, given: &mut Given) -> Checked<Type> {
        use Intrinsic::*;
        if !self.in_device_code() {
            return self.fail(
                "wrong-processor",
                given.span(),
                format!("`{}` is available only in device code", given.name.text),
            );
        }
        if let Some(predicate) =
            given.get_mut("predicate").filter(|predicate| INTEGER.1(predicate.ty))
        {
            *predicate = truth(predicate.take());
        }
        match intrinsic {
            AtomicAdd | AtomicAnd | AtomicCas | AtomicDec | AtomicExch | AtomicInc | AtomicMax
            | AtomicMin | AtomicOr | AtomicSub | AtomicXor => {
                self.accept_all(given, NUMERIC)?;
                self.check_definable(given.at(0), given.span())?;
                given.convert([1, 2], given.at(0).ty);
                Ok(given.at(0).ty)
            }
            Shfl | ShflDown | ShflUp | ShflXor => {
                self.accept_all(given, NUMERIC)?;
                given.convert([1, 2], Type::INTEGER);
                Ok(given.at(0).ty)
            }
            AllThreads | AnyThread => Ok(Type::LOGICAL),
            _ => {
                if let Some(mask) = given.position("mask") {
                    self.accept(given, mask, INTEGER)?;
                    given.convert([mask], Type::INTEGER);
                }
                Ok(Type::INTEGER)
            }
        }
    }
}
