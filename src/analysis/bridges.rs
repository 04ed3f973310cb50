//! What can cross between translated code and outside code.

use super::{calls_of, has_descriptors};
use crate::diagnostic::Diagnostic;
use crate::ir::*;

/// Whether a linker symbol is a `bind(c)` name, as against one that gfortran made.
pub fn is_c_symbol(symbol: &str) -> bool {
    !symbol.ends_with('_') && !symbol.contains("_MOD_")
}

/// Whether outside code wants a device address for this dummy, as CUDA's libraries do.
pub fn takes_device_address(program: &Program, dummy: &Variable) -> bool {
    match (dummy.attributes.value, dummy.ty) {
        (true, Type::Derived(ty)) => program[ty].name.eq_ignore_ascii_case("c_devptr"),
        (true, _) => false,
        (false, _) => {
            matches!(dummy.space, Space::Device | Space::Managed)
                && matches!(dummy.shape, Shape::Scalar | Shape::Explicit(_))
        }
    }
}

/// Why no bridge can carry the arguments or the result of a procedure.
pub fn bridge_obstacle(program: &Program, id: ProcId) -> Option<String> {
    let procedure = &program[id];
    let is_foreign = matches!(procedure.kind, ProcedureKind::Foreign(_));
    let obstacle = |&variable: &VarId| {
        let Variable { name, ty, indirection, space, attributes, shape, .. } = &program[variable];
        let what = match ty {
            _ if *indirection != Indirection::Direct => "is allocatable or a pointer",
            _ if has_descriptors(program, *ty) => {
                "is polymorphic or has allocatable or pointer members"
            }
            _ if is_foreign && takes_device_address(program, &program[variable]) => return None,
            _ if !matches!(space, Space::Host | Space::Pinned) => "is device data",
            _ if attributes.value && attributes.optional => "is optional and passed by value",
            _ if procedure.result == Some(variable) && *shape != Shape::Scalar => {
                "is an array result"
            }
            Type::Procedure(_) | Type::Any if !is_foreign => "is a procedure or has no type",
            _ => return None,
        };
        Some(format!("`{name}` {what}"))
    };
    procedure.dummies.iter().chain(&procedure.result).find_map(obstacle)
}

/// The calls of outside code that no bridge can make.
pub fn check_bridges(program: &Program) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    if !program
        .procedures
        .values()
        .any(|procedure| matches!(procedure.kind, ProcedureKind::Foreign(_)))
    {
        return found;
    }
    let callback_obstacle = |actual: &Expr| match (&actual.kind, actual.ty) {
        (ExprKind::Procedure(id), _) if matches!(program[*id].kind, ProcedureKind::Foreign(_)) => {
            None
        }
        (ExprKind::Procedure(id), _)
            if program[*id].host.is_none_or(|host| Some(host) == program.main) =>
        {
            bridge_obstacle(program, *id)
        }
        (_, Type::Procedure(_)) => {
            Some("a procedure argument is internal, a dummy or a pointer".to_owned())
        }
        (_, ty) if has_descriptors(program, ty) => {
            Some("an argument is polymorphic or has allocatable or pointer members".to_owned())
        }
        _ => None,
    };
    for procedure in program.procedures.values() {
        walk_statements(&procedure.body, &mut |statement| {
            let mut check = |call: &Call| {
                let Callee::Direct(id) = call.callee else { return };
                if matches!(program[id].kind, ProcedureKind::Foreign(_))
                    && let Some(why) = bridge_obstacle(program, id)
                        .or_else(|| call.arguments.iter().flatten().find_map(callback_obstacle))
                {
                    let call = format!(
                        "a call of the outside procedure `{}`, where {why},",
                        program[id].name
                    );
                    found.push(
                        Diagnostic::unsupported(statement.span, call)
                            .with_hint("add its source to the translation"),
                    );
                }
            };
            calls_of(statement, &mut check);
        });
    }
    found
}
