//! `src/kernels.rs`: what the runtime must know of each kernel.

use std::fmt::Write;

use itertools::Itertools;

use super::Output;
use super::declarations::is_pointer_form;
use crate::analysis::Variables;
use crate::emit::{Code, GeneratedFile, Namer};
use crate::ir::*;
use crate::source::{Sources, Span};

/// The name of a kernel's description.
pub fn static_name(kernel: &Kernel) -> String {
    kernel.name.to_uppercase()
}

pub(super) struct Glue {
    names: Namer,
    code: Code,
    positions: String,
    has_members: bool,
    has_parameters: bool,
}

impl Glue {
    pub(super) fn new(program: &Program) -> Self {
        let mut names = Namer::new(|_| false);
        program.kernels.values().for_each(|kernel| drop(names.claim(&static_name(kernel))));
        let (code, positions) = Default::default();
        Self { names, code, positions, has_members: false, has_parameters: false }
    }

    pub(super) fn describe<'k>(
        &mut self,
        program: &Program,
        sources: &Sources,
        stem: &str,
        kernels: impl Iterator<Item = (&'k Kernel, String)>,
        origins: &[(u32, Span)],
    ) {
        let kernels: Vec<_> = kernels.collect();
        let file = self.names.claim(&format!("{}_CU", stem.to_uppercase()));
        let listed =
            kernels.iter().map(|(kernel, _)| format!("&{}", static_name(kernel))).join(", ");
        self.code.blank();
        self.code.open(format!("static {file}: KernelFile = KernelFile"));
        self.code.line(format!("name: \"{stem}.cu\","));
        self.code.line(format!("text: include_str!(\"../kernels/{stem}.cu\"),"));
        self.code.line(format!("kernels: &[{listed}],"));
        self.code.line(format!("lines: crate::source_map::{file},"));
        self.code.close_with(";");
        for (kernel, name) in kernels {
            let parameters = kernel
                .parameters
                .iter()
                .map(|parameter| self.parameter(program, parameter))
                .join(", ");
            self.code.blank();
            let made = format!("Kernel::new(&{file}, {name:?}, &[{parameters}]){}", traits(kernel));
            self.code.line(format!("pub static {}: Kernel = {made};", static_name(kernel)));
        }
        let _ = writeln!(
            self.positions,
            "\n#[rustfmt::skip]\npub const {file}: &[(u32, &str, u32)] = &["
        );
        for (line, span) in origins {
            let _ = writeln!(
                self.positions,
                "    ({line}, {:?}, {}),",
                sources.path(span.file),
                span.line
            );
        }
        self.positions += "];\n";
    }

    fn parameter(&mut self, program: &Program, parameter: &Parameter) -> String {
        self.has_parameters = true;
        let (variable, label) = (&program[parameter.variable], &parameter.label);
        let rank = variable.shape.rank();
        let mut text = match parameter.passing {
            Passing::Value => return format!("Parameter::value({label:?})"),
            Passing::Size => return format!("Parameter::size({label:?})"),
            Passing::Result => return format!("Parameter::result({label:?})"),
            Passing::Reference if is_pointer_form(variable) => {
                format!("Parameter::pointer({label:?})")
            }
            Passing::Reference => format!("Parameter::reference({label:?})"),
            Passing::Array => format!("Parameter::array({label:?}, {rank})"),
            Passing::Sequence => format!("Parameter::sequence({label:?}, {rank})"),
        };
        text += match parameter.usage {
            Usage::Inquired => ".inquired()",
            Usage::Read => "",
            Usage::Written => ".written()",
        };
        text += if parameter.is_walked { ".walked()" } else { "" };
        // The runtime tells components by name, and two types may share one.
        let by_name = parameter
            .members
            .iter()
            .map(|&(member, is_written)| (program[member].name.to_lowercase(), is_written));
        let members =
            by_name.sorted_by(|a, b| a.0.cmp(&b.0).then(b.1.cmp(&a.1))).dedup_by(|a, b| a.0 == b.0);
        let members = members
            .map(|(name, is_written)| {
                format!("Member::{}({name:?})", if is_written { "written" } else { "read" })
            })
            .join(", ");
        if !members.is_empty() {
            self.has_members = true;
            let _ = write!(text, ".with(&[{members}])");
        }
        text
    }

    pub(super) fn finish(self, mut files: Vec<GeneratedFile>) -> Output {
        if !files.is_empty() {
            let used = [
                ("Kernel, KernelFile", true),
                ("Member", self.has_members),
                ("Parameter", self.has_parameters),
            ];
            let used = used.iter().filter(|(_, is_used)| *is_used).map(|(name, _)| name).join(", ");
            let body = self.code.finish(4).text;
            let text = format!(
                "//! The kernels' parameters, and the components that each one's deep copy takes.\n\nuse fortlift_rt::device::{{{used}}};\n\n{body}"
            );
            files.push(GeneratedFile::new("src/kernels.rs", text));
        }
        Output { files, positions: self.positions }
    }
}

fn traits(kernel: &Kernel) -> String {
    let mut axes = 0;
    walk_statements(&kernel.body, &mut |statement| {
        if let StmtKind::Loop(looped) = &statement.kind {
            axes += usize::from(
                looped
                    .directive
                    .as_ref()
                    .and_then(|directive| directive.axis)
                    .is_some_and(|axis| axis != Axis::Lanes),
            );
        }
    });
    let mapping = match kernel.mapping {
        Mapping::Serial => String::new(),
        Mapping::Grid => format!(".grid({axes})"),
        Mapping::Teams { prefers_lanes } => format!(".teams({axes}, {prefers_lanes})"),
        Mapping::Authored(_) => ".authored()".into(),
    };
    let Needs { workspace, team_space, cooperation, grid_barrier, printing, addresses, sizes } =
        kernel.needs;
    let traits = [
        (".reduces()", !kernel.reductions.is_empty()),
        (
            ".tiled()",
            kernel.mapping == Mapping::Grid && sizes && shares_loads_along_y(&kernel.body),
        ),
        (".cooperates()", cooperation),
        (".grid_barrier()", grid_barrier),
        (".prints()", printing),
        (".uses_addresses()", addresses),
        (".thread_loops()", sizes),
        (".workspace()", workspace),
        (".team_space()", team_space),
    ];
    traits.iter().filter(|(_, holds)| *holds).fold(mapping, |text, (name, _)| text + name)
}

/// Whether a kernel is small, and a thread's own loop reads elements that depend on its x but not
/// on its y, as in a matrix product.
fn shares_loads_along_y(body: &[Stmt]) -> bool {
    const MOST_STATEMENTS: usize = 16;
    let (mut x, mut y, mut shares, mut statements) = (None, None, false, 0);
    // Any of these may have come from y.
    let mut computed = Variables::default();
    walk_statements(body, &mut |statement| {
        statements += 1;
        if let StmtKind::Assign { target, .. } = &statement.kind {
            computed.extend(target.whole());
        }
        let StmtKind::Loop(looped) = &statement.kind else { return };
        let LoopControl::Counted(range) = &looped.control else { return };
        match (looped.directive.as_ref().and_then(|directive| directive.axis), x.zip(y)) {
            (Some(Axis::X), _) => x = Some(range.index),
            (Some(Axis::Y), _) => y = Some(range.index),
            (None, Some((x, y))) => walk_expressions(&looped.body, &mut |expr, access| {
                shares |= matches!(expr.kind, ExprKind::Element(..))
                    && access == Access::Read
                    && expr.mentions(range.index)
                    && expr.mentions(x)
                    && !expr.any(&mut |part| {
                        part.whole().is_some_and(|own| own == y || computed.contains(&own))
                    })
                    && expr.parent().is_some_and(|array| array.rank > 1);
            }),
            _ => {}
        }
    });
    shares && statements <= MOST_STATEMENTS
}
