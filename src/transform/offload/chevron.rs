//! CUDA Fortran's kernels and their launches.

use super::Offloader;
use crate::analysis::is_plain_scalar;
use crate::diagnostic::Diagnostic;
use crate::ir::*;

impl Offloader<'_> {
    pub(super) fn authored_kernel(&mut self, id: ProcId) -> KernelId {
        if let Some(&known) = self.authored.get(&id) {
            return known;
        }
        let mut kernel = self.as_device_code(id, &[]);
        // The author has tuned it for sizes that vary.
        kernel.needs.sizes = false;
        self.remark(
            kernel.span,
            format!("kernel {}", kernel.name),
            "keeps its own launch geometry",
        );
        let kernel = self.program.kernels.alloc(kernel);
        self.authored.insert(id, kernel);
        kernel
    }

    pub(super) fn chevron(&mut self, statement: &mut Stmt) {
        let StmtKind::Device(device) = &mut statement.kind else { return };
        let DeviceStmt::Chevron { call, geometry } = &**device else { return };
        let callee = self.program.interface(&call.callee);
        if !matches!(call.callee, Callee::Direct(_)) || !self.bodies.contains_key(&callee) {
            let construct = format!(
                "launching `{}`, whose body is not among the sources,",
                self.program[callee].name
            );
            return self.diagnostics.push(Diagnostic::unsupported(statement.span, construct));
        }
        let kernel = self.authored_kernel(callee);
        let dummies = self.program[callee].dummies.len();
        let operand = |(position, parameter): (usize, &Parameter)| {
            let actual = match call.arguments.get(position) {
                _ if position >= dummies => self.program.reference(parameter.variable),
                Some(Some(actual)) => actual.clone(),
                _ => Expr::scalar(ExprKind::Null, self.program[parameter.variable].ty),
            };
            let is_value = parameter.passing == Passing::Value || !actual.is_designator();
            let is_read_scalar = parameter.usage != Usage::Written
                && actual.whole().is_some_and(|whole| {
                    is_plain_scalar(&self.program[whole])
                        && self.program[whole].storage == Storage::Constant
                });
            (actual, if is_value || is_read_scalar { Access::Read } else { Access::Address })
        };
        **device = DeviceStmt::Launch(Launch {
            kernel,
            operands: self.program[kernel].parameters.iter().enumerate().map(operand).collect(),
            extent: Extent::Chevrons(Box::new(geometry.clone())),
            workspace: Vec::new(),
            team_space: Vec::new(),
            exchange: Vec::new(),
        });
    }
}
