//! Intrinsics that never reach the IR: they become literals, conversions or other intrinsics.

use super::*;
use crate::sema::operator::operation;
use crate::sema::scope::Symbol;
use crate::sema::types::kind_of;

pub(super) fn signature(name: &str) -> Option<&'static str> {
    Some(match name {
        "int" | "real" => "a kind?",
        "logical" => "l kind?",
        "dble" | "int2" | "int8" | "new_line" => "a",
        "cmplx" => "x y? kind?",
        "dcmplx" => "x y?",
        "complex" | "dprod" => "x y",
        "amax0" | "amin0" | "max1" | "min1" => "a1 a2 ...",
        "lge" | "lgt" | "lle" | "llt" => "string_a string_b",
        "bge" | "bgt" | "ble" | "blt" | "and" | "or" | "xor" => "i j",
        "bit_size" | "poppar" | "is_iostat_end" | "is_iostat_eor" => "i",
        "maskl" | "maskr" => "i kind?",
        "merge_bits" => "i j mask",
        "dshiftl" | "dshiftr" => "i j shift",
        "kind" | "digits" | "precision" | "range" | "radix" | "maxexponent" | "minexponent" => "x",
        "sizeof" | "c_loc" | "c_devloc" | "c_funloc" | "rrspacing" | "erfc_scaled" | "cotan" => "x",
        "sind" | "cosd" | "tand" | "asind" | "acosd" | "atand" => "x",
        "atan2d" => "y x",
        "set_exponent" => "x i",
        "storage_size" => "a kind?",
        "selected_int_kind" => "r",
        "selected_real_kind" | "ieee_selected_real_kind" => "p? r? radix?",
        "selected_char_kind" => "name",
        "ieee_is_finite" | "ieee_is_negative" | "ieee_is_normal" | "ieee_logb" | "ieee_rint" => "x",
        "ieee_unordered" | "ieee_next_after" => "x y",
        "compiler_version" | "compiler_options" | "int_ptr_kind" => "",
        _ if name.starts_with("ieee_support_") => "x?",
        "null" => "mold?",
        "c_associated" => "c_ptr_1 c_ptr_2?",
        _ => return None,
    })
}

/// Decimal precision, decimal range, binary digits and greatest exponent, by kind, as in gfortran.
const REAL_MODELS: [(i64, [i64; 4]); 4] = [
    (4, [6, 37, 24, 128]),
    (8, [15, 307, 53, 1024]),
    (10, [18, 4931, 64, 16384]),
    (16, [33, 4931, 113, 16384]),
];
const INTEGER_RANGES: [(i64, i64); 5] = [(1, 2), (2, 4), (4, 9), (8, 18), (16, 38)];

fn model_number(name: &str, ty: Type) -> Option<i64> {
    let kind = i64::from(kind_of(ty)?);
    let real = REAL_MODELS
        .iter()
        .find(|(known, _)| *known == kind)
        .map(|(_, model)| *model)
        .filter(|_| FLOATING.1(ty));
    match (name, ty) {
        ("kind", _) => Some(kind),
        ("radix", Type::Integer(_) | Type::Real(_)) => Some(2),
        ("digits", Type::Integer(_)) => Some(8 * kind - 1),
        ("range", Type::Integer(_)) => {
            INTEGER_RANGES.iter().find(|(known, _)| *known == kind).map(|(_, range)| *range)
        }
        ("precision", _) => Some(real?[0]),
        ("range", _) => Some(real?[1]),
        ("digits", _) => Some(real?[2]),
        ("maxexponent", _) => Some(real?[3]),
        ("minexponent", _) => Some(3 - real?[3]),
        _ => None,
    }
}

fn call<const N: usize>(intrinsic: Intrinsic, arguments: [Expr; N]) -> Expr {
    let ty = arguments[0].ty;
    Expr::intrinsic(intrinsic, arguments, ty)
}

/// The value of this type that has the bits of a BOZ literal.
fn from_bits(literal: &Expr, ty: Type) -> Expr {
    let pattern = literal.as_integer().unwrap_or(0);
    let unsigned = if literal.ty == Type::INTEGER { i64::from(pattern as u32) } else { pattern };
    crate::sema::constant::from_bytes(&unsigned.to_le_bytes(), ty)
}

fn bits(ty: Type) -> i64 {
    8 * i64::from(kind_of(ty).unwrap_or(0))
}

impl Analyser<'_> {
    pub(super) fn derived_intrinsic(&mut self, key: &str, mut given: Given) -> Checked<Expr> {
        let (span, integer) = (given.span(), self.integer());
        match key {
            "null" => {
                let (ty, rank) =
                    given.get("mold").map_or((Type::Any, 0), |mold| (mold.ty, mold.rank));
                Ok(Expr { kind: ExprKind::Null, ty, rank })
            }
            "kind" | "digits" | "precision" | "range" | "radix" | "maxexponent" | "minexponent" => {
                match model_number(key, given.at(0).ty) {
                    Some(number) => Ok(Expr::integer_of(number, integer)),
                    None => self.mismatch(
                        span,
                        &format!("a number as the argument of `{key}`"),
                        given.at(0),
                    ),
                }
            }
            "selected_int_kind"
            | "selected_real_kind"
            | "ieee_selected_real_kind"
            | "selected_char_kind" => self.selected_kind(key, &given),
            "int_ptr_kind" => Ok(Expr::integer(8)),
            "new_line" => Ok(Expr::text("\n")),
            "compiler_version" => Ok(Expr::text(concat!("fortlift ", env!("CARGO_PKG_VERSION")))),
            "compiler_options" => Ok(Expr::text("")),
            _ if key.starts_with("ieee_support_") => Ok(Expr::logical(true)),
            "sizeof" | "storage_size" => self.storage_size(key, given),
            "c_funloc" => self.unsupported(span, "`c_funloc`"),
            "c_loc" | "c_devloc" => {
                let ty = self.c_type(if key == "c_loc" { "c_ptr" } else { "c_devptr" }, span)?;
                let address =
                    Expr::intrinsic(Intrinsic::Loc, [given.at(0).clone()], Type::Integer(8));
                Ok(Expr::scalar(ExprKind::StructureConstructor(vec![Some(address)]), ty))
            }
            "c_associated" => {
                let address = self.address_in(given.at(0).clone(), span)?;
                let other = self.maybe(given.get("c_ptr_2").cloned(), |this, other| {
                    this.address_in(other, span)
                })?;
                let is_set = Expr::binary(
                    BinaryOp::NotEqual,
                    address.clone(),
                    Expr::integer_of(0, address.ty),
                );
                Ok(match other {
                    Some(other) => Expr::binary(
                        BinaryOp::And,
                        is_set,
                        Expr::binary(BinaryOp::Equal, address, other),
                    ),
                    None => is_set,
                })
            }
            _ => {
                given
                    .actuals
                    .iter_mut()
                    .flatten()
                    .for_each(|actual| actual.value = operand(actual.value.take()));
                self.conformable(given.values(), span)?;
                self.derived_elemental(key, given)
            }
        }
    }

    fn derived_elemental(&mut self, key: &str, mut given: Given) -> Checked<Expr> {
        let first = given.at(0).clone();
        let (ty, default) = match key {
            "int" => (self.integer(), NUMERIC),
            "int2" => (Type::Integer(2), NUMERIC),
            "int8" => (Type::Integer(8), NUMERIC),
            "real" => (
                if let Type::Complex(kind) = first.ty { Type::Real(kind) } else { self.real() },
                NUMERIC,
            ),
            "dble" => (Type::Real(8), NUMERIC),
            "logical" => (Type::LOGICAL, LOGICAL),
            "cmplx" | "dcmplx" | "complex" => return self.complex(key, given),
            "amax0" | "amin0" | "max1" | "min1" => {
                self.accept_all(&given, ORDERED)?;
                let count = given.actuals.len();
                let ty = self.unify(&mut given, count)?;
                let choice = if key.contains("max") { Intrinsic::Max } else { Intrinsic::Min };
                let result = if key.starts_with('a') { self.real() } else { self.integer() };
                return Ok(Expr::intrinsic(choice, given.values().cloned(), ty).converted(result));
            }
            "lge" | "lgt" | "lle" | "llt" => {
                self.accept_all(&given, TEXT)?;
                return Ok(Expr::binary(comparison(key), first, given.at(1).clone()));
            }
            "and" | "or" | "xor" if LOGICAL.1(first.ty) => {
                let ty = self.unify(&mut given, 2)?;
                let op = match key {
                    "and" => BinaryOp::And,
                    "or" => BinaryOp::Or,
                    _ => BinaryOp::NotEqual,
                };
                return Ok(operation(op, first, given.at(1).clone(), ty));
            }
            "dprod" => {
                self.accept_all(&given, REAL)?;
                return Ok(operation(
                    BinaryOp::Multiply,
                    first,
                    given.at(1).clone(),
                    Type::Real(8),
                ));
            }
            _ if given.keywords[0] == "i" => return self.bit_function(key, given),
            _ => return self.real_function(key, given),
        };
        let ty = self.result_kind(&mut given, ty)?;
        if let Some(Actual { is_bits: true, .. }) = &given.actuals[0] {
            return Ok(from_bits(&first, ty));
        }
        self.accept(&given, 0, default)?;
        Ok(crate::sema::expr::parenthesised(first.converted(ty)))
    }

    fn complex(&mut self, key: &str, mut given: Given) -> Checked<Expr> {
        let kind = match (key, given.values().map(|part| part.ty).find(|ty| *ty == Type::Real(8))) {
            ("dcmplx", _) | ("complex", Some(_)) => 8,
            _ => self.options.real_kind,
        };
        let ty = self.result_kind(&mut given, Type::Complex(kind))?;
        for part in given.actuals.iter_mut().flatten().filter(|part| part.is_bits) {
            part.value = from_bits(&part.value, Type::Real(kind_of(ty).unwrap_or(kind)));
        }
        self.accept(&given, 0, NUMERIC)?;
        if given.get("y").is_none() {
            return Ok(crate::sema::expr::parenthesised(given.at(0).clone().converted(ty)));
        }
        self.accept_all(&given, ORDERED)?;
        given.convert([0, 1], Type::Real(kind_of(ty).unwrap_or(kind)));
        Ok(Expr::intrinsic(Intrinsic::Cmplx, given.values().cloned(), ty))
    }

    fn bit_function(&mut self, key: &str, mut given: Given) -> Checked<Expr> {
        use Intrinsic::*;
        let mask_type = self.result_kind(&mut given, self.integer())?;
        self.accept_all(&given, INTEGER)?;
        let count = if key == "merge_bits" { 3 } else { 1 + usize::from(given.get("j").is_some()) };
        let ty = self.unify(&mut given, count)?;
        let at = |position: usize| given.at(position).clone();
        let rest = |ty, count: Expr| {
            Expr::binary(
                BinaryOp::Subtract,
                Expr::integer(bits(ty)),
                count.converted(Type::INTEGER),
            )
        };
        let signed = |value| {
            call(Ieor, [value, Expr::integer_of(wrap(1 << (bits(ty) - 1), bits(ty) as u8 / 8), ty)])
        };
        Ok(match key {
            "and" => call(Iand, [at(0), at(1)]),
            "or" => call(Ior, [at(0), at(1)]),
            "xor" => call(Ieor, [at(0), at(1)]),
            "bit_size" => Expr::integer_of(bits(ty), ty),
            "is_iostat_end" => Expr::binary(BinaryOp::Equal, at(0), Expr::integer_of(-1, ty)),
            "is_iostat_eor" => Expr::binary(BinaryOp::Equal, at(0), Expr::integer_of(-2, ty)),
            "poppar" => call(
                Iand,
                [
                    Expr::intrinsic(Popcnt, [at(0)], self.integer()),
                    Expr::integer_of(1, self.integer()),
                ],
            ),
            "maskl" => call(Shiftl, [Expr::integer_of(-1, mask_type), rest(mask_type, at(0))]),
            "maskr" => call(Shiftr, [Expr::integer_of(-1, mask_type), rest(mask_type, at(0))]),
            "merge_bits" => {
                call(Ior, [call(Iand, [at(0), at(2)]), call(Iand, [at(1), call(Not, [at(2)])])])
            }
            "dshiftl" => {
                call(Ior, [call(Shiftl, [at(0), at(2)]), call(Shiftr, [at(1), rest(ty, at(2))])])
            }
            "dshiftr" => {
                call(Ior, [call(Shiftl, [at(0), rest(ty, at(2))]), call(Shiftr, [at(1), at(2)])])
            }
            _ => Expr::binary(comparison(key), signed(at(0)), signed(at(1))),
        })
    }

    fn real_function(&mut self, key: &str, mut given: Given) -> Checked<Expr> {
        use {BinaryOp::*, Intrinsic::*};
        self.accept(&given, 0, REAL)?;
        let x = given.at(0).clone();
        let ty = x.ty;
        let number = |value: f64| Expr::scalar(ExprKind::Real(value), Type::Real(8)).converted(ty);
        let radians = Expr::binary(Multiply, x.clone(), number(1f64.to_radians()));
        let degrees = |angle| Expr::binary(Multiply, angle, number(1f64.to_degrees()));
        // Radians cannot hold a right angle, so the zeros are set apart.
        let zero_at = |angle: f64, value| {
            let is_zero = Expr::binary(
                Equal,
                call(Modulo, [given.at(0).clone(), number(180.0)]),
                number(angle),
            );
            call(Merge, [number(0.0), value, is_zero])
        };
        let nearest_even = |x: Expr| {
            let halved = call(Anint, [Expr::binary(Divide, x.clone(), number(2.0))]);
            let fraction = call(Abs, [Expr::binary(Subtract, x.clone(), call(Aint, [x.clone()]))]);
            let is_tie = Expr::binary(Equal, fraction, number(0.5));
            call(Merge, [Expr::binary(Multiply, halved, number(2.0)), call(Anint, [x]), is_tie])
        };
        let is_nan = |x| Expr::intrinsic(Isnan, [x], Type::LOGICAL);
        let finite = Expr::binary(LessEqual, call(Abs, [x.clone()]), call(Huge, [number(0.0)]));
        Ok(match key {
            "sind" => zero_at(0.0, call(Sin, [radians])),
            "cosd" => zero_at(90.0, call(Cos, [radians])),
            "tand" => call(Tan, [radians]),
            "asind" => degrees(call(Asin, [x])),
            "acosd" => degrees(call(Acos, [x])),
            "atand" => degrees(call(Atan, [x])),
            "atan2d" => {
                self.accept(&given, 1, REAL)?;
                degrees(call(Atan2, [x, given.at(1).clone().converted(ty)]))
            }
            "ieee_is_finite" => finite,
            "ieee_rint" => nearest_even(x),
            "ieee_logb" => {
                let exponent = Expr::intrinsic(Exponent, [x.clone()], Type::INTEGER).offset(-1);
                let is_ordinary =
                    Expr::binary(And, finite, Expr::binary(NotEqual, x.clone(), number(0.0)));
                call(Merge, [exponent.converted(ty), call(Log, [call(Abs, [x])]), is_ordinary])
            }
            "ieee_next_after" => {
                self.accept(&given, 1, REAL)?;
                let towards = given.at(1).clone().converted(ty);
                let next =
                    call(Nearest, [x.clone(), Expr::binary(Subtract, towards.clone(), x.clone())]);
                call(Merge, [x.clone(), next, Expr::binary(Equal, x, towards)])
            }
            "ieee_is_negative" => {
                let is_signed =
                    Expr::binary(Less, call(Sign, [number(1.0), x.clone()]), number(0.0));
                Expr::binary(And, is_signed, is_nan(x).inverted())
            }
            "ieee_is_normal" => {
                let is_large =
                    Expr::binary(GreaterEqual, call(Abs, [x.clone()]), call(Tiny, [x.clone()]));
                Expr::binary(
                    And,
                    finite,
                    Expr::binary(Or, is_large, Expr::binary(Equal, x, number(0.0))),
                )
            }
            "ieee_unordered" => Expr::binary(Or, is_nan(x), is_nan(given.at(1).clone())),
            "erfc_scaled" => scaled_erfc(x.converted(Type::Real(8))).converted(ty),
            "cotan" => Expr::binary(Divide, number(1.0), call(Tan, [x])),
            "rrspacing" => call(
                Scale,
                [
                    call(Abs, [call(Fraction, [x])]),
                    Expr::integer(model_number("digits", ty).unwrap_or(0)),
                ],
            ),
            "set_exponent" => {
                self.accept(&given, 1, INTEGER)?;
                given.convert([1], Type::INTEGER);
                call(Scale, [call(Fraction, [x]), given.at(1).clone()])
            }
            _ => return self.unsupported(given.span(), format!("the intrinsic `{key}`")),
        })
    }

    /// A chain of choices, which folds to a literal when the arguments are constant.
    fn selected_kind(&mut self, key: &str, given: &Given) -> Checked<Expr> {
        let ty = self.integer();
        self.accept_all(given, if key == "selected_char_kind" { TEXT } else { INTEGER })?;
        let within = |keyword, most: i64| match given.get(keyword) {
            Some(wanted) => operation(
                BinaryOp::LessEqual,
                wanted.clone(),
                Expr::integer(most),
                Type::Integer(8),
            ),
            None => Expr::logical(true),
        };
        let (choices, otherwise): (Vec<_>, _) = match key {
            "selected_int_kind" => {
                (INTEGER_RANGES.map(|(kind, most)| (within("r", most), kind)).into(), -1)
            }
            "selected_char_kind" => {
                let names = [("ascii", 1), ("default", 1), ("iso_10646", 4)];
                let spellings = names.into_iter().flat_map(|(name, kind)| {
                    [(name.to_owned(), kind), (name.to_uppercase(), kind)]
                });
                let is_named = |name: String| {
                    Expr::binary(BinaryOp::Equal, given.at(0).clone(), Expr::text(name))
                };
                (spellings.map(|(name, kind)| (is_named(name), kind)).collect(), -1)
            }
            _ => {
                let radix = given.get("radix").cloned().map(|radix| {
                    (operation(BinaryOp::NotEqual, radix, Expr::integer(2), Type::Integer(8)), -5)
                });
                let kinds = REAL_MODELS.map(|(kind, [precision, range, ..])| {
                    let tests = [within("p", precision), within("r", range)]
                        .into_iter()
                        .filter(|test| *test != Expr::logical(true));
                    (
                        tests
                            .reduce(|a, b| Expr::binary(BinaryOp::And, a, b))
                            .unwrap_or(Expr::logical(true)),
                        kind,
                    )
                });
                let [precision, range, ..] = REAL_MODELS[3].1;
                let lacking = [(within("r", range), -1), (within("p", precision), -2)];
                (radix.into_iter().chain(kinds).chain(lacking).collect(), -3)
            }
        };
        let chain =
            choices.into_iter().rfold(Expr::integer_of(otherwise, ty), |rest, (test, kind)| {
                call(Intrinsic::Merge, [Expr::integer_of(kind, ty), rest, test])
            });
        Ok(self.fold_scalar(&chain).unwrap_or(chain))
    }

    fn storage_size(&mut self, key: &str, mut given: Given) -> Checked<Expr> {
        let ty = self.result_kind(
            &mut given,
            if key == "sizeof" { Type::Integer(8) } else { self.integer() },
        )?;
        let data = given.at(0);
        let ask = |inquiry| Expr::intrinsic(inquiry, [data.clone()], ty);
        let bytes = match self.type_layout(data.ty) {
            Some((bytes, _)) => Expr::integer_of(bytes as i64, ty),
            None if matches!(data.ty, Type::Character | Type::Class(_)) => ask(Intrinsic::Len),
            None => {
                return self.unsupported(
                    given.span(),
                    format!("`{key}` of a type with allocatable or pointer members"),
                );
            }
        };
        Ok(match key {
            "sizeof" if data.rank > 0 => bytes.times(ask(Intrinsic::Size)),
            "sizeof" => bytes,
            _ => bytes.times(Expr::integer(8)).converted(ty),
        })
    }

    /// A type of `iso_c_binding`, whether or not this scope uses it.
    fn c_type(&mut self, name: &str, span: Span) -> Checked<Type> {
        let module =
            self.names.modules.get(&crate::sema::modules::intrinsic_key("iso_c_binding")).copied();
        match module.and_then(|module| self.exported(module, &name.into())) {
            Some(Symbol::Type(derived)) => {
                self.complete_type(derived);
                Ok(Type::Derived(derived))
            }
            _ => self.fail("undeclared-name", span, "this needs `use iso_c_binding`"),
        }
    }

    /// The address in a C pointer.
    pub(in crate::sema) fn address_in(&mut self, pointer: Expr, span: Span) -> Checked<Expr> {
        let path = crate::sema::types::record_type(pointer.ty)
            .and_then(|derived| self.member_path(derived, &"address".into()));
        match (path.as_deref(), &pointer.kind) {
            (Some([_]), ExprKind::StructureConstructor(values)) if values[0].is_some() => {
                values[0].clone().ok_or(crate::sema::Reported)
            }
            (Some(&[address]), _) => Ok(self.program.member(pointer, address)),
            _ => self.mismatch(span, "a C pointer", &pointer),
        }
    }
}

/// `exp(x**2) * erfc(x)`, by its asymptotic series where the product would lose digits.
fn scaled_erfc(x: Expr) -> Expr {
    use {BinaryOp::*, Intrinsic::*};
    let number = |value: f64| Expr::scalar(ExprKind::Real(value), Type::Real(8));
    let square = Expr::binary(Multiply, x.clone(), x.clone());
    let series = (0..10).rev().fold(number(1.0), |rest, term| {
        let ratio = Expr::binary(Divide, number(f64::from(term) + 0.5), square.clone());
        Expr::binary(Subtract, number(1.0), Expr::binary(Multiply, ratio, rest))
    });
    let far = Expr::binary(
        Divide,
        series,
        Expr::binary(Multiply, x.clone(), number(std::f64::consts::PI.sqrt())),
    );
    let near = Expr::binary(Multiply, call(Exp, [square]), call(Erfc, [x.clone()]));
    call(Merge, [far, near, Expr::binary(Greater, x, number(14.0))])
}

/// The comparison that a name such as `lge` or `blt` ends in.
fn comparison(name: &str) -> BinaryOp {
    match &name[1..] {
        "ge" => BinaryOp::GreaterEqual,
        "gt" => BinaryOp::Greater,
        "le" => BinaryOp::LessEqual,
        _ => BinaryOp::Less,
    }
}
