//! Nests lines into program units, interfaces, types and enumerations.

use super::ast::{
    Block, Commented, Components, Declaration, GenericName, Interface, Name, Stmt, StmtKind,
    TypeDefinition, Unit, UnitKind,
};
use super::blocks::{Nester, Open, keep};
use super::item::{Closes, Item, Place};
use crate::source::Comments;

fn keyword(kind: &UnitKind) -> &'static str {
    match kind {
        UnitKind::Program => "program",
        UnitKind::Module => "module",
        UnitKind::Submodule { .. } => "submodule",
        UnitKind::BlockData => "block data",
        UnitKind::Subroutine(_) => "subroutine",
        UnitKind::Function(_) => "function",
        UnitKind::ModuleProcedure => "procedure",
    }
}

fn is_routine_directive(item: &Item) -> bool {
    matches!(item, Item::Simple(StmtKind::Declare(declaration))
        if matches!(**declaration, Declaration::AccRoutine { .. }))
}

impl Nester<'_> {
    pub(super) fn file(mut self) -> Vec<Unit> {
        let mut units: Vec<Unit> = Vec::new();
        loop {
            let directives = self.routine_directives(Place::File);
            if directives.is_empty() && matches!(self.peek(Place::File), Item::EndOfFile) {
                let (_, end) = self.advance();
                if let Some(last) = units.last_mut() {
                    keep(&mut last.body, end);
                }
                return units;
            }
            units.push(self.unit(directives));
        }
    }

    /// The `!$acc routine` lines that come before a procedure.
    fn routine_directives(&mut self, place: Place) -> Block {
        let mut directives = Vec::new();
        while is_routine_directive(self.peek(place)) {
            if let (Item::Simple(kind), stmt) = self.advance() {
                directives.push(Stmt { kind, ..stmt });
            }
        }
        directives
    }

    /// Reads a unit, which is a main program if it has no heading.
    fn unit(&mut self, directives: Block) -> Unit {
        let span = self.here();
        let mut unit = Unit {
            kind: UnitKind::Program,
            name: Name::new("main", span),
            comments: Comments::default(),
            body: Vec::new(),
            contains: Vec::new(),
            first: None,
            contains_line: None,
            end: self.line_id(),
        };
        let heading_is_broken = matches!(self.peek(Place::File), Item::Invalid);
        if matches!(self.peek(Place::File), Item::Unit(..))
            && let (Item::Unit(kind, name), heading) = self.advance()
        {
            (unit.kind, unit.name, unit.first) = (kind, name, Some(heading.first));
            unit.comments = heading.comments;
        }
        self.inside(Open::Unit, |this| {
            unit.body = this.block();
            unit.body.splice(..0, directives);
            if matches!(this.peek(Place::Body), Item::Contains) {
                let (_, contains) = this.advance();
                unit.contains_line = Some(contains.first);
                keep(&mut unit.body, contains);
                this.procedures(&mut unit);
            }
        });
        let word = keyword(&unit.kind);
        if !matches!(self.peek(Place::Body), Item::End(Closes::Unit(_), _)) {
            self.unclosed(span, format!("{word} `{}` has no `end`", unit.name.text));
            unit.end = self.last_line_id();
            return unit;
        }
        let (item, end) = self.advance();
        match item {
            _ if heading_is_broken => {}
            Item::End(Closes::Unit(found), _) if !found.is_empty() && found != word => {
                self.error(end.span, format!("expected `end {word}`, found `end {found}`"));
            }
            Item::End(_, Some(name)) if unit.first.is_some() => {
                self.check_end_name(&name, &unit.name)
            }
            _ => {}
        }
        unit.end = end.first;
        keep(&mut unit.body, end);
        unit
    }

    fn procedures(&mut self, host: &mut Unit) {
        loop {
            let directives = self.routine_directives(Place::Procedures);
            match self.peek(Place::Procedures) {
                Item::Unit(..) | Item::Invalid => host.contains.push(self.unit(directives)),
                Item::End(Closes::Unit(_), _) | Item::EndOfFile => {
                    return host.body.extend(directives);
                }
                _ => {
                    let span = self.advance().1.span;
                    self.error(span, "only procedures can follow `contains`");
                }
            }
        }
    }

    /// Gives each line up to `end word` to `member`, which hands back those that do not belong.
    fn members(
        &mut self,
        word: &'static str,
        stmt: &mut Stmt,
        mut place: Place,
        mut member: impl FnMut(Item, &mut Comments) -> Option<Item>,
    ) {
        while !matches!(self.peek(place), Item::End(..) | Item::EndOfFile | Item::Unit(..)) {
            let (item, mut line) = self.advance();
            if matches!(item, Item::Contains) {
                place = Place::Bindings;
            }
            if let Some(item) = member(item, &mut line.comments) {
                self.misplaced(&item, line.span);
            }
            stmt.comments.absorb(line.comments);
        }
        self.close(word, stmt);
    }

    fn close(&mut self, word: &'static str, stmt: &mut Stmt) {
        if let Some(end) = self.end(word, None, stmt) {
            stmt.comments.absorb(end.comments);
        }
    }

    pub(super) fn type_definition(&mut self, mut definition: Box<TypeDefinition>, stmt: &mut Stmt) {
        let mut after_contains = false;
        self.members("type", stmt, Place::Body, |item, comments| {
            match item {
                Item::Sequence => definition.sequence = true,
                Item::Contains => after_contains = true,
                Item::Binding(item) => {
                    definition
                        .bindings
                        .push(Commented { item, comments: std::mem::take(comments) });
                }
                Item::Simple(StmtKind::Declare(declaration)) => match *declaration {
                    Declaration::Variables { ty, attributes, entities } if !after_contains => {
                        let item = Components { ty, attributes, entities };
                        definition
                            .components
                            .push(Commented { item, comments: std::mem::take(comments) });
                    }
                    Declaration::Access { public, names } if names.is_empty() && after_contains => {
                        definition.private_bindings = !public;
                    }
                    Declaration::Access { public, names } if names.is_empty() => {
                        definition.private_components = !public;
                    }
                    other => return Some(other.into()),
                },
                other => return Some(other),
            }
            None
        });
        stmt.kind = StmtKind::Declare(Box::new(Declaration::Type(definition)));
    }

    pub(super) fn enumeration(&mut self, stmt: &mut Stmt) {
        let mut enumerators = Vec::new();
        self.members("enum", stmt, Place::Body, |item, comments| {
            let Item::Enumerators(entities) = item else { return Some(item) };
            let commented = |item| Commented { item, comments: std::mem::take(comments) };
            enumerators.extend(entities.into_iter().map(commented));
            None
        });
        stmt.kind = StmtKind::Declare(Box::new(Declaration::Enum(enumerators)));
    }

    pub(super) fn interface(
        &mut self,
        name: Option<GenericName>,
        is_abstract: bool,
        stmt: &mut Stmt,
    ) {
        let mut interface =
            Interface { name, is_abstract, bodies: Vec::new(), procedures: Vec::new() };
        loop {
            let directives = self.routine_directives(Place::Interface);
            if matches!(self.peek(Place::Interface), Item::Unit(..) | Item::Invalid) {
                interface.bodies.push(self.unit(directives));
                continue;
            }
            match (interface.bodies.last_mut(), directives.first()) {
                (Some(body), _) => body.body.extend(directives),
                (None, Some(first)) => self.error(first.span, "this `routine` has no procedure"),
                (None, None) => {}
            }
            if matches!(
                self.peek(Place::Interface),
                Item::End(..) | Item::EndOfFile | Item::Contains
            ) {
                break;
            }
            let (item, line) = self.advance();
            match item {
                Item::Procedures(names) => interface.procedures.extend(names),
                item => self.misplaced(&item, line.span),
            }
            stmt.comments.absorb(line.comments);
        }
        self.close("interface", stmt);
        stmt.kind = StmtKind::Declare(Box::new(Declaration::Interface(Box::new(interface))));
    }
}
