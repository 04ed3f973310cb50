//! Finds the regions of a program, and the variables that can be compared after each.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Element, Guard, Region, Site, Variable, current_element};
use crate::analysis::{Effects, walk_calls};
use crate::ir::{
    Access, AtomicKind, Callee, DataAction, DeviceStmt, Expr, ExprKind, Indirection, Owner, ProcId,
    Program, Shape, Space, Stmt, StmtKind, Type, VarId, walk_expressions, walk_statements,
};
use crate::report::Position;
use crate::source::{FileId, Sources, is_name_byte};
use crate::syntax::ast;

/// Every region in source order. One that cannot be traced has no variables.
pub fn find_sites(files: &[ast::File], program: &Program, sources: &Sources) -> Vec<Site> {
    let units = files.iter().flat_map(|file| &file.units);
    let modules = units.filter(|unit| matches!(unit.kind, ast::UnitKind::Module));
    let mut finder = Finder {
        program,
        sources,
        modules: modules.map(|unit| (&*unit.name.key, unit)).collect(),
        effects: Effects::of(program),
        regions: FxHashMap::default(),
        sites: Vec::new(),
        points: 0,
    };
    for (id, procedure) in program.procedures.iter() {
        finder.collect(&procedure.body, id);
    }
    for (index, file) in files.iter().enumerate() {
        for unit in file.all_units() {
            finder.block(&unit.body, None, (index, file));
        }
    }
    finder.sites.sort_by_key(|site| (site.file, site.first));
    finder.sites
}

struct Finder<'a> {
    program: &'a Program,
    sources: &'a Sources,
    modules: FxHashMap<&'a str, &'a ast::Unit>,
    effects: Effects,
    /// By file and line, with the procedure that holds each.
    regions: FxHashMap<(FileId, u32), (&'a Stmt, ProcId)>,
    sites: Vec<Site>,
    points: u32,
}

impl<'a> Finder<'a> {
    fn collect(&mut self, block: &'a [Stmt], procedure: ProcId) {
        for stmt in block {
            match &stmt.kind {
                StmtKind::Device(device)
                    if matches!(**device, DeviceStmt::Compute(_) | DeviceStmt::Chevron { .. }) =>
                {
                    self.regions.insert((stmt.span.file, stmt.span.line), (stmt, procedure));
                }
                _ => stmt.blocks(&mut |inner| self.collect(inner, procedure)),
            }
        }
    }

    fn block(&mut self, block: &ast::Block, owner: Option<&ast::Stmt>, file: (usize, &ast::File)) {
        for stmt in block {
            let may_launch = matches!(
                stmt.kind,
                ast::StmtKind::Directive(_)
                    | ast::StmtKind::Do(_)
                    | ast::StmtKind::Call { chevrons: Some(_), .. }
            );
            let Some(&(region, procedure)) =
                self.regions.get(&(stmt.span.file, stmt.span.line)).filter(|_| may_launch)
            else {
                stmt.kind
                    .blocks()
                    .into_iter()
                    .for_each(|inner| self.block(inner, Some(stmt), file));
                continue;
            };
            let is_pure = self.program[procedure].pure || self.program[procedure].elemental;
            // Nothing can go between two things that share a line or a label.
            let is_apart =
                stmt.label.is_none() && owner.is_none_or(|owner| owner.last != stmt.last);
            let lines = &file.1.lines[stmt.first.0 as usize..=stmt.last.0 as usize];
            let text = bstr::join(" ", lines.iter().map(|line| &line.text)).to_ascii_lowercase();
            let is_named = |variable: VarId| {
                text.split(|&byte| !is_name_byte(byte))
                    .any(|word| word.ends_with_str(self.program[variable].name.to_lowercase()))
            };
            let callees = self.callees(std::slice::from_ref(region));
            let written =
                if is_apart && !is_pure { self.written(region, &callees) } else { Vec::new() };
            let traceable = |target: &Expr| {
                let root = target.root()?;
                let (name, (element, mut guards)) = self.describe(target)?;
                if !is_named(root) {
                    guards.splice(0..0, self.import(root, procedure)?);
                }
                Some((name, (element, guards)))
            };
            let traced: BTreeMap<_, _> = written.iter().filter_map(traceable).collect();
            let (mut variables, mut guards) = (Vec::new(), Vec::new());
            for (name, (element, tests)) in traced {
                let array = tests.iter().find_map(|guard| {
                    if let Guard::EachElement(array) = guard { Some(array.clone()) } else { None }
                });
                let name = name[array.as_deref().map_or(0, |array| current_element(array).len())..]
                    .to_owned();
                let variable = Variable { name, point: self.points, element, array };
                self.points = variable.points().end;
                variables.push(variable);
                guards.push(tests);
            }
            self.points += 1;
            let kernel = match &region.kind {
                StmtKind::Device(device) => match &**device {
                    DeviceStmt::Chevron { call, .. } => {
                        Some(self.program[self.program.interface(&call.callee)].span)
                    }
                    _ => None,
                },
                _ => None,
            };
            let region = Region {
                position: Position::of(stmt.span, self.sources),
                last_line: lines[lines.len() - 1].last_part().line,
                kernel: kernel.map(|span| Position::of(span, self.sources)),
                is_order_dependent: self.is_order_dependent(std::slice::from_ref(region))
                    || callees
                        .iter()
                        .any(|&callee| self.is_order_dependent(&self.program[callee].body)),
                variables,
                marker: (is_apart && !is_pure).then_some(self.points - 1),
            };
            self.sites.push(Site {
                region,
                file: file.0,
                first: stmt.first,
                last: stmt.last,
                guards,
            });
        }
    }

    /// The designators that a region writes and whose values are defined after it.
    fn written(&self, region: &Stmt, callees: &IndexSet<ProcId>) -> Vec<Expr> {
        let program = self.program;
        let (mut written, mut hidden) = (Vec::new(), FxHashSet::default());
        region.walk(&mut |stmt| {
            let privates = match &stmt.kind {
                StmtKind::Loop(repeated) => {
                    repeated.directive.iter().flat_map(|directive| &directive.private).collect()
                }
                StmtKind::Block { variables, .. } => return hidden.extend(variables),
                StmtKind::Associate { aliases, .. } => {
                    return hidden.extend(aliases.iter().map(|alias| alias.0));
                }
                _ => Vec::new(),
            };
            hidden.extend(privates.into_iter().filter_map(Expr::root));
        });
        let StmtKind::Device(device) = &region.kind else { return written };
        if let DeviceStmt::Compute(compute) = &**device {
            // Under a false `if` the host's copy is written, while the device's would be recorded.
            if compute.control.condition.is_some() {
                return written;
            }
            let discarded = compute.clauses.iter().filter(|clause| {
                matches!(
                    clause.action,
                    DataAction::Create { .. } | DataAction::CopyIn | DataAction::DevicePtr
                )
            });
            hidden.extend(
                discarded
                    .map(|clause| &clause.data)
                    .chain(&compute.private)
                    .chain(&compute.firstprivate)
                    .filter_map(Expr::root),
            );
            let outermost = compute.body.iter().filter_map(|stmt| match &stmt.kind {
                StmtKind::Loop(repeated) if compute.body.len() == 1 => repeated.directive.as_ref(),
                _ => None,
            });
            let reductions = compute
                .reductions
                .iter()
                .chain(outermost.flat_map(|directive| &directive.reductions));
            // The result of an asynchronous reduction is not there until a `wait`.
            written.extend(
                reductions
                    .filter(|_| compute.control.queue.is_none())
                    .map(|reduction| reduction.variable.clone()),
            );
        }
        region.walk(&mut |stmt| written.extend(self.shared_targets(stmt)));
        for &callee in callees {
            let is_global = |target: &Expr| {
                target.root().is_some_and(|root| matches!(program[root].owner, Owner::Module(_)))
            };
            walk_statements(&program[callee].body, &mut |stmt| {
                written.extend(self.shared_targets(stmt).into_iter().filter(is_global))
            });
        }
        written.retain(|target| target.root().is_some_and(|root| !hidden.contains(&root)));
        written
    }

    /// The whole variables and components that a statement writes and that threads share.
    fn shared_targets(&self, stmt: &Stmt) -> Vec<Expr> {
        let (program, mut targets) = (self.program, Vec::new());
        stmt.operands(&mut |operand, access| {
            let writes = match access {
                Access::Write | Access::Update => true,
                Access::Argument(Some(callee), position) => {
                    program[callee].dummies.get(position).is_some_and(|&dummy| {
                        self.effects.is_written(dummy) && !program[dummy].attributes.value
                    })
                }
                _ => false,
            };
            let whole = match &operand.kind {
                ExprKind::Element(array, _) | ExprKind::Section(array, _) => array,
                _ => operand,
            };
            let is_shared = whole.rank > 0
                || whole.parent().is_some_and(|record| record.parent().is_some())
                || whole.whole().is_some_and(|scalar| {
                    matches!(program[scalar].space, Space::Device | Space::Managed)
                });
            targets.extend((writes && is_shared).then(|| whole.clone()));
        });
        targets
    }

    /// The procedures that a block calls, directly or through others.
    fn callees(&self, block: &[Stmt]) -> IndexSet<ProcId> {
        let (mut found, mut next) = (IndexSet::new(), 0);
        let mut body = Some(block);
        while let Some(block) = body {
            walk_calls(block, &mut |call| {
                if let Callee::Direct(callee) = call.callee {
                    found.insert(callee);
                }
            });
            body = found.get_index(next).map(|&callee| &self.program[callee].body[..]);
            next += 1;
        }
        found
    }

    /// What lets `procedure` name a module variable, if anything can.
    fn import(&self, variable: VarId, procedure: ProcId) -> Option<Option<Guard>> {
        let (program, name) = (self.program, self.program[variable].name.to_lowercase());
        let Owner::Module(module) = program[variable].owner else { return None };
        let module_name = program[module].name.to_lowercase();
        if module == program[procedure].module {
            let scopes = std::iter::successors(Some(procedure), |&inner| program[inner].host);
            let mut own =
                scopes.flat_map(|id| program[id].locals.iter().chain(&program[id].dummies));
            return (!own.any(|&other| program[other].name.eq_ignore_ascii_case(&name)))
                .then_some(None);
        }
        let statement = format!("use {module_name}, only: {name}");
        is_public(self.modules.get(&*module_name)?, &name).then_some(Some(Guard::Use(statement)))
    }

    /// The text of a whole numeric variable or component, with its type and its guards.
    fn describe(&self, target: &Expr) -> Option<(String, (Element, Vec<Guard>))> {
        let element = match target.ty {
            Type::Integer(_) => Element::Integer,
            Type::Logical(_) => Element::Logical,
            Type::Real(4) | Type::Complex(4) => Element::Single,
            Type::Real(8) | Type::Complex(8) => Element::Double,
            _ => return None,
        };
        let mut guards = Vec::new();
        Some((self.spell(target, &mut guards)?, (element, guards)))
    }

    fn spell(&self, designator: &Expr, guards: &mut Vec<Guard>) -> Option<String> {
        let (variable, prefix) = match &designator.kind {
            ExprKind::Variable(variable) => (&self.program[*variable], String::new()),
            ExprKind::Member(record, member) if record.rank == 0 => {
                (&self.program[*member], self.spell(record, guards)? + "%")
            }
            ExprKind::Element(records, indices)
                if indices.len() == 1 && matches!(designator.ty, Type::Derived(_)) =>
            {
                let array = self.spell(records, guards)?;
                let is_first = guards.iter().all(|guard| matches!(guard, Guard::If(_)));
                guards.push(Guard::EachElement(array.clone()));
                return is_first.then(|| current_element(&array));
            }
            _ => return None,
        };
        if matches!(&variable.shape, Shape::Explicit(bounds) if bounds.iter().any(|bounds| bounds.upper.is_none()))
            || variable.attributes.temporary
        {
            return None;
        }
        let text = prefix + &variable.name.to_lowercase();
        guards.extend(variable.attributes.optional.then(|| Guard::If(format!("present({text})"))));
        match variable.indirection {
            Indirection::Direct => {}
            Indirection::Allocatable => guards.push(Guard::If(format!("allocated({text})"))),
            Indirection::Pointer => guards.push(Guard::If(format!("associated({text})"))),
        }
        Some(text)
    }

    /// Whether the code keeps a value that depends on which thread came first.
    fn is_order_dependent(&self, block: &[Stmt]) -> bool {
        let (mut found, mut received, mut read) = (false, Vec::new(), FxHashSet::default());
        let is_atomic = |value: &Expr| match &value.kind {
            ExprKind::Intrinsic(intrinsic, _) => format!("{intrinsic:?}").starts_with("Atomic"),
            ExprKind::Call(call) => self.program[self.program.interface(&call.callee)]
                .name
                .to_lowercase()
                .starts_with("atomic"),
            _ => false,
        };
        walk_statements(block, &mut |stmt| match &stmt.kind {
            StmtKind::Device(device) => {
                found |= matches!(**device, DeviceStmt::Atomic { kind, .. } if kind != AtomicKind::Update)
            }
            StmtKind::Assign { target, value } => {
                value.walk(Access::Read, &mut |part, _| match target.kind {
                    ExprKind::Variable(old) if is_atomic(part) => received.push(old),
                    _ => found |= is_atomic(part),
                })
            }
            _ => {}
        });
        walk_expressions(block, &mut |expr, access| {
            read.extend(expr.whole().filter(|_| access != Access::Write))
        });
        found || received.iter().any(|old| read.contains(old))
    }
}

fn is_public(module: &ast::Unit, name: &str) -> bool {
    let (mut by_default, mut said) = (true, None);
    module.each_declaration(&mut |declaration| match declaration {
        ast::Declaration::Access { public, names } if names.is_empty() => by_default = *public,
        ast::Declaration::Access { public, names } => {
            said = names.iter().any(|listed| listed.key == name).then_some(*public).or(said);
        }
        ast::Declaration::Variables { attributes, entities, .. }
            if entities.iter().any(|entity| entity.name.key == name) =>
        {
            let access = |attribute: &ast::Attribute| match attribute {
                ast::Attribute::Public => Some(true),
                ast::Attribute::Private => Some(false),
                _ => None,
            };
            said = attributes.iter().find_map(access).or(said);
        }
        _ => {}
    });
    said.unwrap_or(by_default)
}
