//! Opens a library to Fortran that is not translated, under the linker symbols that gfortran would
//! have given it. That code can then use the `.mod` files of the original sources.

use crate::analysis::{bridge_obstacle, has_descriptors};
use crate::ir::*;

/// A main program exports nothing. What no bridge can carry is left out, so that code
/// which needs it fails to link.
pub fn run(program: &mut Program) {
    let mut exports = std::mem::take(&mut program.exports);
    if program.main.is_some() {
        return;
    }
    exports.retain(|&(id, _)| {
        program[id].kind == ProcedureKind::Defined
            && !matches!(program[id].target, Target::Global | Target::Device)
            && bridge_obstacle(program, id).is_none()
    });
    program.exports = exports;

    let commons =
        program.areas.iter().filter(|(_, area)| area.is_common && area.linked_symbol().is_none());
    program.exported_areas = commons.map(|(id, area)| (id, area.common_symbol())).collect();
    let modules = program.modules.values().filter(|module| module.kind == ModuleKind::Module);
    let variables: Vec<_> = modules
        .flat_map(|module| module.variables.iter().map(|&id| (id, module.name.clone())))
        .collect();
    for (id, module) in variables {
        export_variable(program, id, &module);
    }
}

/// A variable of fixed size moves to storage of its own.
fn export_variable(program: &mut Program, mut id: VarId, module: &str) {
    // Code that uses an array of constants takes its address.
    if program[id].storage == Storage::Constant && program[id].shape != Shape::Scalar {
        id = program.variables.alloc(Variable {
            storage: Storage::Static,
            comments: Default::default(),
            ..program[id].clone()
        });
    }
    let variable = &program[id];
    if variable.storage != Storage::Static
        || variable.space != Space::Host
        || has_descriptors(program, variable.ty)
    {
        return;
    }
    let Some((bytes, _)) = layout(program, variable) else { return };
    let (name, span) = (variable.name.clone(), variable.span);
    let default = matches!(variable.ty, Type::Derived(_))
        .then(|| Expr::scalar(ExprKind::StructureConstructor(Vec::new()), variable.ty));
    let initialise = program[id].initial.take().or(default).map(|value| {
        let target = program.reference(id);
        let value = match value.rank {
            1 if target.rank > 1 => {
                let shape = Expr {
                    kind: ExprKind::Intrinsic(Intrinsic::Shape, [Some(target.clone())].into()),
                    ty: Type::INTEGER,
                    rank: 1,
                };
                Expr {
                    kind: ExprKind::Intrinsic(
                        Intrinsic::Reshape,
                        [Some(value), Some(shape)].into(),
                    ),
                    ..target.clone()
                }
            }
            _ => value,
        };
        Stmt::new(StmtKind::Assign { target, value }, span)
    });
    let symbol = format!("__{}_MOD_{}", module.to_lowercase(), name.to_lowercase());
    let area = program.areas.alloc(StorageArea {
        name,
        bytes,
        is_common: false,
        initialise: initialise.into_iter().collect(),
    });
    program[id].storage = Storage::Area(area, 0);
    program.exported_areas.push((area, symbol.into()));
}

/// The size and the alignment of a variable that holds no descriptor.
fn layout(program: &Program, variable: &Variable) -> Option<(usize, usize)> {
    let size = |value: &Expr| Some(program.constant_integer(value)?.max(0) as usize);
    let (bytes, alignment) = match (variable.ty, &variable.length) {
        _ if variable.indirection != Indirection::Direct => return None,
        (Type::Integer(kind) | Type::Real(kind) | Type::Logical(kind), _) => {
            (kind.into(), kind.into())
        }
        (Type::Complex(kind), _) => (2 * usize::from(kind), kind.into()),
        (Type::Character, Some(Length::Explicit(length))) => (size(length)?, 1),
        (Type::Derived(id), _) => {
            let (mut end, mut widest) = (0usize, 1);
            for &member in &program[id].members {
                let (bytes, alignment) = layout(program, &program[member])?;
                (end, widest) = (end.next_multiple_of(alignment) + bytes, widest.max(alignment));
            }
            (end.next_multiple_of(widest), widest)
        }
        _ => return None,
    };
    let Shape::Explicit(bounds) = &variable.shape else { return Some((bytes, alignment)) };
    let extent = |Bounds { lower, upper }: &Bounds| {
        Some(
            (program.constant_integer(upper.as_ref()?)? - program.constant_integer(lower)? + 1)
                .max(0) as usize,
        )
    };
    Some((bytes * bounds.iter().map(extent).product::<Option<usize>>()?, alignment))
}
