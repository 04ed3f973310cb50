//! The bounds, extents and lengths of expressions, as expressions.

use super::*;

/// Answers use a declaration's own expressions where these cannot have changed since entry, and
/// `lbound`, `size` or `len` of a designator otherwise. Dimensions count from 0.
pub struct Shapes<'a> {
    pub program: &'a Program,
    /// Whether a variable keeps one value while its scope runs.
    pub is_stable: &'a dyn Fn(VarId) -> bool,
}

impl Expr {
    /// For a designator of rank above 0: the whole array, and its subscripts if it has any, that
    /// give the designator its rank.
    pub fn ranked_part(&self) -> Option<(&Expr, Option<&[Subscript]>)> {
        match &self.kind {
            _ if self.rank == 0 => None,
            ExprKind::Variable(_) => Some((self, None)),
            ExprKind::Section(array, subscripts) => Some((array, Some(subscripts))),
            ExprKind::Member(record, _) if record.rank == 0 => Some((self, None)),
            ExprKind::Element(array, _) => array.parent()?.ranked_part(),
            _ => self.parent()?.ranked_part(),
        }
    }

    /// Whether this names a whole array, which has bounds of its own.
    pub fn is_whole_array(&self) -> bool {
        self.ranked_part().is_some_and(|(array, _)| std::ptr::eq(array, self))
    }

    /// The whole array whose bounds an allocatable takes when this value is assigned to it.
    pub fn bounds_model(&self) -> Option<&Expr> {
        let unconverted = if let ExprKind::Convert(inner) = &self.kind { inner } else { self };
        unconverted.is_whole_array().then_some(unconverted)
    }

    /// The argument of an intrinsic call with this keyword.
    pub fn argument(&self, keyword: &str) -> Option<&Expr> {
        let ExprKind::Intrinsic(intrinsic, arguments) = &self.kind else { return None };
        arguments.get(intrinsic.position(keyword)?)?.as_ref()
    }
}

impl Program {
    /// Whether an expression applies one scalar operation to each element of its operands.
    pub fn is_elemental(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Unary(..) | ExprKind::Binary(..) => true,
            ExprKind::Value(_) | ExprKind::Convert(_) => true,
            ExprKind::Intrinsic(intrinsic, _) => intrinsic.class() == IntrinsicClass::Elemental,
            ExprKind::Call(call) => self[self.interface(&call.callee)].elemental,
            _ => false,
        }
    }

    pub fn member(&self, record: Expr, member: VarId) -> Expr {
        let Variable { ty, shape, .. } = &self[member];
        let rank = if shape.rank() > 0 { shape.rank() } else { record.rank };
        Expr { kind: ExprKind::Member(Box::new(record), member), ty: *ty, rank }
    }

    /// Whether the type `child` is `ancestor` or an extension of it.
    pub fn extends(&self, child: TypeId, ancestor: TypeId) -> bool {
        std::iter::successors(Some(child), |&ty| self[ty].parent).any(|ty| ty == ancestor)
    }

    /// An expression from a procedure's declarations, in terms of the arguments of one call.
    /// `None` if it asks for something that the caller cannot name.
    pub fn at_call(&self, declared: &Expr, call: &Call, shapes: &Shapes) -> Option<Expr> {
        let callee = self.interface(&call.callee);
        let actual = |expr: &Expr| {
            let position =
                self[callee].dummies.iter().position(|&d| expr.kind == ExprKind::Variable(d));
            call.arguments.get(position?)?.as_ref()
        };
        if let ExprKind::Intrinsic(inquiry, arguments) = &declared.kind
            && let Some(Some(subject)) = arguments.first()
            && let Some(given) = actual(subject)
            && inquiry.class() == IntrinsicClass::Inquiry
        {
            let dummy = &self[subject.whole()?];
            let dimension = match declared.argument("dim") {
                Some(dim) => Some(self.constant_integer(dim)? as usize - 1),
                None => None,
            };
            let bounds = |dimension: usize| match &dummy.shape {
                Shape::Explicit(bounds) => {
                    let Bounds { lower, upper } = bounds.get(dimension)?;
                    let lower = self.at_call(lower, call, shapes)?;
                    Some((lower, self.at_call(upper.as_ref()?, call, shapes)?))
                }
                Shape::Assumed(lower) => {
                    let lower = self.at_call(lower.get(dimension)?, call, shapes)?;
                    Some((lower.clone(), lower.plus(shapes.extent(given, dimension)?).offset(-1)))
                }
                _ => None,
            };
            let extent = |dimension| bounds(dimension).map(|(l, u)| u.minus(l).offset(1).clamped());
            let answer = match (inquiry, dimension) {
                (Intrinsic::Lbound, Some(dimension)) => bounds(dimension)?.0,
                (Intrinsic::Ubound, Some(dimension)) => bounds(dimension)?.1,
                (Intrinsic::Size, Some(dimension)) => extent(dimension)?,
                (Intrinsic::Size, None) => (0..subject.rank as usize)
                    .try_fold(Expr::integer(1), |size, d| Some(size.times(extent(d)?)))?,
                (Intrinsic::Len, _) => match &dummy.length {
                    Some(Length::Explicit(length)) => self.at_call(length, call, shapes)?,
                    _ => shapes.length(given)?,
                },
                _ => return None,
            };
            return Some(answer.converted(declared.ty));
        }
        if let ExprKind::Variable(variable) = declared.kind
            && self[variable].owner == Owner::Procedure(callee)
        {
            if self[variable].storage == Storage::Constant {
                return self.constant_integer(declared).map(|v| Expr::integer_of(v, declared.ty));
            }
            let from_one = match &self[variable].shape {
                Shape::Explicit(bounds) => bounds.iter().all(|b| b.lower.as_integer() == Some(1)),
                Shape::Assumed(lower) => lower.iter().all(|lower| lower.as_integer() == Some(1)),
                _ => true,
            };
            let is_alike = |given: &&Expr| {
                let starts_at_one = |d| shapes.lower(given, d).as_integer() == Some(1);
                given.rank == declared.rank
                    && from_one
                    && (0..given.rank as usize).all(starts_at_one)
            };
            return actual(declared).filter(is_alike).cloned();
        }
        let mut result = declared.clone();
        let mut is_known = true;
        result.operands_mut(Access::Read, &mut |operand, _| match self
            .at_call(operand, call, shapes)
        {
            Some(replaced) => *operand = replaced,
            None => is_known = false,
        });
        is_known.then_some(result)
    }
}

impl Shapes<'_> {
    fn holds(&self, declared: &Expr) -> bool {
        !declared.any(&mut |expr| match &expr.kind {
            ExprKind::Variable(variable) => {
                self.program[*variable].storage != Storage::Constant && !(self.is_stable)(*variable)
            }
            ExprKind::Call(_) => true,
            ExprKind::Intrinsic(intrinsic, _) => {
                !matches!(intrinsic.class(), IntrinsicClass::Elemental | IntrinsicClass::Inquiry)
            }
            _ => false,
        })
    }

    fn ask(inquiry: Intrinsic, array: &Expr, dimension: usize) -> Expr {
        let dimension = Expr::integer(dimension as i64 + 1);
        Expr::intrinsic(inquiry, [array.clone(), dimension], Type::INTEGER)
    }

    fn declared(&self, array: &Expr) -> Option<&Shape> {
        array.whole().map(|variable| &self.program[variable].shape)
    }

    /// The first index of a dimension: 1 unless this is a whole array.
    pub fn lower(&self, array: &Expr, dimension: usize) -> Expr {
        if array.is_whole_array() { self.first(array, dimension) } else { Expr::integer(1) }
    }

    fn first(&self, whole: &Expr, dimension: usize) -> Expr {
        if whole.whole().is_some_and(|array| self.program[array].attributes.starts_at_one) {
            return Expr::integer(1);
        }
        let declared = match self.declared(whole) {
            Some(Shape::Explicit(bounds)) => Some(&bounds[dimension].lower),
            Some(Shape::Assumed(lower)) => Some(&lower[dimension]),
            _ => None,
        };
        let declared = declared.filter(|lower| self.holds(lower)).cloned();
        declared.unwrap_or_else(|| Self::ask(Intrinsic::Lbound, whole, dimension))
    }

    /// The last index of a dimension of a whole array.
    pub fn upper(&self, whole: &Expr, dimension: usize) -> Expr {
        let lower = self.first(whole, dimension);
        let is_asked = matches!(&lower.kind, ExprKind::Intrinsic(Intrinsic::Lbound, arguments)
            if arguments[0].as_ref() == Some(whole));
        if is_asked {
            return Self::ask(Intrinsic::Ubound, whole, dimension);
        }
        if let Some(Shape::Explicit(bounds)) = self.declared(whole)
            && let Some(upper) = bounds[dimension].upper.as_ref().filter(|upper| self.holds(upper))
        {
            return upper.clone();
        }
        Self::ask(Intrinsic::Size, whole, dimension).plus(lower).offset(-1)
    }

    /// The first index, last index and step along one dimension of a designator's array. `None`
    /// for a vector subscript and for what is not a designator.
    pub fn triplet(&self, expr: &Expr, dimension: usize) -> Option<(Expr, Expr, Expr)> {
        let (array, subscripts) = expr.ranked_part()?;
        let Some(subscripts) = subscripts else {
            return Some((
                self.first(array, dimension),
                self.upper(array, dimension),
                Expr::integer(1),
            ));
        };
        match Self::ranked_subscript(subscripts, dimension)? {
            (_, Subscript::Index(_)) => None,
            (position, Subscript::Range { first, last, step }) => Some((
                first.clone().unwrap_or_else(|| self.first(array, position)),
                last.clone().unwrap_or_else(|| self.upper(array, position)),
                step.clone().unwrap_or_else(|| Expr::integer(1)),
            )),
        }
    }

    fn ranked_subscript(subscripts: &[Subscript], dimension: usize) -> Option<(usize, &Subscript)> {
        let has_rank =
            |subscript: &Subscript| !matches!(subscript, Subscript::Index(i) if i.rank == 0);
        subscripts.iter().enumerate().filter(|(_, subscript)| has_rank(subscript)).nth(dimension)
    }

    /// The number of elements along a dimension, which may come out negative when there are
    /// none. `None` when only evaluating the expression can tell.
    pub fn extent(&self, expr: &Expr, dimension: usize) -> Option<Expr> {
        if dimension >= expr.rank as usize {
            return None;
        }
        if let Some((first, last, step)) = self.triplet(expr, dimension) {
            if let ExprKind::Intrinsic(Intrinsic::Lbound, from) = &first.kind
                && let ExprKind::Intrinsic(Intrinsic::Ubound, to) = &last.kind
                && from == to
                && step.as_integer() == Some(1)
            {
                return Some(Expr {
                    kind: ExprKind::Intrinsic(Intrinsic::Size, to.clone()),
                    ..last
                });
            }
            return Some(last.minus(first).plus(step.clone()).over(step));
        }
        if let Some((_, Some(subscripts))) = expr.ranked_part()
            && let (_, Subscript::Index(vector)) = Self::ranked_subscript(subscripts, dimension)?
        {
            return self.extent(vector, 0);
        }
        if self.program.is_elemental(expr) {
            let mut best: Option<Expr> = None;
            expr.operands(Access::Read, &mut |operand, _| {
                let is_known = |extent: &Expr| self.program.constant_integer(extent).is_some();
                if !best.as_ref().is_some_and(is_known)
                    && let Some(extent) = self.extent(operand, dimension)
                    && (best.is_none() || is_known(&extent))
                {
                    best = Some(extent);
                }
            });
            return best;
        }
        match &expr.kind {
            ExprKind::ArrayConstructor(items, _) => self.count(items),
            ExprKind::Call(call) => {
                let result = self.program[self.program.interface(&call.callee)].result?;
                let Shape::Explicit(bounds) = &self.program[result].shape else { return None };
                let Bounds { lower, upper } = &bounds[dimension];
                self.program.at_call(&upper.clone()?.minus(lower.clone()).offset(1), call, self)
            }
            ExprKind::Intrinsic(intrinsic, arguments) => {
                self.result_extent(expr, *intrinsic, arguments[0].as_ref()?, dimension)
            }
            _ => None,
        }
    }

    fn result_extent(
        &self,
        call: &Expr,
        which: Intrinsic,
        first: &Expr,
        dimension: usize,
    ) -> Option<Expr> {
        use Intrinsic::*;
        let along = call.argument("dim").map(|dim| self.program.constant_integer(dim));
        match which {
            Cshift | Eoshift => self.extent(first, dimension),
            Transpose => self.extent(first, 1 - dimension),
            Matmul if dimension == 0 && first.rank == 2 => self.extent(first, 0),
            Matmul => self.extent(call.argument("matrix_b")?, 1),
            Unpack => self.extent(call.argument("mask")?, dimension),
            Pack => self.extent(call.argument("vector")?, 0),
            Transfer => call.argument("size").cloned(),
            Reshape => self.item(call.argument("shape")?, dimension),
            Spread => match (dimension as i64 + 1).cmp(&along??) {
                std::cmp::Ordering::Less => self.extent(first, dimension),
                std::cmp::Ordering::Equal => call.argument("ncopies").cloned(),
                std::cmp::Ordering::Greater => self.extent(first, dimension - 1),
            },
            Shape | Lbound | Ubound | Maxloc | Minloc | Findloc if along.is_none() => {
                (first.rank > 0).then(|| Expr::integer(first.rank.into()))
            }
            _ => self.extent(first, dimension + usize::from(dimension as i64 + 1 >= along??)),
        }
    }

    /// One element of a short list such as a shape, where it can be had without evaluating all.
    pub fn item(&self, list: &Expr, position: usize) -> Option<Expr> {
        let is_scalar = |item: &ListItem| matches!(item, ListItem::Value(value) if value.rank == 0);
        match &list.kind {
            ExprKind::ArrayConstructor(items, _) if items.iter().all(is_scalar) => {
                match items.get(position)? {
                    ListItem::Value(value) => Some(value.clone()),
                    ListItem::ImpliedDo(..) => None,
                }
            }
            ExprKind::Convert(inner) => Some(self.item(inner, position)?.converted(list.ty)),
            ExprKind::Intrinsic(Intrinsic::Shape, arguments) => {
                Some(self.extent(arguments[0].as_ref()?, position)?.clamped())
            }
            _ if list.is_whole_array() => {
                Some(list.clone().element(vec![self.first(list, 0).offset(position as i64)]))
            }
            _ => None,
        }
    }

    /// The number of elements in all.
    pub fn size(&self, expr: &Expr) -> Option<Expr> {
        (0..expr.rank as usize).try_fold(Expr::integer(1), |size, dimension| {
            let extent = self.extent(expr, dimension)?;
            Some(size.times(self.clamped(extent)))
        })
    }

    fn clamped(&self, count: Expr) -> Expr {
        if self.program.constant_integer(&count).is_some_and(|value| value >= 0) {
            count
        } else {
            count.clamped()
        }
    }

    fn count(&self, items: &[ListItem]) -> Option<Expr> {
        items.iter().try_fold(Expr::integer(0), |total, item| match item {
            ListItem::Value(value) => Some(total.plus(self.size(value)?)),
            ListItem::ImpliedDo(range, inner) => {
                let each = self.count(inner).filter(|each| !each.mentions(range.index))?;
                let step = range.step.clone().unwrap_or_else(|| Expr::integer(1));
                let trips = range.last.clone().minus(range.first.clone()).plus(step.clone());
                Some(total.plus(self.clamped(trips.over(step)).times(each)))
            }
        })
    }

    /// The length of a character expression, where it can be had without evaluating it.
    pub fn length(&self, expr: &Expr) -> Option<Expr> {
        match &expr.kind {
            ExprKind::Text(text) => Some(Expr::integer(text.len() as i64)),
            ExprKind::Variable(variable) | ExprKind::Member(_, variable) => {
                Some(match &self.program[*variable].length {
                    Some(Length::Explicit(length)) if self.holds(length) => length.clone(),
                    _ => Expr::intrinsic(Intrinsic::Len, [expr.clone()], Type::INTEGER),
                })
            }
            ExprKind::Element(parent, _)
            | ExprKind::Section(parent, _)
            | ExprKind::Value(parent) => self.length(parent),
            ExprKind::Substring(parent, first, last) => {
                let last = last.as_deref().cloned().or_else(|| self.length(parent))?;
                let first = first.as_deref().cloned().unwrap_or_else(|| Expr::integer(1));
                Some(last.minus(first).offset(1).clamped())
            }
            ExprKind::Binary(_, left, right) => Some(self.length(left)?.plus(self.length(right)?)),
            ExprKind::ArrayConstructor(_, Some(length)) => Some((**length).clone()),
            ExprKind::ArrayConstructor(items, None) => self.item_length(items.first()?),
            ExprKind::Call(call) => {
                let result = self.program[self.program.interface(&call.callee)].result?;
                let Some(Length::Explicit(length)) = &self.program[result].length else {
                    return None;
                };
                self.program.at_call(length, call, self)
            }
            ExprKind::Intrinsic(Intrinsic::Achar, _) => Some(Expr::integer(1)),
            ExprKind::Intrinsic(intrinsic, arguments) => {
                let first = arguments.first()?.as_ref()?;
                match intrinsic {
                    Intrinsic::Trim => {
                        Some(Expr::intrinsic(Intrinsic::LenTrim, [first.clone()], Type::INTEGER))
                    }
                    Intrinsic::Repeat => Some(self.length(first)?.times(arguments[1].clone()?)),
                    Intrinsic::Transfer => self.length(arguments[1].as_ref()?),
                    Intrinsic::Max | Intrinsic::Min => {
                        let lengths = arguments.iter().flatten().map(|text| {
                            self.length(text).map(|length| length.converted(Type::INTEGER))
                        });
                        let lengths = lengths.collect::<Option<Vec<_>>>()?;
                        Some(Expr::intrinsic(Intrinsic::Max, lengths, Type::INTEGER))
                    }
                    _ => self.length(first),
                }
            }
            _ => None,
        }
    }

    fn item_length(&self, item: &ListItem) -> Option<Expr> {
        match item {
            ListItem::Value(value) => self.length(value),
            ListItem::ImpliedDo(range, inner) => {
                let mut length = self.item_length(inner.first()?)?;
                length.replace(range.index, &range.first);
                Some(length)
            }
        }
    }
}

impl Expr {
    /// Puts `value` in place of each reference to `variable`.
    pub fn replace(&mut self, variable: VarId, value: &Expr) {
        self.walk_mut(Access::Read, &mut |expr, _| {
            if expr.kind == ExprKind::Variable(variable) {
                *expr = value.clone();
            }
        });
    }
}
