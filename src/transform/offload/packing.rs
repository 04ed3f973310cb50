//! Names the host calls that copy a section with gaps in and out, for `fortlift explain`.

use super::Offloader;
use crate::analysis::calls_of;
use crate::ir::*;

/// Whether a section's own subscripts leave gaps, as those of a row or a strided range do.
fn has_gaps(subscripts: &[Subscript]) -> bool {
    let is_whole = |subscript: &&Subscript| {
        matches!(subscript, Subscript::Range { first: None, last: None, step: None })
    };
    let mut rest = subscripts.iter().skip_while(is_whole);
    let is_strided = matches!(rest.next(), Some(Subscript::Range { step: Some(step), .. }) if step.as_integer() != Some(1));
    is_strided || rest.any(|subscript| matches!(subscript, Subscript::Range { .. }))
}

impl Offloader<'_> {
    pub(super) fn explain_packing(&mut self) {
        let program = &*self.program;
        let mut remarks = Vec::new();
        let on_host =
            program.modules.values().flat_map(|module| &module.procedures).map(|&id| &program[id]);
        for procedure in
            on_host.filter(|procedure| !matches!(procedure.target, Target::Global | Target::Device))
        {
            walk_statements(&procedure.body, &mut |statement| {
                let mut is_simple = true;
                statement.blocks(&mut |_| is_simple = false);
                if !is_simple {
                    return;
                }
                calls_of(statement, &mut |call| {
                    let callee = &program[program.interface(&call.callee)];
                    for (&dummy, actual) in callee.dummies.iter().zip(&call.arguments) {
                        if let Some(Expr { kind: ExprKind::Section(array, subscripts), .. }) =
                            actual
                            && (matches!(program[dummy].shape, Shape::Explicit(_))
                                || program[dummy].attributes.contiguous)
                            && let (true, Some(array)) = (has_gaps(subscripts), array.whole())
                        {
                            let back = if self.effects.is_written(dummy) { " and out" } else { "" };
                            let text = format!(
                                "copies its section of `{}` in{back} when that has gaps, since `{}` must be contiguous",
                                self.name(array),
                                self.name(dummy)
                            );
                            remarks.push(Remark {
                                span: statement.span,
                                subject: format!("call {}", callee.name),
                                text,
                            });
                        }
                    }
                });
            });
        }
        self.program.remarks.append(&mut remarks);
    }
}
