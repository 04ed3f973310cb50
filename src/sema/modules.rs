//! The built-in modules, the order of all modules, and the passes over them.

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::{ScopeId, ScopeKind, Symbol, suggest};
use super::{Analyser, Key};
use crate::diagnostic::Diagnostic;
use crate::ir::*;
use crate::source::{Sources, Span};
use crate::syntax::{self, ast};

macro_rules! libraries {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("library/", $name, ".f90")))),*] };
}

/// The text of each built-in module.
const LIBRARIES: &[(&str, &str)] = libraries![
    "extensions",
    "fortlift_bridge",
    "fortlift_trace",
    "ieee_arithmetic",
    "ieee_exceptions",
    "iso_c_binding",
    "iso_fortran_env",
    "omp_lib",
    "openacc",
    "accel_lib",
    "cuda_types",
    "cudafor",
    "cooperative_groups",
    "cublas_v2",
    "cublas",
    "cufft",
    "curand",
    "curand_device",
    "openacc_curand",
    "nvtx",
];

/// Holds the procedures that compilers offer beyond the standard.
const EXTENSIONS: &str = "extensions";

/// Modules whose procedures programs also call as external ones, by the prefix of their names.
const LINKED: [(&str, &str); 2] = [("acc_", "openacc"), ("omp_", "omp_lib")];

/// The built-in module to try for a procedure that is not among the sources.
pub(super) fn library_for(key: &str) -> Key {
    intrinsic_key(
        LINKED
            .iter()
            .find(|(prefix, _)| key.starts_with(prefix))
            .map_or(EXTENSIONS, |(_, module)| module),
    )
}

/// The key of a built-in module even when the sources have a module of its name.
pub(super) fn intrinsic_key(name: &str) -> Key {
    smol_str::format_smolstr!("{name}, intrinsic")
}

/// Parses the built-in modules that the files need.
pub(super) fn parse_libraries(
    files: &[&ast::File],
    sources: &mut Sources,
) -> (Vec<ast::File>, Vec<Diagnostic>) {
    let units = || files.iter().flat_map(|file| &file.units);
    let own: FxHashSet<_> = units().filter_map(module_key).collect();
    let mut wanted: Vec<Key> = vec![EXTENSIONS.into()];
    if files.iter().any(|file| file.cuda) {
        wanted.push("cudafor".into());
    }
    for (prefix, module) in LINKED {
        if files.iter().flat_map(|file| &file.names).any(|name| name.key.starts_with(prefix)) {
            wanted.push(module.into());
        }
    }
    for unit in units() {
        each_use(unit, &mut |used| {
            if used.intrinsic == Some(true) || !own.contains(&used.module.key) {
                wanted.push(used.module.key.clone());
            }
        });
    }
    let (mut parsed, mut diagnostics) = (FxHashMap::default(), Vec::new());
    while let Some(key) = wanted.pop() {
        if let Some(position) = LIBRARIES.iter().position(|(name, _)| *name == key)
            && !parsed.contains_key(&position)
        {
            let (file, errors) =
                syntax::parse_text(&format!("<{key}>"), LIBRARIES[position].1, sources);
            for unit in &file.units {
                each_use(unit, &mut |used| wanted.push(used.module.key.clone()));
            }
            diagnostics.extend(errors);
            parsed.insert(position, file);
        }
    }
    ((0..LIBRARIES.len()).filter_map(|position| parsed.remove(&position)).collect(), diagnostics)
}

/// A submodule's key is `ancestor:name`.
fn module_key(unit: &ast::Unit) -> Option<Key> {
    match &unit.kind {
        ast::UnitKind::Module => Some(unit.name.key.clone()),
        ast::UnitKind::Submodule { ancestor, .. } => {
            Some(smol_str::format_smolstr!("{}:{}", ancestor.key, unit.name.key))
        }
        _ => None,
    }
}

fn parent_key(unit: &ast::Unit) -> Option<(Key, &ast::Name)> {
    let ast::UnitKind::Submodule { ancestor, parent } = &unit.kind else { return None };
    Some(match parent {
        Some(parent) => (smol_str::format_smolstr!("{}:{}", ancestor.key, parent.key), parent),
        None => (ancestor.key.clone(), ancestor),
    })
}

fn each_use<'a>(unit: &'a ast::Unit, visit: &mut dyn FnMut(&'a ast::Use)) {
    unit.each_declaration(&mut |declaration| match declaration {
        ast::Declaration::Use(used) => visit(used),
        ast::Declaration::Interface(interface) => {
            interface.bodies.iter().for_each(|body| each_use(body, visit));
        }
        _ => {}
    });
    unit.contains.iter().for_each(|inner| each_use(inner, visit));
}

impl<'a> Analyser<'a> {
    pub(super) fn analyse_all(
        &mut self,
        files: &[&'a ast::File],
        libraries: &[&'a ast::File],
        sources: &Sources,
    ) {
        let mut scopes = Vec::new();
        for (unit, _) in self.in_order(libraries, true) {
            scopes.push(self.collect_module(unit, ModuleKind::Library, true));
        }
        for (unit, cuda) in self.in_order(files, false) {
            scopes.push(self.collect_module(unit, ModuleKind::Module, cuda));
        }
        for file in files {
            scopes.extend(self.collect_file(file, sources));
        }
        self.apply_routine_directives();
        for &scope in &scopes {
            let module = self.scopes[scope].module;
            self.program[module].declares = self.within(scope, Self::complete_scope);
            if self.program[module].kind != ModuleKind::Library {
                self.lower_contained(scope);
            }
        }
        self.finish_procedures();
        for scope in scopes {
            let module = self.scopes[scope].module;
            let variables = std::mem::take(&mut self.scopes[scope].variables);
            let variables =
                variables.into_iter().filter(|v| !self.externals.functions.contains_key(v));
            self.program[module].variables.splice(0..0, variables);
        }
    }

    /// The modules of these files, each after those that it uses.
    fn in_order(
        &mut self,
        files: &[&'a ast::File],
        are_built_in: bool,
    ) -> Vec<(&'a ast::Unit, bool)> {
        let mut graph = DiGraph::<(&ast::Unit, bool), Span>::new();
        let mut nodes = FxHashMap::default();
        for (unit, cuda) in
            files.iter().flat_map(|file| file.units.iter().map(|unit| (unit, file.cuda)))
        {
            let Some(key) = module_key(unit) else { continue };
            match nodes.get(&key) {
                None => drop(nodes.insert(key, graph.add_node((unit, cuda)))),
                Some(&first) => self.duplicate(&unit.name, graph[first].0.name.span),
            }
        }
        for node in graph.node_indices() {
            let unit = graph[node].0;
            let mut needed = Vec::from_iter(parent_key(unit).map(|(key, name)| (key, name.span)));
            each_use(unit, &mut |used| {
                if used.intrinsic != Some(true) || are_built_in {
                    needed.push((used.module.key.clone(), used.module.span));
                }
            });
            for (key, span) in needed {
                if let Some(&other) = nodes.get(&key) {
                    graph.add_edge(node, other, span);
                }
            }
        }
        let groups = tarjan_scc(&graph);
        for group in &groups {
            if let Some(edge) = group.iter().find_map(|&other| graph.find_edge(group[0], other)) {
                let names = group.iter().map(|&node| format!("`{}`", graph[node].0.name.text));
                let message =
                    format!("modules use each other in a cycle: {}", itertools::join(names, ", "));
                self.diagnostics.push(Diagnostic::error("module-cycle", graph[edge], message));
                self.definitions.has_cycle = true;
            }
        }
        groups.into_iter().flatten().map(|node| graph[node]).collect()
    }

    pub(super) fn duplicate(&mut self, name: &ast::Name, first: Span) {
        let message = format!("`{}` is defined twice", name.text);
        let mut diagnostic = Diagnostic::error("duplicate-definition", name.span, message);
        diagnostic.related.push((first, "the first definition is here".into()));
        self.diagnostics.push(diagnostic);
    }

    fn new_module(
        &mut self,
        name: Name,
        kind: ModuleKind,
        span: Span,
        parent: Option<ScopeId>,
    ) -> ScopeId {
        let module = self.program.modules.alloc(Module {
            name,
            kind,
            span,
            comments: Default::default(),
            variables: Vec::new(),
            types: Vec::new(),
            procedures: Vec::new(),
            declares: Vec::new(),
        });
        self.new_scope(ScopeKind::Module, parent, module, Owner::Module(module))
    }

    fn collect_module(&mut self, unit: &'a ast::Unit, kind: ModuleKind, cuda: bool) -> ScopeId {
        let parent = parent_key(unit).map(|(key, name)| self.module_named(&key, name));
        let scope = self.new_module(unit.name.text.clone(), kind, unit.name.span, parent.flatten());
        self.scope = scope;
        self.here_mut().cuda = cuda;
        self.here_mut().is_incomplete = parent == Some(None);
        let (rest, opening) = self.collect(&unit.body);
        let mut comments = unit.comments.clone();
        comments.above.extend(opening.above);
        for statement in rest {
            if !matches!(statement.kind, ast::StmtKind::Continue) {
                let _ = self.fail::<()>(
                    "misplaced-statement",
                    statement.span,
                    "a module holds no executable statements",
                );
            }
            super::collect::join(&mut comments, &statement.comments);
        }
        let module = self.here().module;
        self.program[module].comments = comments;
        self.collect_contained(&unit.contains);
        self.collect_mentioned(&unit.body);
        self.index_module();
        if kind == ModuleKind::Library {
            self.names.modules.insert(intrinsic_key(&unit.name.key), scope);
        }
        self.names.modules.extend(module_key(unit).map(|key| (key, scope)));
        scope
    }

    /// The module for a file's main program and external procedures, if it has any.
    fn collect_file(&mut self, file: &'a ast::File, sources: &Sources) -> Option<ScopeId> {
        let mut units = file.units.iter().filter(|unit| module_key(unit).is_none()).peekable();
        let span = units.peek()?.name.span;
        let stem = std::path::Path::new(sources.path(file.id)).file_stem().unwrap_or_default();
        self.scope = self.new_module(stem.to_string_lossy().into(), ModuleKind::File, span, None);
        self.here_mut().cuda = file.cuda;
        units.for_each(|unit| self.collect_procedure(unit));
        Some(self.scope)
    }

    fn module_named(&mut self, key: &Key, name: &ast::Name) -> Option<ScopeId> {
        let found = self.names.modules.get(key).copied();
        if found.is_none() && !self.definitions.has_cycle {
            let message = format!("module `{}` is not among the sources", name.text);
            let diagnostic = Diagnostic::error("missing-module", name.span, message).with_hint(
                "name the file that defines it, or with `-I` the folder of its `.mod` file",
            );
            let known = self.names.modules.keys().map(Key::as_str);
            let known = known.chain(LIBRARIES.iter().map(|(name, _)| *name));
            self.diagnostics.push(suggest(diagnostic, &name.key, known));
        }
        found
    }

    pub(super) fn collect_use(&mut self, used: &'a ast::Use) {
        let is_library = self.program[self.here().module].kind == ModuleKind::Library;
        let key = match used.intrinsic == Some(true) || is_library {
            true => intrinsic_key(&used.module.key),
            false => used.module.key.clone(),
        };
        let Some(module) = self.module_named(&key, &used.module) else {
            self.here_mut().is_incomplete = true;
            return;
        };
        let is_incomplete = self.scopes[module].is_incomplete;
        self.here_mut().is_incomplete |= is_incomplete;
        for ast::UseItem { local, name } in &used.items {
            let symbol = self.exported(module, &name.key).unwrap_or_else(|| {
                if !is_incomplete {
                    let message =
                        format!("module `{}` has no public `{}`", used.module.text, name.text);
                    let known = self.scopes[module].symbols.keys().map(Key::as_str);
                    let diagnostic = Diagnostic::error("undeclared-name", name.span, message);
                    self.diagnostics.push(suggest(diagnostic, &name.key, known));
                }
                Symbol::Failed
            });
            self.define(&local.as_ref().unwrap_or(name).key, symbol);
            self.here_mut().renamed.extend(local.as_ref().map(|_| (module, name.key.clone())));
        }
        if !used.only {
            self.use_all(module);
        }
        self.hide_renamed();
    }
}
