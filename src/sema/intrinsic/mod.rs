//! References to intrinsic procedures.

mod array;
mod derived;
mod elemental;
mod subroutine;
mod wrapper;

use super::argument::{Actual, arrange};
use super::expr::operand;
use super::{Analyser, Checked};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast;

/// The generic name of a specific or vendor name.
fn generic(name: &str) -> &str {
    match name {
        "iabs" | "dabs" | "cabs" | "cdabs" | "zabs" => "abs",
        "dsqrt" | "csqrt" | "cdsqrt" | "zsqrt" => "sqrt",
        "dexp" | "cexp" | "cdexp" | "zexp" => "exp",
        "alog" | "dlog" | "clog" | "cdlog" | "zlog" => "log",
        "alog10" | "dlog10" => "log10",
        "dsin" | "csin" | "cdsin" | "zsin" => "sin",
        "dcos" | "ccos" | "cdcos" | "zcos" => "cos",
        "dtan" | "dasin" | "dacos" | "datan" | "datan2" | "dsinh" | "dcosh" | "dtanh"
        | "dasinh" | "dacosh" | "datanh" | "derf" | "derfc" | "dgamma" | "dconjg" | "dsign"
        | "ddim" | "dmod" | "dsind" | "dcosd" | "dtand" | "isign" | "idim" | "amod" => &name[1..],
        "algama" | "dlgama" | "lgamma" => "log_gamma",
        "besj0" | "dbesj0" => "bessel_j0",
        "besj1" | "dbesj1" => "bessel_j1",
        "besy0" | "dbesy0" => "bessel_y0",
        "besy1" | "dbesy1" => "bessel_y1",
        "besjn" | "dbesjn" => "bessel_jn",
        "besyn" | "dbesyn" => "bessel_yn",
        "max0" | "amax1" | "dmax1" => "max",
        "min0" | "amin1" | "dmin1" => "min",
        "dint" => "aint",
        "dnint" => "anint",
        "idnint" => "nint",
        "ifix" | "idint" => "int",
        "float" | "sngl" => "real",
        "dfloat" | "dreal" => "dble",
        "imag" | "dimag" | "imagpart" => "aimag",
        "char" => "achar",
        "ichar" => "iachar",
        "lnblnk" => "len_trim",
        "realpart" => "real",
        "lshift" => "shiftl",
        "rshift" => "shifta",
        "iargc" => "command_argument_count",
        "ieee_is_nan" => "isnan",
        "ieee_copy_sign" => "sign",
        "ieee_scalb" => "scale",
        "c_sizeof" => "sizeof",
        "getarg" => "get_command_argument",
        "getenv" => "get_environment_variable",
        _ => name,
    }
}

/// The arguments of one reference, by keyword.
#[derive(Clone)]
pub(super) struct Given<'s> {
    name: &'s ast::Name,
    keywords: Vec<&'static str>,
    actuals: Vec<Option<Actual>>,
}

impl Given<'_> {
    fn span(&self) -> Span {
        self.name.span
    }

    fn position(&self, keyword: &str) -> Option<usize> {
        self.keywords.iter().position(|known| *known == keyword)
    }

    fn get(&self, keyword: &str) -> Option<&Expr> {
        Some(&self.actuals[self.position(keyword)?].as_ref()?.value)
    }

    fn get_mut(&mut self, keyword: &str) -> Option<&mut Expr> {
        let position = self.position(keyword)?;
        Some(&mut self.actuals[position].as_mut()?.value)
    }

    fn take(&mut self, keyword: &str) -> Option<Actual> {
        let position = self.position(keyword)?;
        self.keywords.remove(position);
        self.actuals.remove(position)
    }

    fn values(&self) -> impl Iterator<Item = &Expr> {
        self.actuals.iter().flatten().map(|actual| &actual.value)
    }

    /// An argument that is known to be required.
    fn at(&self, position: usize) -> &Expr {
        &self.actuals[position].as_ref().expect("required arguments are checked first").value
    }

    fn convert(&mut self, positions: impl IntoIterator<Item = usize>, ty: Type) {
        for position in positions {
            if let Some(Some(actual)) = self.actuals.get_mut(position) {
                actual.value = actual.value.take().converted(ty);
            }
        }
    }

    fn into_arguments(self) -> Vec<Option<Expr>> {
        let mut arguments: Vec<_> =
            self.actuals.into_iter().map(|actual| Some(actual?.value)).collect();
        while arguments.last() == Some(&None) {
            arguments.pop();
        }
        arguments
    }
}

/// A set of types that an argument may have.
#[derive(Clone, Copy)]
struct Accepted(&'static str, fn(Type) -> bool);

const INTEGER: Accepted = Accepted("an integer", |ty| matches!(ty, Type::Integer(_)));
const REAL: Accepted = Accepted("a real", |ty| matches!(ty, Type::Real(_)));
const COMPLEX: Accepted = Accepted("a complex", |ty| matches!(ty, Type::Complex(_)));
const LOGICAL: Accepted = Accepted("a logical", |ty| matches!(ty, Type::Logical(_)));
const TEXT: Accepted = Accepted("a character", |ty| ty == Type::Character);
const FLOATING: Accepted =
    Accepted("a real or a complex", |ty| matches!(ty, Type::Real(_) | Type::Complex(_)));
const ORDERED: Accepted =
    Accepted("an integer or a real", |ty| matches!(ty, Type::Integer(_) | Type::Real(_)));
const SORTABLE: Accepted =
    Accepted("an integer, a real or a character", |ty| ORDERED.1(ty) || TEXT.1(ty));
const NUMERIC: Accepted = Accepted("a number", super::types::is_numeric);

impl Analyser<'_> {
    fn signature(&self, key: &str) -> Option<&'static str> {
        let name = generic(key);
        let known = Intrinsic::named(name)
            .filter(|known| known.class() != IntrinsicClass::Device || self.here().cuda);
        derived::signature(name).or(subroutine::signature(name)).or(known.map(Intrinsic::signature))
    }

    pub(super) fn is_intrinsic(&self, key: &str) -> bool {
        self.signature(key).is_some()
    }

    pub(super) fn is_intrinsic_subroutine(&self, key: &str) -> bool {
        use Intrinsic::*;
        let name = generic(key);
        subroutine::signature(name).is_some()
            || Intrinsic::named(name).is_some_and(|known| {
                known.class() == IntrinsicClass::Subroutine
                    || matches!(
                        known,
                        SyncThreads | SyncWarp | ThreadFence | ThreadFenceBlock | ThreadFenceSystem
                    )
            })
    }

    fn given<'s>(
        &mut self,
        name: &'s ast::Name,
        key: &str,
        mut actuals: Vec<Actual>,
    ) -> Checked<Given<'s>> {
        let words: Vec<_> = self.signature(key).unwrap_or_default().split_whitespace().collect();
        let mut keywords: Vec<_> =
            words.iter().map(|word| word.trim_end_matches(['?', '!'])).collect();
        if keywords.last() == Some(&"...") {
            actuals.iter_mut().for_each(|actual| actual.keyword = None);
            keywords.pop();
            keywords.resize(actuals.len().max(keywords.len()), "a");
        }
        // A logical in the place of `dim` is the mask.
        if let Some(dim) = keywords.windows(2).position(|pair| pair == ["dim", "mask"])
            && actuals
                .get(dim)
                .is_some_and(|actual| actual.keyword.is_none() && LOGICAL.1(actual.value.ty))
        {
            for (actual, keyword) in actuals[dim..].iter_mut().zip(&keywords[dim + 1..]) {
                actual.keyword.get_or_insert(ast::Name::new(keyword, actual.span));
            }
        }
        // A reduction of device data may name a stream, and all streams keep one order.
        if ["sum", "maxval", "minval", "maxloc", "minloc"].contains(&key) {
            actuals.retain(|actual| {
                actual.keyword.as_ref().is_none_or(|keyword| keyword.key != "stream")
            });
        }
        let position_of = |keyword: &str| {
            let first = (keyword == "scalar").then_some(0);
            keywords.iter().position(|known| *known == keyword).or(first)
        };
        let order = match arrange(keywords.len(), position_of, &actuals) {
            Ok(order) => order,
            Err(misfit) => return self.misfit(misfit, &name.text, &keywords, &actuals),
        };
        let is_missing =
            |(word, given): &(&&str, &Option<usize>)| given.is_none() && !word.contains(['?', '.']);
        if let Some((word, _)) = words.iter().zip(&order).find(is_missing) {
            let message = format!(
                "`{}` is given no argument for `{}`",
                name.text,
                word.trim_end_matches('!')
            );
            return self.fail("argument-mismatch", name.span, message);
        }
        let mut actuals: Vec<_> = actuals.into_iter().map(Some).collect();
        let actuals = order.into_iter().map(|given| actuals[given?].take()).collect();
        let mut given = Given { name, keywords, actuals };
        self.check_by_keyword(&mut given)?;
        Ok(given)
    }

    /// Many keywords mean the same in every intrinsic that has them.
    fn check_by_keyword(&mut self, given: &mut Given) -> Checked<()> {
        for position in 0..given.keywords.len() {
            let Some(actual) = &given.actuals[position] else { continue };
            let is_optional =
                actual.value.whole().is_some_and(|whole| self.program[whole].attributes.optional);
            match given.keywords[position] {
                "dim" | "pos" | "shift" | "len" | "ncopies" | "n" | "number" => {
                    self.accept(given, position, INTEGER)?;
                    given.convert((!is_optional).then_some(position), Type::INTEGER);
                }
                "shape" | "order" | "size" => self.accept(given, position, INTEGER)?,
                "back" => self.accept(given, position, LOGICAL)?,
                "string" | "substring" | "set" | "c" => self.accept(given, position, TEXT)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn accept(
        &mut self,
        given: &Given,
        position: usize,
        Accepted(wanted, test): Accepted,
    ) -> Checked<()> {
        match given.actuals.get(position) {
            Some(Some(Actual { value, span, .. })) if !test(value.ty) => {
                let (keyword, name) = (given.keywords[position], &given.name.text);
                self.mismatch(*span, &format!("{wanted} as `{keyword}` of `{name}`"), value)
            }
            _ => Ok(()),
        }
    }

    fn accept_all(&mut self, given: &Given, accepted: Accepted) -> Checked<()> {
        (0..given.actuals.len()).try_for_each(|position| self.accept(given, position, accepted))
    }

    /// The type with the kind that the `kind` argument gives, which is then no longer among them.
    fn result_kind(&mut self, given: &mut Given, ty: Type) -> Checked<Type> {
        let Some(Actual { value, span, .. }) = given.take("kind") else { return Ok(ty) };
        let kind = self.integer_value(&value, span)?;
        self.of_kind(ty, kind, span)
    }

    pub(super) fn intrinsic_function(
        &mut self,
        name: &ast::Name,
        key: &str,
        actuals: Vec<Actual>,
    ) -> Checked<Expr> {
        if self.is_intrinsic_subroutine(key) {
            return self.fail(
                "not-a-procedure",
                name.span,
                format!("`{}` is a subroutine and has no value", name.text),
            );
        }
        let key = if key == "atan" && actuals.len() == 2 { "atan2" } else { generic(key) };
        let mut given = self.given(name, key, actuals)?;
        let Some(intrinsic) = Intrinsic::named(key).filter(|_| derived::signature(key).is_none())
        else {
            return self.derived_evaluating_once(key, given);
        };
        if intrinsic.class() != IntrinsicClass::Inquiry {
            given
                .actuals
                .iter_mut()
                .flatten()
                .for_each(|actual| actual.value = operand(actual.value.take()));
        }
        if intrinsic == Intrinsic::Not && LOGICAL.1(given.at(0).ty) {
            return Ok(given.at(0).clone().inverted());
        }
        let (ty, rank) = match intrinsic.class() {
            IntrinsicClass::Elemental => (
                self.elemental_type(intrinsic, &mut given)?,
                self.conformable(given.values(), name.span)?,
            ),
            IntrinsicClass::Inquiry => self.inquiry_type(intrinsic, &mut given)?,
            IntrinsicClass::Reduction => self.reduction_type(intrinsic, &mut given)?,
            IntrinsicClass::Device => (self.device_type(intrinsic, &mut given)?, 0),
            IntrinsicClass::Transformational | IntrinsicClass::Subroutine => {
                self.transformed_type(intrinsic, &mut given)?
            }
        };
        Ok(Expr { kind: ExprKind::Intrinsic(intrinsic, given.into_arguments().into()), ty, rank })
    }
}
