//! CUDA Fortran's syntax in standard Fortran: attributes, shared memory and launches.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use itertools::Itertools;

use crate::syntax::ast::{
    ArraySpec, Attribute, Block, CudaTarget, Declaration, Entity, Heading, LineId, Stmt, StmtKind,
    Unit, UnitKind, Upper,
};
use crate::syntax::draft::{Draft, names};

/// What device code may name without a `use`.
const DEVICE_NAMES: &str = "threadidx blockidx blockdim griddim warpsize syncthreads syncwarp \
    syncthreads_and syncthreads_or syncthreads_count threadfence threadfence_block \
    threadfence_system ballot ballot_sync activemask anythread allthreads any_sync all_sync \
    match_any_sync rsqrt rsqrtf sinpi cospi fma fmaf sincos sincosf clock64";
/// The same for any code, since loops under a directive are device code too.
const COMMON_NAMES: &str = "dim3 atomicadd atomicsub atomicmax atomicmin atomicexch atomiccas \
    atomicand atomicor atomicxor atomicinc atomicdec";
const SPACES: [&str; 7] =
    ["device", "managed", "unified", "constant", "shared", "pinned", "texture"];

fn heading(unit: &Unit) -> Option<&Heading> {
    match &unit.kind {
        UnitKind::Subroutine(heading) | UnitKind::Function(heading) => Some(heading),
        _ => None,
    }
}

fn is_space(attribute: &Attribute) -> bool {
    use Attribute::{Constant, Device, Managed, Pinned, Shared, Texture};
    matches!(attribute, Device | Managed | Constant | Shared | Pinned | Texture)
}

fn declarations(block: &Block) -> impl Iterator<Item = (&Stmt, &[Attribute], &[Entity])> {
    block.iter().filter_map(|stmt| match stmt.declaration()? {
        Declaration::Variables { attributes, entities, .. }
        | Declaration::Attributes { attributes, entities, .. } => {
            Some((stmt, &attributes[..], &entities[..]))
        }
        _ => None,
    })
}

fn declared_names(unit: &Unit) -> impl Iterator<Item = &str> {
    declarations(&unit.body).flat_map(|(.., entities)| entities).map(|entity| &*entity.name.key)
}

/// Splits at the commas outside brackets.
fn split_list(text: &[u8]) -> Vec<&[u8]> {
    let mut depth = 0;
    let parts = text.split(|&byte| {
        depth += i32::from(b"([".contains(&byte)) - i32::from(b")]".contains(&byte));
        byte == b',' && depth == 0
    });
    parts.collect()
}

/// Splits after the parenthesis that closes the first one.
pub fn split_after_parentheses(text: &[u8]) -> (&[u8], &[u8]) {
    let mut depth = 0;
    let close = text.iter().position(|&byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        byte == b')' && depth == 0
    });
    text.split_at(close.map_or(text.len(), |close| close + 1))
}

pub fn rewrite(drafts: &mut [Draft]) {
    let mut own_names = BTreeSet::new();
    for unit in drafts.iter().flat_map(|draft| draft.file.all_units()) {
        own_names.extend((!matches!(unit.kind, UnitKind::Program)).then_some(&*unit.name.key));
        own_names.extend(declared_names(unit).filter(|_| matches!(unit.kind, UnitKind::Module)));
    }
    let (mut shared_variables, mut interfaces) = (0, BTreeMap::new());
    // External kernels go first, since their launches need their interfaces.
    for kernels in [true, false] {
        for draft in drafts.iter_mut() {
            let file = draft.file;
            let is_external_kernel = |unit: &Unit| {
                heading(unit).is_some_and(|heading| heading.target == CudaTarget::Global)
                    && file.units.iter().any(|outer| std::ptr::eq(outer, unit))
            };
            for unit in
                file.all_units().into_iter().filter(|unit| is_external_kernel(unit) == kernels)
            {
                let mut rewriter = Rewriter {
                    draft,
                    unit,
                    imports: BTreeSet::new(),
                    shared_variables: &mut shared_variables,
                    interfaces: &interfaces,
                };
                rewriter.heading();
                rewriter.block(&unit.body, None);
                rewriter.import(&own_names);
                if kernels {
                    interfaces.insert(&*unit.name.key, interface(draft, unit));
                }
            }
        }
    }
}

/// An interface block for an external kernel, which nvfortran launches without one.
fn interface(draft: &Draft, kernel: &Unit) -> Vec<Vec<u8>> {
    let is_shared = |attribute: &Attribute| matches!(attribute, Attribute::Shared);
    let specification = kernel.body.iter().filter(|stmt| match stmt.declaration() {
        Some(
            Declaration::Variables { attributes, .. } | Declaration::Attributes { attributes, .. },
        ) => !attributes.iter().any(is_shared),
        Some(Declaration::Use(_) | Declaration::Implicit(_)) => true,
        _ => false,
    });
    let lines = kernel
        .first
        .into_iter()
        .chain(specification.map(|stmt| stmt.first))
        .map(|line| draft.text(line));
    [&b"interface"[..]]
        .into_iter()
        .chain(lines)
        .chain([&b"end subroutine"[..], b"end interface"])
        .map(<[u8]>::to_vec)
        .collect()
}

struct Rewriter<'a, 'file> {
    draft: &'a mut Draft<'file>,
    unit: &'a Unit,
    /// What the unit needs of the module `fortlift_device`.
    imports: BTreeSet<String>,
    /// How many the program has so far, which numbers their storage.
    shared_variables: &'a mut u32,
    /// Those of the external kernels, by name.
    interfaces: &'a BTreeMap<&'a str, Vec<Vec<u8>>>,
}

impl Rewriter<'_, '_> {
    fn heading(&mut self) {
        let (Some(heading), Some(line)) = (heading(self.unit), self.unit.first) else { return };
        let mut text = self.draft.text(line).to_vec();
        for prefix in ["attributes", "launch_bounds", "cluster_dims"] {
            let lower = text.to_ascii_lowercase();
            let end = ["subroutine", "function"].iter().filter_map(|word| lower.find(word)).min();
            if let Some(at) = lower[..end.unwrap_or(0)].find(prefix) {
                text = [&text[..at], b" ", split_after_parentheses(&text[at..]).1].concat();
            }
        }
        // This keeps every local on the thread's stack.
        if heading.target != CudaTarget::Host && !heading.recursive && !heading.elemental {
            text.splice(0..0, *b"recursive ");
        }
        self.draft.replace(line, text);
    }

    fn import(mut self, own_names: &BTreeSet<&str>) {
        let is_device =
            heading(self.unit).is_some_and(|heading| heading.target != CudaTarget::Host);
        let hosts = self
            .draft
            .file
            .units
            .iter()
            .filter(|host| host.contains.iter().any(|inner| std::ptr::eq(inner, self.unit)));
        let declared: BTreeSet<&str> = hosts.chain([self.unit]).flat_map(declared_names).collect();
        let last = self.unit.contains_line.unwrap_or(self.unit.end);
        let is_cuda = self.draft.file.cuda || is_device;
        for line in Draft::lines_of(self.unit).take_while(|&line| is_cuda && line <= last) {
            // gfortran takes no name that starts with an underscore.
            self.draft
                .rename(line, |name| name.starts_with(b"__").then(|| [b"cuda", name].concat()));
            for (_, name) in names(self.draft.text(line)) {
                let name = name.to_str_lossy().to_lowercase();
                let is_in = |list: &str| list.split(' ').any(|known| known == name);
                let is_built_in = name.starts_with("cuda__")
                    || is_in(COMMON_NAMES)
                    || (is_device && is_in(DEVICE_NAMES));
                if is_built_in
                    && self.unit.name.key != name
                    && !declared.contains(&*name)
                    && !own_names.contains(&*name)
                {
                    self.imports.insert(name);
                }
            }
        }
        if !self.imports.is_empty() {
            self.draft.add_use(
                self.unit,
                format!("use fortlift_device, only: {}", self.imports.iter().join(", ")),
            );
        }
    }

    /// `owner` is the first line of the construct around the block.
    fn block(&mut self, block: &Block, owner: Option<LineId>) {
        for stmt in block {
            match &stmt.kind {
                StmtKind::Declare(declaration) => self.declaration(declaration, stmt),
                StmtKind::Call { chevrons: Some(_), .. } => {
                    self.launch(stmt.first, owner == Some(stmt.first))
                }
                StmtKind::Allocate { options, .. } | StmtKind::Deallocate { options, .. }
                    if options
                        .iter()
                        .any(|option| matches!(&*option.0.key, "pinned" | "stream")) =>
                {
                    self.allocation(stmt.first);
                }
                kind => {
                    kind.blocks().into_iter().for_each(|inner| self.block(inner, Some(stmt.first)))
                }
            }
        }
        self.shared_memory(block);
    }

    fn declaration(&mut self, declaration: &Declaration, stmt: &Stmt) {
        match declaration {
            Declaration::Variables { attributes, .. } if attributes.iter().any(is_space) => {
                self.drop_spaces(stmt.first)
            }
            Declaration::Type(_) => {
                (stmt.first.0..stmt.last.0).for_each(|line| self.drop_spaces(LineId(line)))
            }
            Declaration::Attributes { attributes, .. } if attributes.iter().any(is_space) => {
                let list = split_after_parentheses(self.draft.text(stmt.first)).1.trim_ascii();
                let shaped = split_list(list.strip_prefix(b"::").unwrap_or(list))
                    .into_iter()
                    .filter(|item| item.contains(&b'('));
                let shaped = bstr::join(",", shaped);
                self.draft.replace(
                    stmt.first,
                    if shaped.is_empty() { shaped } else { [b"dimension ", &shaped[..]].concat() },
                );
            }
            _ => {}
        }
        self.value_for_dummies(declaration, stmt.first);
    }

    /// nvfortran lets locals share a declaration with `value` dummies.
    fn value_for_dummies(&mut self, declaration: &Declaration, line: LineId) {
        let Declaration::Variables { attributes, entities, .. } = declaration else { return };
        let dummies = heading(self.unit).map_or(&[][..], |heading| &heading.dummies);
        let is_dummy = |key: &&str| dummies.iter().flatten().any(|dummy| dummy.key == *key);
        let names = || entities.iter().map(|entity| &*entity.name.key);
        if attributes.iter().any(|attribute| matches!(attribute, Attribute::Value))
            && !names().all(|key| is_dummy(&key))
        {
            self.drop_attributes(line, &["value"]);
            names()
                .filter(is_dummy)
                .for_each(|key| self.draft.insert_after(line, format!("value {key}")));
        }
    }

    fn drop_spaces(&mut self, line: LineId) {
        self.drop_attributes(line, &SPACES);
    }

    fn drop_attributes(&mut self, line: LineId, dropped: &[&str]) {
        let Some((attributes, entities)) = self.draft.text(line).split_once_str("::") else {
            return;
        };
        let is_kept = |part: &&[u8]| {
            !dropped.iter().any(|word| part.trim_ascii().eq_ignore_ascii_case(word.as_bytes()))
        };
        let kept = bstr::join(",", split_list(attributes).into_iter().filter(is_kept));
        self.draft.replace(line, [&kept, &b"::"[..], entities].concat());
    }

    /// Makes each shared variable a Cray pointee, in storage that its block of threads owns.
    fn shared_memory(&mut self, block: &Block) {
        let is_code =
            |stmt: &&Stmt| !matches!(stmt.kind, StmtKind::Declare(_) | StmtKind::Format(_));
        let Some(start) = block.iter().find(is_code) else { return };
        let dummies = heading(self.unit).map_or(&[][..], |heading| &heading.dummies);
        let shared = declarations(block)
            .filter(|found| found.1.iter().any(|attribute| matches!(attribute, Attribute::Shared)));
        for (stmt, name) in shared.flat_map(|(stmt, _, entities)| {
            entities.iter().map(move |entity| (stmt, &entity.name.key))
        }) {
            if dummies.iter().flatten().any(|dummy| dummy.key == *name) {
                continue;
            }
            *self.shared_variables += 1;
            let number = *self.shared_variables;
            let key = if is_assumed_size(block, name) { 0 } else { number };
            self.draft.insert_after(stmt.first, format!("pointer (fortlift_at{number}, {name})"));
            self.draft.insert_before(
                start.first,
                format!("fortlift_at{number} = fortlift_shared({key})"),
            );
            self.imports.insert("fortlift_shared".to_owned());
        }
    }

    /// Calls the kernel once for each thread.
    fn launch(&mut self, line: LineId, is_conditional: bool) {
        let text = self.draft.text(line).to_vec();
        let (condition, call) =
            if is_conditional { split_after_parentheses(&text) } else { (&[][..], &text[..]) };
        let Some((callee, rest)) = call.split_once_str("<<<") else { return };
        let Some((geometry, arguments)) = rest.split_once_str(">>>") else { return };
        let sizes = bstr::join(",", split_list(geometry).into_iter().take(2));
        let mut statements = vec![
            [b"call fortlift_launch(", &sizes[..], b")"].concat(),
            b"do while (fortlift_thread())".to_vec(),
            [callee, arguments].concat(),
            b"end do".to_vec(),
        ];
        let kernel = callee.trim_ascii().to_str_lossy().to_lowercase();
        if let Some(interface) = self.interfaces.get(kernel.trim_start_matches("call").trim_start())
        {
            statements =
                [&[b"block".to_vec()][..], interface, &statements, &[b"end block".to_vec()]]
                    .concat();
        }
        if is_conditional {
            statements.insert(0, [condition, b" then"].concat());
            statements.push(b"end if".to_vec());
        }
        self.draft.replace(line, statements.remove(0));
        statements.into_iter().for_each(|statement| self.draft.insert_after(line, statement));
        self.imports.extend(["fortlift_launch", "fortlift_thread"].map(str::to_owned));
    }

    /// Drops `stream=`, and answers `pinned=`.
    fn allocation(&mut self, line: LineId) {
        let text = self.draft.text(line).trim_ascii().to_vec();
        let Some(open) = text
            .to_ascii_lowercase()
            .find("allocate")
            .and_then(|at| Some(at + text[at..].find_byte(b'(')?))
        else {
            return;
        };
        let mut kept = Vec::new();
        for item in split_list(&text[open + 1..text.len() - 1]) {
            match item
                .split_once_str("=")
                .map(|(key, value)| (key.trim_ascii().to_ascii_lowercase(), value))
            {
                Some((key, flag)) if key == b"pinned" => {
                    self.draft.insert_after(line, [flag, b" = .true."].concat())
                }
                Some((key, _)) if key == b"stream" => {}
                _ => kept.push(item),
            }
        }
        self.draft.replace(line, [&text[..=open], &bstr::join(",", kept), b")"].concat());
    }
}

fn is_assumed_size(block: &Block, name: &str) -> bool {
    let is_open = |shape: &ArraySpec| matches!(shape, ArraySpec::Dimensions(all) if all.iter().any(|one| matches!(one.upper, Upper::Star)));
    declarations(block).any(|(_, attributes, entities)| {
        entities.iter().filter(|entity| entity.name.key == name).any(|entity| match &entity.shape {
            Some(shape) => is_open(shape),
            None => attributes.iter().any(
                |attribute| matches!(attribute, Attribute::Dimension(shape) if is_open(shape)),
            ),
        })
    })
}
