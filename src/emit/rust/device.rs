//! Device statements, and the points at which host code tells the device about its data.
//!
//! These methods of [`Printer`] serve here: `value`, `typed` and `condition` print a scalar, `data`
//! a designator as `&dyn Data` without touching it, `assign_value` stores a Rust expression,
//! `block` prints statements, `temporary` names a `let`, and `import("kernels")` brings a module
//! into scope. No loop's guard is held across a device statement other than `Atomic`.

use super::printer::Printer;
use crate::ir::*;

impl Printer<'_> {
    pub fn device_statement(&mut self, statement: &DeviceStmt) {
        match statement {
            DeviceStmt::Atomic { body, .. } => self.block(body),
            _ => self.code.line(self.unprintable("a device statement") + ";"),
        }
    }

    /// At the start of the main program, once for each module.
    pub fn start_module(&mut self, _module: ModuleId) {}

    /// At the start of a procedure, after its declarations.
    pub fn procedure_declares(&mut self, _procedure: ProcId) {}

    /// After the declaration of a local or saved variable, on each entry to its scope.
    pub fn after_declaration(&mut self, _variable: VarId) {}

    /// After ALLOCATE, and after an assignment that may reallocate.
    pub fn after_allocate(&mut self, _object: &Expr) {}

    pub fn before_deallocate(&mut self, _object: &Expr) {}
}
