//! COMMON and EQUIVALENCE: where variables lie in shared storage.

use super::scope::ScopeId;
use super::{Analyser, Checked, Key};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::ast::{self, Declaration};

/// Variables at known distances from each other.
#[derive(Default)]
struct Group {
    common: Option<AreaId>,
    members: Vec<(VarId, i64)>,
    /// Where the next variable of a COMMON block goes.
    end: usize,
}

impl<'a> Analyser<'a> {
    /// Lays out the COMMON blocks and equivalenced variables of the current scope.
    pub(super) fn associate_storage(&mut self) -> Checked<()> {
        let mut groups: Vec<Group> = Vec::new();
        let later = self.here().later.clone();
        for (_, declaration) in &later {
            let Declaration::Common(blocks) = declaration else { continue };
            for (name, entities) in blocks {
                let area = Some(self.common(name.as_ref()));
                let position =
                    groups.iter().position(|group| group.common == area).unwrap_or_else(|| {
                        groups.push(Group { common: area, ..Group::default() });
                        groups.len() - 1
                    });
                for entity in entities {
                    let variable = self.variable(&entity.name)?;
                    let (bytes, alignment) = self.shared_layout(variable, entity.name.span)?;
                    let group = &mut groups[position];
                    let offset = group.end.next_multiple_of(alignment);
                    group.members.push((variable, offset as i64));
                    group.end = offset + bytes;
                }
            }
        }
        for (span, declaration) in &later {
            let Declaration::Equivalence(sets) = declaration else { continue };
            for set in sets {
                let places = self.each(set, Self::place)?;
                places
                    .windows(2)
                    .try_for_each(|pair| self.equate(&mut groups, pair[0], pair[1], *span))?;
            }
        }
        groups.into_iter().try_for_each(|group| self.settle(group))
    }

    fn common(&mut self, name: Option<&ast::Name>) -> AreaId {
        *self.commons.entry(name.map_or(Key::default(), |name| name.key.clone())).or_insert_with(
            || {
                let name = name.map_or("blank_common".into(), |name| name.text.clone());
                self.program.areas.alloc(StorageArea {
                    name,
                    bytes: 0,
                    is_common: true,
                    initialise: Vec::new(),
                })
            },
        )
    }

    fn shared_layout(&mut self, variable: VarId, span: Span) -> Checked<(usize, usize)> {
        let Variable { name, storage, .. } = &self.program[variable];
        if !matches!(storage, Storage::Local | Storage::Static) {
            return self.fail(
                "invalid-declaration",
                span,
                format!("`{name}` is a dummy argument or a constant and cannot share storage"),
            );
        } else if self.procedure().is_some_and(|id| self.program[id].result == Some(variable)) {
            return self.unsupported(span, "a function's result in EQUIVALENCE");
        }
        match self.layout(variable) {
            Some(layout) => Ok(layout),
            None => self.unsupported(
                span,
                format!("shared storage for `{name}`, whose size is not constant,"),
            ),
        }
    }

    /// The variable that an object of EQUIVALENCE is in, and how many bytes into it.
    fn place(&mut self, source: &'a ast::Expr) -> Checked<(VarId, i64)> {
        let object = self.expr(source)?;
        let (data, skipped) = match &object.kind {
            ExprKind::Substring(text, Some(first), _) => {
                (&**text, self.integer_value(first, source.span)? - 1)
            }
            ExprKind::Substring(text, None, _) => (&**text, 0),
            _ => (&object, 0),
        };
        let element = match &data.kind {
            ExprKind::Variable(variable) => Some((*variable, 0)),
            ExprKind::Element(array, _) if array.parent().is_none() => {
                array.root().zip(self.folder().offsets(data).map(|(offsets, _)| offsets[0]))
            }
            _ => None,
        };
        let Some((variable, position)) = element else {
            return self.fail(
                "invalid-declaration",
                source.span,
                "EQUIVALENCE takes variables, and elements with constant subscripts in bounds",
            );
        };
        self.shared_layout(variable, source.span)?;
        let (each, _) = self.element_layout(&self.program[variable]).unwrap_or_default();
        Ok((variable, (position * each) as i64 + skipped))
    }

    /// Joins the groups of two variables so that the two places coincide.
    fn equate(
        &mut self,
        groups: &mut Vec<Group>,
        first: (VarId, i64),
        second: (VarId, i64),
        span: Span,
    ) -> Checked<()> {
        let mut locate = |(variable, inner): (VarId, i64)| {
            let known = groups.iter().enumerate().find_map(|(position, group)| {
                Some((
                    position,
                    group.members.iter().find(|(member, _)| *member == variable)?.1 + inner,
                ))
            });
            known.unwrap_or_else(|| {
                groups.push(Group { members: vec![(variable, 0)], ..Group::default() });
                (groups.len() - 1, inner)
            })
        };
        let (mut kept, mut moved) = (locate(first), locate(second));
        if groups[moved.0].common.is_some() {
            std::mem::swap(&mut kept, &mut moved);
        }
        if kept == moved {
            return Ok(());
        } else if kept.0 == moved.0 || groups[moved.0].common.is_some() {
            return self.fail(
                "invalid-declaration",
                span,
                "this EQUIVALENCE contradicts another, or joins two COMMON blocks",
            );
        }
        let members = std::mem::take(&mut groups[moved.0].members);
        groups[kept.0].members.extend(
            members.into_iter().map(|(member, offset)| (member, offset + kept.1 - moved.1)),
        );
        Ok(())
    }

    fn settle(&mut self, Group { common, members, .. }: Group) -> Checked<()> {
        let Some(&(lowest, start)) = members.iter().min_by_key(|(_, offset)| *offset) else {
            return Ok(());
        };
        let Variable { name, span, .. } = self.program[lowest].clone();
        if common.is_some() && start < 0 {
            return self.fail(
                "invalid-declaration",
                span,
                format!("EQUIVALENCE puts `{name}` before the start of a COMMON block"),
            );
        }
        let is_local =
            |(variable, _): &(VarId, i64)| self.program[*variable].storage == Storage::Local;
        if common.is_none() && self.in_recursive_procedure() && members.iter().all(is_local) {
            return self
                .unsupported(span, "EQUIVALENCE of unsaved variables in a recursive procedure");
        }
        let area = common.unwrap_or_else(|| {
            self.program.areas.alloc(StorageArea {
                name,
                bytes: 0,
                is_common: false,
                initialise: Vec::new(),
            })
        });
        for (variable, offset) in members {
            let (offset, (bytes, _)) =
                ((offset - start) as usize, self.layout(variable).unwrap_or_default());
            self.program[variable].storage = Storage::Area(area, offset);
            self.program[area].bytes = self.program[area].bytes.max(offset + bytes);
            if let Some(value) = self.program[variable].initial.take() {
                let values = self.constant(&value, span)?;
                let count = bytes
                    / self
                        .element_layout(&self.program[variable])
                        .map_or(1, |(each, _)| each.max(1));
                self.set_initial(
                    variable,
                    values.broadcast(vec![count]).items.into_iter().enumerate().collect(),
                )?;
            }
        }
        Ok(())
    }

    /// The variables that this scope, or one around it, has in a COMMON block.
    pub(super) fn common_members(&mut self, name: &ast::Name) -> Checked<Vec<Expr>> {
        let in_scope = |this: &Self, scope: ScopeId| -> Vec<&'a ast::Name> {
            let blocks =
                this.scopes[scope].later.iter().filter_map(|(_, declaration)| match declaration {
                    Declaration::Common(blocks) => Some(blocks),
                    _ => None,
                });
            let blocks = blocks
                .flatten()
                .filter(|(block, _)| block.as_ref().is_some_and(|block| block.key == name.key));
            blocks.flat_map(|(_, entities)| entities).map(|entity| &entity.name).collect()
        };
        let chain = std::iter::successors(Some(self.scope), |&scope| self.scopes[scope].parent);
        match chain
            .map(|scope| (scope, in_scope(self, scope)))
            .find(|(_, members)| !members.is_empty())
        {
            Some((scope, members)) => self.within(scope, |this| this.each(members, Self::name)),
            None => self.fail(
                "undeclared-name",
                name.span,
                format!("there is no COMMON block `{}` here", name.text),
            ),
        }
    }
}
