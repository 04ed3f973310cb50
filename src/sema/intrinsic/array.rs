//! The types and ranks of inquiries, reductions and transformational intrinsics.

use super::*;

const RECORD: Accepted = Accepted("a record", |ty| matches!(ty, Type::Derived(_) | Type::Class(_)));

impl Analyser<'_> {
    /// The rank of an argument that must be an array, whose `dim` is checked too.
    fn array_rank(&mut self, given: &Given, position: usize) -> Checked<u8> {
        let array = given.at(position);
        let is_any_rank =
            array.whole().is_some_and(|whole| self.program[whole].shape == Shape::AnyRank);
        if is_any_rank {
            return Ok(0);
        } else if array.rank == 0 {
            return self.mismatch(
                given.span(),
                &format!("an array as `{}` of `{}`", given.keywords[position], given.name.text),
                array,
            );
        }
        self.check_dim(given, array.rank)?;
        Ok(array.rank)
    }

    fn check_dim(&mut self, given: &Given, rank: u8) -> Checked<()> {
        match given.get("dim").map(|dim| (dim.rank, self.program.constant_integer(dim))) {
            Some((0, Some(dim))) if !(1..=rank.into()).contains(&dim) => self.fail(
                "out-of-range",
                given.span(),
                format!("`dim` is {dim}, but must be from 1 to {rank}"),
            ),
            Some((1.., _)) => self.fail("type-mismatch", given.span(), "`dim` must be a scalar"),
            _ => Ok(()),
        }
    }

    fn check_mask(&mut self, given: &Given) -> Checked<()> {
        if let Some(mask) = given.position("mask") {
            self.accept(given, mask, LOGICAL)?;
            self.conformable([given.at(0)].into_iter().chain(given.get("mask")), given.span())?;
        }
        Ok(())
    }

    pub(super) fn inquiry_type(
        &mut self,
        intrinsic: Intrinsic,
        given: &mut Given,
    ) -> Checked<(Type, u8)> {
        use Intrinsic::*;
        let subject = given.at(0);
        let (ty, indirection) = (subject.ty, self.indirection(subject));
        let complaint = match intrinsic {
            Allocated if indirection != Indirection::Allocatable => Some("an allocatable"),
            Associated if indirection != Indirection::Pointer && subject.is_designator() => {
                Some("a pointer")
            }
            Present if !matches!(subject.kind, ExprKind::Variable(v) if self.program[v].attributes.optional) => {
                Some("an optional dummy argument")
            }
            _ => None,
        };
        if let Some(wanted) = complaint {
            return self.fail(
                "type-mismatch",
                given.span(),
                format!("the argument of `{}` must be {wanted}", given.name.text),
            );
        }
        let (ty, rank) = match intrinsic {
            Epsilon | Tiny => self.accept(given, 0, REAL).map(|()| (ty, 0))?,
            Huge => self.accept(given, 0, ORDERED).map(|()| (ty, 0))?,
            ExtendsTypeOf | SameTypeAs => {
                self.accept_all(given, RECORD).map(|()| (Type::LOGICAL, 0))?
            }
            Allocated | Associated | Present | IsContiguous => (Type::LOGICAL, 0),
            Loc => (Type::Integer(8), 0),
            Size => self.array_rank(given, 0).map(|_| (self.integer(), 0))?,
            Lbound | Ubound => self
                .array_rank(given, 0)
                .map(|_| (self.integer(), given.get("dim").is_none().into()))?,
            Shape => (self.integer(), 1),
            _ => (self.integer(), 0),
        };
        Ok((self.result_kind(given, ty)?, rank))
    }

    pub(super) fn reduction_type(
        &mut self,
        intrinsic: Intrinsic,
        given: &mut Given,
    ) -> Checked<(Type, u8)> {
        use Intrinsic::*;
        let accepted = match intrinsic {
            All | Any | Count | Parity => LOGICAL,
            Iall | Iany | Iparity => INTEGER,
            Maxval | Minval => SORTABLE,
            Norm2 => REAL,
            _ => NUMERIC,
        };
        self.accept(given, 0, accepted)?;
        let rank = self.array_rank(given, 0)?;
        self.check_mask(given)?;
        let ty = if intrinsic == Count { self.integer() } else { given.at(0).ty };
        Ok((
            self.result_kind(given, ty)?,
            if given.get("dim").is_some() { rank.saturating_sub(1) } else { 0 },
        ))
    }

    pub(super) fn transformed_type(
        &mut self,
        intrinsic: Intrinsic,
        given: &mut Given,
    ) -> Checked<(Type, u8)> {
        use Intrinsic::*;
        let span = given.span();
        let (ty, rank) = match intrinsic {
            CommandArgumentCount => return Ok((Type::INTEGER, 0)),
            Trim | Repeat if given.values().any(|value| value.rank > 0) => {
                return self.mismatch(span, "a scalar", given.at(0));
            }
            Trim | Repeat => return Ok((Type::Character, 0)),
            Transfer => {
                let is_array = given.at(1).rank > 0 || given.get("size").is_some();
                return Ok((given.at(1).ty, is_array.into()));
            }
            Spread => {
                self.check_dim(given, given.at(0).rank + 1)?;
                return Ok((given.at(0).ty, given.at(0).rank + 1));
            }
            _ => (given.at(0).ty, self.array_rank(given, 0)?),
        };
        for keyword in
            ["boundary", "pad", "field"].into_iter().chain((intrinsic == Pack).then_some("vector"))
        {
            if let Some(filler) = given.get_mut(keyword) {
                *filler = self.assignable(filler.take(), ty, span)?;
            }
        }
        match intrinsic {
            DotProduct | Matmul => {
                let other = self.array_rank(given, 1)?;
                let (most, least) = if intrinsic == Matmul { (2, 3) } else { (1, 2) };
                if rank.max(other) > most || rank + other < least {
                    return self.fail(
                        "shape-mismatch",
                        span,
                        format!(
                            "`{}` cannot take arrays of rank {rank} and {other}",
                            given.name.text
                        ),
                    );
                }
                let inner = (
                    self.constant_extent(given.at(0), usize::from(rank) - 1),
                    self.constant_extent(given.at(1), 0),
                );
                if let (Some(columns), Some(rows)) = inner
                    && columns != rows
                {
                    return self.fail(
                        "shape-mismatch",
                        span,
                        format!("`{}` is given {columns} elements against {rows}", given.name.text),
                    );
                }
                Ok((self.unify(given, 2)?, rank + other - 2))
            }
            Findloc | Maxloc | Minloc => {
                if intrinsic == Findloc {
                    self.unify(given, 2)?;
                } else {
                    self.accept(given, 0, SORTABLE)?;
                }
                self.check_mask(given)?;
                Ok((
                    self.result_kind(given, self.integer())?,
                    if given.get("dim").is_some() { rank - 1 } else { 1 },
                ))
            }
            Pack => self.check_mask(given).map(|()| (ty, 1)),
            Unpack => {
                self.accept(given, 1, LOGICAL)?;
                Ok((ty, self.array_rank(given, 1)?))
            }
            Reshape => match self.constant_extent(given.at(1), 0) {
                Some(rank @ 1..=15) => Ok((ty, rank as u8)),
                _ => self.fail(
                    "shape-mismatch",
                    span,
                    "the `shape` of `reshape` must have a constant size from 1 to 15",
                ),
            },
            Transpose if rank != 2 => self.mismatch(span, "an array of rank 2", given.at(0)),
            _ => Ok((ty, rank)),
        }
    }
}
