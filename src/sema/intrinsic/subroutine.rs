//! Intrinsic subroutines.

use super::*;

/// Those that become other statements.
pub(super) fn signature(name: &str) -> Option<&'static str> {
    Some(match name {
        "c_f_pointer" => "cptr fptr! shape?",
        "c_f_procpointer" => "cptr fptr",
        "flush" => "unit?",
        "mvbits" => "from frompos len to! topos",
        _ => return None,
    })
}

impl Analyser<'_> {
    pub(in crate::sema) fn intrinsic_subroutine(
        &mut self,
        name: &ast::Name,
        key: &str,
        actuals: Vec<Actual>,
    ) -> Checked<StmtKind> {
        use Intrinsic::*;
        if !self.is_intrinsic_subroutine(key) {
            return self.fail(
                "not-a-procedure",
                name.span,
                format!("`{}` is a function and cannot be called as a subroutine", name.text),
            );
        }
        let key = generic(key);
        let mut given = self.given(name, key, actuals)?;
        let words = self.signature(key).unwrap_or_default().split(' ');
        for (_, actual) in words.zip(&given.actuals).filter(|(word, _)| word.contains('!')) {
            self.maybe(actual.as_ref(), |this, actual| {
                this.check_definable(&actual.value, actual.span)
            })?;
        }
        let Some(intrinsic) = Intrinsic::named(key) else {
            return match key {
                "c_f_pointer" => self.point_at(given),
                "c_f_procpointer" => self.unsupported(name.span, "`c_f_procpointer`"),
                "mvbits" => self.move_bits(given),
                _ => {
                    self.accept_all(&given, INTEGER)?;
                    Ok(StmtKind::Io(Box::new(crate::sema::io::bare(
                        IoVerb::Flush,
                        given.get("unit").cloned(),
                    ))))
                }
            };
        };
        match intrinsic {
            CpuTime | RandomNumber => self.accept_all(&given, REAL)?,
            RandomSeed | Exit | Sleep => self.accept_all(&given, INTEGER)?,
            SystemClock => self.accept_all(&given, ORDERED)?,
            MoveAlloc
                if given
                    .values()
                    .any(|value| self.indirection(value) != Indirection::Allocatable) =>
            {
                return self.fail(
                    "type-mismatch",
                    name.span,
                    "both arguments of `move_alloc` must be allocatable",
                );
            }
            MoveAlloc
                if given.at(0).rank != given.at(1).rank
                    || !self.is_compatible(given.at(1).ty, given.at(0).ty) =>
            {
                return self.mismatch(name.span, &self.describe(given.at(1)), given.at(0));
            }
            _ if intrinsic.class() == IntrinsicClass::Device => {
                self.device_type(intrinsic, &mut given)?;
            }
            _ => {}
        }
        Ok(StmtKind::IntrinsicCall(intrinsic, given.into_arguments()))
    }

    fn point_at(&mut self, given: Given) -> Checked<StmtKind> {
        let (pointer, span) = (given.at(1).clone(), given.span());
        if self.indirection(&pointer) == Indirection::Direct
            || (pointer.rank > 0) != given.get("shape").is_some()
        {
            return self.fail(
                "argument-mismatch",
                span,
                "`c_f_pointer` takes a pointer, with a shape if it is an array",
            );
        }
        let mut arguments =
            vec![Some(pointer.clone()), Some(self.address_in(given.at(0).clone(), span)?)];
        let Some(shape) = given.get("shape") else {
            return Ok(StmtKind::IntrinsicCall(Intrinsic::PointAt, arguments));
        };
        let alias =
            self.shapes().item(shape, 0).is_none().then(|| self.alias("extents", shape, span));
        let extents = alias.map_or_else(|| shape.clone(), |alias| self.program.reference(alias));
        for dimension in 0..pointer.rank.into() {
            match self.shapes().item(&extents, dimension) {
                Some(extent) => {
                    arguments.extend([Some(Expr::integer_of(1, extent.ty)), Some(extent)])
                }
                None => {
                    return self.fail(
                        "shape-mismatch",
                        span,
                        "the shape is too short for the pointer's rank",
                    );
                }
            }
        }
        let call = StmtKind::IntrinsicCall(Intrinsic::PointAt, arguments);
        Ok(match alias {
            Some(alias) => StmtKind::Associate {
                aliases: vec![(alias, shape.clone())],
                body: vec![Stmt::new(call, span)],
            },
            None => call,
        })
    }

    fn move_bits(&mut self, mut given: Given) -> Checked<StmtKind> {
        use Intrinsic::*;
        self.accept_all(&given, INTEGER)?;
        let (target, ty) = (given.at(3).clone(), given.at(3).ty);
        given.convert([0], ty);
        given.convert([1, 4], Type::INTEGER);
        let at = |position: usize| given.at(position).clone();
        let field = |from, position| {
            Expr::intrinsic(
                Shiftl,
                [Expr::intrinsic(Ibits, [from, position, at(2)], ty), at(4)],
                ty,
            )
        };
        let cleared = Expr::intrinsic(Ieor, [at(3), field(at(3), at(4))], ty);
        Ok(StmtKind::Assign {
            target,
            value: Expr::intrinsic(Ior, [cleared, field(at(0), at(1))], ty),
        })
    }
}
