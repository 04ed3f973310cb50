//! Nests the items of successive lines into constructs and directive regions.

use std::mem::take;

use super::ast::{
    AtomicKind, Block, Case, Directive, DirectiveKind, Label, LineId, Name, Stmt, StmtKind, TypeArm,
};
use super::cursor::Names;
use super::directive::spelling;
use super::item::{self, Closes, Item, Place};
use crate::diagnostic::Diagnostic;
use crate::source::{Comments, Line, Span};

const MAX_DEPTH: usize = 250;
const MAX_ERRORS: usize = 100;

/// Something that is open around the line being read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Open {
    Unit,
    /// With the keyword that follows its `end`.
    Construct(&'static str),
    /// With the name of its directive.
    Region(&'static str),
}

pub(super) struct Nester<'a> {
    lines: &'a mut [Line],
    names: &'a Names,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// How many of them are syntax errors.
    errors: usize,
    at: usize,
    /// The item of line `at`, once it is parsed.
    peeked: Option<Item>,
    open: Vec<Open>,
    /// Blocks grow in these, and then move to room of their own size.
    spare: Vec<Block>,
    /// The label of the last statement, which may end several `do` loops.
    last_label: Option<u32>,
    /// Set past a limit, when the rest of the file is skipped in silence.
    gave_up: bool,
}

impl<'a> Nester<'a> {
    pub fn new(
        lines: &'a mut [Line],
        names: &'a Names,
        diagnostics: &'a mut Vec<Diagnostic>,
    ) -> Self {
        Self {
            lines,
            names,
            errors: diagnostics.iter().filter(|found| found.code == "syntax").count(),
            diagnostics,
            at: 0,
            peeked: None,
            open: Vec::new(),
            spare: Vec::new(),
            last_label: None,
            gave_up: false,
        }
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error("syntax", span, message));
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if !self.gave_up {
            self.errors += usize::from(diagnostic.code == "syntax");
            self.diagnostics.push(diagnostic);
        }
    }

    fn give_up(&mut self, message: String) {
        self.report(Diagnostic::error("limit", self.here(), message));
        (self.gave_up, self.at, self.peeked) = (true, self.lines.len() - 1, None);
    }

    pub fn here(&self) -> Span {
        self.lines[self.at].whole()
    }

    pub fn line_id(&self) -> LineId {
        LineId(self.at as u32)
    }

    pub fn last_line_id(&self) -> LineId {
        LineId(self.at.saturating_sub(1) as u32)
    }

    pub fn peek(&mut self, place: Place) -> &Item {
        if self.peeked.is_none() && self.errors >= MAX_ERRORS {
            self.give_up(format!("stopped reading this file after {MAX_ERRORS} errors"));
        }
        self.peeked.get_or_insert_with(|| {
            item::parse(&self.lines[self.at], place, self.names).unwrap_or_else(|error| {
                self.errors += usize::from(error.code == "syntax");
                self.diagnostics.push(error);
                Item::Invalid
            })
        })
    }

    /// Takes the next line: its item, and a `Continue` with its place, label and comments.
    pub fn advance(&mut self) -> (Item, Stmt) {
        self.peek(Place::Body);
        let item = self.peeked.take().unwrap_or(Item::Invalid);
        let (span, id) = (self.here(), self.line_id());
        let line = &mut self.lines[self.at];
        let label = line.label.map(|(value, span)| Label { value, span });
        let comments = take(&mut line.comments);
        if !matches!(item, Item::EndDirective(_)) {
            self.last_label = label.map(|label| label.value);
        }
        self.at = (self.at + 1).min(self.lines.len() - 1);
        (item, Stmt { kind: StmtKind::Continue, span, label, comments, first: id, last: id })
    }

    /// Runs `read` with `open` as the innermost open thing.
    pub fn inside<T>(&mut self, open: Open, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.open.len() >= MAX_DEPTH {
            self.give_up(format!("constructs nest more than {MAX_DEPTH} deep"));
        }
        self.open.push(open);
        let value = read(self);
        self.open.pop();
        value
    }

    /// Whether the next line divides or closes something that is open.
    fn at_boundary(&mut self) -> bool {
        let needs = match self.peek(Place::Body) {
            Item::EndOfFile => return true,
            Item::End(Closes::Unit(_), _) | Item::Contains | Item::Unit(..) => Open::Unit,
            Item::End(Closes::Construct(word), _) => Open::Construct(word),
            Item::Else(_) => Open::Construct("if"),
            Item::ElseWhere(_) => Open::Construct("where"),
            Item::Case(_) | Item::Guard(_) => Open::Construct("select"),
            Item::EndDirective(kind) => Open::Region(region_of(spelling(kind))),
            _ => return false,
        };
        self.open.contains(&needs)
    }

    pub fn block(&mut self) -> Block {
        self.block_until(None)
    }

    /// Reads statements up to a boundary, or up to and including the one labelled `until`.
    fn block_until(&mut self, until: Option<u32>) -> Block {
        let mut block = self.spare.pop().unwrap_or_default();
        while !self.at_boundary() {
            self.statement(&mut block);
            if until.is_some() && self.last_label == until {
                break;
            }
        }
        let mut exact = Vec::with_capacity(block.len());
        exact.append(&mut block);
        self.spare.push(block);
        exact
    }

    /// Appends the next statement or construct.
    fn statement(&mut self, block: &mut Block) {
        let (item, mut stmt) = self.advance();
        let mut closing_label = None;
        match item {
            Item::Simple(kind) => {
                stmt.kind = kind;
                place_controlled(&mut stmt);
            }
            Item::Open(kind) => closing_label = self.construct(kind, None, &mut stmt),
            Item::OpenUntil(kind, label) => {
                closing_label = self.construct(kind, Some(label), &mut stmt)
            }
            Item::Type(definition) => self.type_definition(definition, &mut stmt),
            Item::Interface { name, is_abstract } => self.interface(name, is_abstract, &mut stmt),
            Item::Enum => self.enumeration(&mut stmt),
            Item::Invalid => self.skip_broken_construct(stmt.first),
            item => self.misplaced(&item, stmt.span),
        }
        stmt.last = self.last_line_id().max(stmt.first);
        block.push(stmt);
        block.extend(closing_label);
    }

    pub fn misplaced(&mut self, item: &Item, span: Span) {
        let message = match item {
            // Compilers ignore `end loop`, wherever it is.
            Item::Invalid | Item::EndDirective(DirectiveKind::Loop) => return,
            Item::End(Closes::Construct(word), _) => format!("this `end {word}` has no `{word}`"),
            Item::EndDirective(kind) => {
                format!("this `end {0}` has no `!$acc {0}`", spelling(kind))
            }
            Item::Else(_) => "this `else` has no `if`".to_owned(),
            Item::ElseWhere(_) => "this `elsewhere` has no `where`".to_owned(),
            Item::Case(_) | Item::Guard(_) => "this case has no `select`".to_owned(),
            _ => "this statement cannot stand here".to_owned(),
        };
        self.error(span, message);
    }

    /// Passes over the construct that a line with an error seems to open.
    fn skip_broken_construct(&mut self, line: LineId) {
        let Some(Closes::Construct(word)) =
            item::likely_closer(&self.lines[line.0 as usize], self.names)
        else {
            return;
        };
        if word == "type" {
            while !matches!(self.advance().0, Item::End(..) | Item::EndOfFile) {}
            return;
        }
        self.inside(Open::Construct(word), |this| {
            this.block();
            while matches!(this.peek(Place::Body), Item::Else(_) | Item::Case(_) | Item::Guard(_)) {
                this.advance();
                this.block();
            }
            if matches!(this.peek(Place::Body), Item::End(Closes::Construct(found), _) if *found == word) {
                this.advance();
            }
        });
    }

    /// Takes the `end word` of the construct that `stmt` opened, or reports that it is missing.
    pub fn end(
        &mut self,
        word: &'static str,
        name: Option<&Name>,
        stmt: &mut Stmt,
    ) -> Option<Stmt> {
        if !matches!(self.peek(Place::Body), Item::End(Closes::Construct(found), _) if *found == word)
        {
            self.unclosed(stmt.span, format!("this `{word}` has no `end {word}`"));
            return None;
        }
        let (item, mut end) = self.advance();
        if let (Item::End(_, Some(found)), Some(name)) = (&item, name) {
            self.check_end_name(found, name);
        }
        stmt.comments.absorb(Comments { above: Vec::new(), beside: end.comments.beside.take() });
        Some(end)
    }

    pub fn check_end_name(&mut self, found: &Name, name: &Name) {
        if found.key != name.key {
            self.error(
                found.span,
                format!("expected the name `{}`, found `{}`", name.text, found.text),
            );
        }
    }

    pub fn unclosed(&mut self, span: Span, message: String) {
        let mut error = Diagnostic::error("unclosed", span, message);
        error.related.push((self.here(), "it must be closed before this".to_owned()));
        self.report(error);
    }

    /// The block that starts after a line like `else`, which is `opening`.
    fn arm(&mut self, opening: Stmt) -> Block {
        let mut block = self.block();
        if is_worth_keeping(&opening) {
            block.reserve_exact(1);
            block.insert(0, opening);
        }
        block
    }

    /// Reads the rest of a construct into `stmt`. Gives a `Continue` for the label of its `end`.
    fn construct(
        &mut self,
        mut kind: StmtKind,
        until: Option<Label>,
        stmt: &mut Stmt,
    ) -> Option<Stmt> {
        let word = match &mut kind {
            StmtKind::Directive(directive) => {
                self.directive(directive, stmt);
                stmt.kind = kind;
                return None;
            }
            StmtKind::Do(_) => "do",
            StmtKind::If { .. } => "if",
            StmtKind::SelectCase { .. } | StmtKind::SelectType { .. } => "select",
            StmtKind::Where(_) => "where",
            StmtKind::Forall(..) => "forall",
            StmtKind::Block { .. } => "block",
            _ => "associate",
        };
        let label = until.map(|label| label.value);
        self.inside(Open::Construct(word), |this| this.construct_body(&mut kind, label, stmt));
        let mut end = None;
        if label.is_none() || self.last_label != label {
            match until {
                Some(until) if self.lines[self.at].label.map(|own| own.0) != label => {
                    self.unclosed(
                        until.span,
                        format!("no statement labelled {} ends this `do`", until.value),
                    );
                }
                _ => end = self.end(word, construct_name(&kind), stmt),
            }
        }
        let mut after = None;
        if let Some(mut end) = end {
            if word != "do" && end.label.is_some() {
                after = Some(Stmt { comments: Comments::default(), ..end.clone() });
                end.label = None;
            }
            match last_block(&mut kind) {
                Some(block) if is_worth_keeping(&end) => keep(block, end),
                _ => stmt.comments.absorb(end.comments),
            }
        }
        stmt.kind = kind;
        after
    }

    fn construct_body(&mut self, kind: &mut StmtKind, until: Option<u32>, stmt: &mut Stmt) {
        let first = self.block_until(until);
        match last_block(kind) {
            Some(block) => *block = first,
            None => {
                for stray in first {
                    if !matches!(stray.kind, StmtKind::Continue) {
                        self.error(stray.span, "this statement comes before the first case");
                    }
                    stmt.comments.absorb(stray.comments);
                }
            }
        }
        loop {
            let divides = matches!(
                (&*kind, self.peek(Place::Body)),
                (StmtKind::If { .. }, Item::Else(_))
                    | (StmtKind::Where(_), Item::ElseWhere(_))
                    | (StmtKind::SelectCase { .. }, Item::Case(_))
                    | (StmtKind::SelectType { .. }, Item::Guard(_))
            );
            if !divides {
                return;
            }
            let (item, opening) = self.advance();
            let span = opening.span;
            let body = self.arm(opening);
            match (&mut *kind, item) {
                (StmtKind::If { arms, otherwise: None, .. }, Item::Else(Some(test))) => {
                    arms.push((test, body))
                }
                (StmtKind::If { otherwise: otherwise @ None, .. }, _) => *otherwise = Some(body),
                (StmtKind::Where(arms), Item::ElseWhere(mask))
                    if arms.iter().all(|arm| arm.0.is_some()) =>
                {
                    arms.push((mask, body));
                }
                (StmtKind::SelectCase { cases, .. }, Item::Case(values)) => {
                    cases.push(Case { values, span, body })
                }
                (StmtKind::SelectType { arms, .. }, Item::Guard(guard)) => {
                    arms.push(TypeArm { guard, span, body })
                }
                _ => self.error(span, "this branch follows the final `else`"),
            }
        }
    }

    fn directive(&mut self, directive: &mut Directive, stmt: &mut Stmt) {
        let name = spelling(&directive.kind);
        let body = &mut directive.body;
        let mut closers = vec![name];
        match directive.kind {
            DirectiveKind::Compute(_) | DirectiveKind::Data | DirectiveKind::HostData => {
                *body = self.inside(Open::Region(name), Self::block);
                match self.end_directive(|found| region_of(found) == name) {
                    Some(end) => keep(body, end),
                    None => {
                        self.unclosed(stmt.span, format!("this `{name}` has no `!$acc end {name}`"))
                    }
                }
                return;
            }
            DirectiveKind::ComputeLoop(_)
            | DirectiveKind::Loop
            | DirectiveKind::CufKernel { .. } => {
                match self.peek(Place::Body) {
                    Item::Open(StmtKind::Do(_)) | Item::OpenUntil(..) => {
                        body.reserve_exact(1);
                        self.statement(body)
                    }
                    Item::Invalid => self.statement(&mut Vec::new()),
                    _ => self.error(stmt.span, format!("`{name}` must be followed by a `do` loop")),
                }
                // Compilers also let `end parallel` close `parallel loop`.
                let short = name.strip_suffix(" loop");
                closers.extend(short.filter(|short| !self.open.contains(&Open::Region(short))));
            }
            DirectiveKind::Atomic(kind) => {
                for _ in 0..if kind == AtomicKind::Capture { 2 } else { 1 } {
                    match self.peek(Place::Body) {
                        Item::Simple(StmtKind::Assign { .. }) | Item::Invalid => {
                            self.statement(body)
                        }
                        _ => {
                            let message = "`atomic` takes one assignment, and `atomic capture` two";
                            self.error(stmt.span, message);
                            break;
                        }
                    }
                }
            }
            _ => return,
        }
        if let Some(end) = self.end_directive(|found| closers.contains(&found)) {
            stmt.comments.absorb(end.comments);
        }
    }

    fn end_directive(&mut self, closes: impl Fn(&str) -> bool) -> Option<Stmt> {
        let found =
            matches!(self.peek(Place::Body), Item::EndDirective(kind) if closes(spelling(kind)));
        found.then(|| self.advance().1)
    }
}

/// The region that a closing directive ends: nvfortran lets `end parallel loop` close `parallel`.
fn region_of(closer: &str) -> &str {
    closer.strip_suffix(" loop").unwrap_or(closer)
}

/// Whether the `Continue` made from a line like `end do` carries anything.
pub(super) fn is_worth_keeping(stmt: &Stmt) -> bool {
    stmt.label.is_some() || stmt.comments.has_text()
}

/// Ends a block with such a `Continue`, if it carries anything.
pub(super) fn keep(block: &mut Block, stmt: Stmt) {
    if is_worth_keeping(&stmt) {
        block.reserve_exact(1);
        block.push(stmt);
    }
}

/// Gives the statement inside a one-line `if`, `where` or `forall` the line of its owner.
fn place_controlled(stmt: &mut Stmt) {
    for inner in last_block(&mut stmt.kind).into_iter().flatten() {
        (inner.first, inner.last) = (stmt.first, stmt.last);
        place_controlled(inner);
    }
}

fn construct_name(kind: &StmtKind) -> Option<&Name> {
    match kind {
        StmtKind::Do(construct) => construct.name.as_ref(),
        StmtKind::If { name, .. }
        | StmtKind::SelectCase { name, .. }
        | StmtKind::SelectType { name, .. }
        | StmtKind::Block { name, .. }
        | StmtKind::Associate { name, .. } => name.as_ref(),
        _ => None,
    }
}

fn last_block(kind: &mut StmtKind) -> Option<&mut Block> {
    match kind {
        StmtKind::Do(construct) => Some(&mut construct.body),
        StmtKind::If { otherwise: Some(body), .. }
        | StmtKind::Forall(_, body)
        | StmtKind::Block { body, .. }
        | StmtKind::Associate { body, .. } => Some(body),
        StmtKind::If { arms, .. } => arms.last_mut().map(|arm| &mut arm.1),
        StmtKind::Where(arms) => arms.last_mut().map(|arm| &mut arm.1),
        StmtKind::SelectCase { cases, .. } => cases.last_mut().map(|case| &mut case.body),
        StmtKind::SelectType { arms, .. } => arms.last_mut().map(|arm| &mut arm.body),
        _ => None,
    }
}
