//! What a kernel takes from its launch, and how each thing travels.

use super::classify::atomic_variables;
use super::kernel::Outline;
use super::{Offloader, Region, rewrite};
use crate::analysis::*;
use crate::ir::*;

/// Larger records travel by reference.
const LARGEST_RECORD_VALUE: i64 = 256;

impl Offloader<'_> {
    /// That of the body, with what its reductions and its views need.
    pub(super) fn kernel_footprint(
        &self,
        body: &[Stmt],
        reductions: &[KernelReduction],
        region: &Region,
    ) -> Footprint {
        let uses = self.uses();
        let mut footprint = uses.footprint(body);
        for reduction in reductions {
            footprint.variables.insert(reduction.result, Usage::Written);
            self.program[reduction.partial].operands(&mut |bound, access| {
                Uses::designators(bound, access, &mut |designator, access| {
                    uses.note(&mut footprint, designator, access)
                });
            });
            uses.note_local(&mut footprint.needs, reduction.partial);
        }
        let used = footprint.variables.keys().copied();
        for view in used.filter(|&variable| self.is_view(variable, region)).collect::<Vec<_>>() {
            self.program[view]
                .operands(&mut |bound, access| uses.note(&mut footprint, bound, access));
        }
        footprint
    }

    /// Whether a variable is a flattened array in its true rank.
    fn is_view(&self, variable: VarId, region: &Region) -> bool {
        region.members.contains_key(&variable)
            && matches!(self.program[variable].shape, Shape::Explicit(_))
    }

    /// Also gives the scalars from outside that need no parameter, since the kernel only sets them
    /// for its own use.
    pub(super) fn parameters(
        &self,
        outline: &Outline,
        region: &Region,
        live: &Live,
    ) -> (Vec<Parameter>, Vec<VarId>) {
        let Outline { body, is_nest, inner, private, reductions, footprint } = outline;
        let inner: Variables = inner.iter().copied().collect();
        let (exposed, atomic) = (Flow::of(self.uses(), body).exposed, atomic_variables(body));
        let (sizes, walked) = (self.sizes(body), self.walked_arrays(body));
        let (mut parameters, mut locals) = (Vec::new(), Vec::new());
        for (&variable, &usage) in
            footprint.variables.iter().filter(|(variable, _)| !inner.contains(variable))
        {
            let declared = &self.program[variable];
            let is_written = usage == Usage::Written;
            let is_result = reductions.iter().any(|reduction| reduction.result == variable);
            let is_kept = || {
                self.is_live(variable, live, region) && !private.contains(&variable)
                    || *is_nest && atomic.contains(&variable)
            };
            let passing = match declared.shape {
                Shape::Scalar if is_result => Passing::Result,
                Shape::Scalar if is_plain_scalar(declared) => {
                    if is_written && is_kept()
                        || region.on_device.contains(&variable) && !private.contains(&variable)
                    {
                        Passing::Reference
                    } else if is_written && !exposed.contains(&variable) {
                        locals.push(variable);
                        continue;
                    } else if sizes.contains(&variable) && !is_written {
                        Passing::Size
                    } else {
                        Passing::Value
                    }
                }
                Shape::Scalar if !is_written && self.is_small_record(variable) => Passing::Value,
                Shape::Scalar => Passing::Reference,
                _ if self.is_view(variable, region) => Passing::Sequence,
                _ => Passing::Array,
            };
            parameters.push(Parameter {
                is_walked: walked.contains(&variable)
                    || passing == Passing::Array && self.has_wide_elements(variable),
                ..self.parameter(variable, passing, usage, footprint)
            });
        }
        parameters.sort_by_key(|parameter| {
            matches!(parameter.passing, Passing::Array | Passing::Sequence) as u8
                + 2 * matches!(parameter.passing, Passing::Result) as u8
        });
        (parameters, locals)
    }

    fn is_small_record(&self, variable: VarId) -> bool {
        let declared = &self.program[variable];
        matches!(declared.ty, Type::Derived(_))
            && declared.indirection == Indirection::Direct
            && !declared.attributes.optional
            && !has_descriptors(self.program, declared.ty)
            && !self.effects.is_mapped(variable)
            && element_bytes(self.program, variable) <= LARGEST_RECORD_VALUE
    }

    /// Passes `grid%u` as an array of its own, so that the kernel need not load its descriptor.
    pub(super) fn name_members(&mut self, body: &mut Block, region: &mut Region) {
        let inner = rewrite::declared_in(body);
        let is_fixed_path = |program: &Program, expr: &Expr| {
            let is_plain = |part: &Expr| {
                let is_there = |whole: VarId| {
                    program[whole].indirection == Indirection::Direct
                        && !program[whole].attributes.optional
                };
                part.rank == 0 && part.whole().is_some_and(is_there)
            };
            matches!(expr.kind, ExprKind::Member(_, member) if program[member].indirection != Indirection::Direct)
                && expr.rank > 0
                && expr.root().is_some_and(|root| !inner.contains(&root))
                && std::iter::successors(expr.parent(), |part| part.parent()).all(is_plain)
        };
        let mut paths: Vec<Expr> = Vec::new();
        walk_branches(body, &mut |expr| {
            if is_fixed_path(self.program, expr) && !paths.contains(expr) {
                paths.push(expr.clone());
            }
        });
        if paths.is_empty() {
            return;
        }
        let mut names = Vec::new();
        for path in &paths {
            let parts: Vec<_> = std::iter::successors(Some(path), |part| part.parent())
                .filter_map(Expr::whole)
                .collect();
            let variable = self.local_like(parts[0], region.procedure);
            self.program[variable].name = parts
                .iter()
                .rev()
                .map(|&part| self.name(part))
                .collect::<Vec<_>>()
                .join("%")
                .into();
            self.program[variable].storage = Storage::Alias;
            region.members.insert(variable, path.clone());
            names.push((variable, path.clone()));
        }
        self.facts.bind(self.program, &names);
        rewrite::edit_expressions(self.program, body, &mut |program, operand, access| {
            operand.walk_mut(access, &mut |expr, _| {
                if let Some((variable, _)) = names
                    .iter()
                    .find(|(_, path)| matches!(expr.kind, ExprKind::Member(..)) && path == expr)
                {
                    *expr = program.reference(*variable);
                }
            });
        });
    }

    /// Whether an array's elements are records that whole 16-byte loads can take.
    fn has_wide_elements(&self, array: VarId) -> bool {
        let ty = self.program[array].ty;
        matches!(ty, Type::Derived(_))
            && !has_descriptors(self.program, ty)
            && element_bytes(self.program, array) % 16 == 0
    }

    fn walked_arrays(&self, body: &[Stmt]) -> Variables {
        let mut arrays = Variables::default();
        walk_statements(body, &mut |statement| {
            let Some((looped, range)) = rewrite::counted(statement) else { return };
            if looped.is_in_thread()
                && rewrite::constant_trips(self.program, range).is_some_and(|trips| trips >= 8)
            {
                walk_branches(&looped.body, &mut |expr| {
                    if let ExprKind::Element(array, indices) = &expr.kind
                        && indices[0].mentions(range.index)
                    {
                        arrays.extend(array.whole());
                    }
                });
            }
        });
        arrays
    }

    /// The integers that bound work arrays, views, and the loops inside a thread.
    fn sizes(&self, body: &[Stmt]) -> Variables {
        let mut sizes = Variables::default();
        let mut note = |bound: &Expr, access| {
            Uses::designators(bound, access, &mut |designator, _| {
                sizes
                    .extend(designator.root().filter(|_| matches!(designator.ty, Type::Integer(_))))
            });
        };
        rewrite::declared_in(body)
            .into_iter()
            .for_each(|variable| self.program[variable].operands(&mut note));
        walk_statements(body, &mut |statement| {
            if let Some((looped, range)) = rewrite::counted(statement)
                && looped.is_in_thread()
            {
                range.operands(&mut note);
            }
        });
        sizes
    }

    pub(super) fn explain_data(
        &mut self,
        parameters: &[Parameter],
        arrays: &[VarId],
        region: &Region,
        span: crate::source::Span,
    ) {
        for parameter in parameters.iter().filter(|parameter| parameter.usage != Usage::Inquired) {
            let root = region
                .members
                .get(&parameter.variable)
                .and_then(Expr::root)
                .unwrap_or(parameter.variable);
            let Variable { storage, space, .. } = self.program[root];
            let subject = format!("array {}", parameter.label);
            if parameter.passing == Passing::Array
                && space == Space::Host
                && !self.effects.is_mapped(root)
                && root == parameter.variable
            {
                let text = match storage {
                    Storage::Area(..) => {
                        "no directive maps it, and it is in COMMON or EQUIVALENCE, so each launch copies it"
                    }
                    _ => {
                        "unless a directive has mapped it, it is copied in when first used and back when the host next uses it"
                    }
                };
                self.remark(span, &subject, text);
            }
            if !parameter.members.is_empty() {
                let members: Vec<_> = parameter
                    .members
                    .iter()
                    .map(|(member, _)| format!("`{}`", self.name(*member)))
                    .collect();
                self.remark(
                    span,
                    subject,
                    format!("its deep copy takes only {}", members.join(", ")),
                );
            }
        }
        for &array in arrays {
            let Variable {
                shape: Shape::Explicit(_), storage: Storage::Local, space, span, ..
            } = self.program[array]
            else {
                continue;
            };
            let text = match space {
                Space::Shared => {
                    "belongs to a team, in shared memory where it fits and else in pooled scratch"
                }
                _ if is_automatic(self.program, array) => {
                    "is on each thread's workspace, interleaved so that access is coalesced"
                }
                _ => "is each thread's own, in registers where its loops unroll",
            };
            self.remark(span, format!("array {}", self.name(array)), text);
        }
    }
}
