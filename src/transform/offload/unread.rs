//! Removes what device code computes and never reads, which would else tie its loops together.

use super::{Offloader, rewrite};
use crate::analysis::*;
use crate::ir::*;

impl Offloader<'_> {
    /// Removes assignments to scalars of the body's own that nothing reads, and then the tests
    /// that this leaves with nothing to choose.
    pub(super) fn drop_unread_scalars(&self, body: &mut Block) {
        while self.drop_unread_once(body) {}
    }

    /// Says whether it removed anything.
    fn drop_unread_once(&self, body: &mut Block) -> bool {
        let mut unread: Variables = rewrite::declared_in(body).into_iter().collect();
        unread.retain(|&variable| {
            is_plain_scalar(&self.program[variable])
                && self.program[variable].storage == Storage::Local
        });
        walk_statements(body, &mut |statement| {
            if unread.is_empty() {
                return;
            }
            self.uses().in_statement(statement, &mut |designator, access| {
                designator
                    .root()
                    .filter(|_| access != Access::Write)
                    .map(|root| unread.remove(&root));
            });
            if rewrite::is_atomic(statement) {
                self.uses()
                    .variables(std::slice::from_ref(statement))
                    .keys()
                    .for_each(|variable| _ = unread.remove(variable));
            }
        });
        let mut has_removed = false;
        for statement in body {
            statement.walk_mut(&mut |inner| {
                let is_dead = match &inner.kind {
                    StmtKind::Assign { target, value } => {
                        target.whole().is_some_and(|whole| unread.contains(&whole))
                            && rewrite::is_pure(value)
                    }
                    StmtKind::If { arms, otherwise } => {
                        let is_empty = |block: &Block| block.iter().all(rewrite::is_nothing);
                        is_empty(otherwise)
                            && arms
                                .iter()
                                .all(|(test, arm)| is_empty(arm) && rewrite::is_pure(test))
                    }
                    _ => false,
                };
                if is_dead {
                    (inner.kind, has_removed) = (StmtKind::Nothing, true);
                }
            });
        }
        has_removed
    }
}
