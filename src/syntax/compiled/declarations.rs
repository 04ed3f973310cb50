//! The symbols of compiled modules as Fortran declarations.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::table::{Generic, Node, Symbol, Table};

/// Why a symbol cannot be declared.
type Declared<T> = Result<T, &'static str>;

#[derive(Default)]
struct Module {
    uses: BTreeSet<String>,
    /// By name, each after the types that it needs.
    declarations: IndexMap<String, String>,
    generics: BTreeMap<String, BTreeSet<String>>,
}

/// A symbol is declared in the module that it comes from, so that it stays one entity however it
/// is reached.
pub struct Modules<'a> {
    /// The modules whose source is given.
    own: FxHashSet<&'a str>,
    mentioned: FxHashSet<&'a str>,
    modules: BTreeMap<String, Module>,
    pub left_out: Vec<(String, &'static str)>,
    /// The types being declared, none of which a well-formed file nests in itself.
    depth: usize,
}

impl<'a> Modules<'a> {
    pub fn new(own: FxHashSet<&'a str>, mentioned: FxHashSet<&'a str>) -> Self {
        Self { own, mentioned, modules: BTreeMap::new(), left_out: Vec::new(), depth: 0 }
    }

    fn module(&mut self, name: &str) -> &mut Module {
        self.modules.entry(name.to_owned()).or_default()
    }

    /// Declares what the program mentions of one module.
    pub fn add(&mut self, module: &str, table: &Table) {
        self.module(module);
        let mut generics = FxHashSet::default();
        for Generic { name, specifics } in table.generics() {
            if name.ends_with(')') || self.mentioned.contains(&*name) {
                let specifics = specifics.iter().filter_map(|number| table.symbol(number.word()));
                for specific in specifics.filter(|specific| specific.flavour() == "PROCEDURE") {
                    if let Ok(specific) = self.import(module, table, &specific, None) {
                        self.module(module)
                            .generics
                            .entry(name.clone())
                            .or_default()
                            .insert(specific);
                        generics.insert(name.clone());
                    }
                }
            }
        }
        let public =
            table.public().filter(|(name, _)| self.mentioned.contains(&**name)).collect_vec();
        let types: FxHashSet<_> = public
            .iter()
            .filter(|(_, symbol)| symbol.flavour() == "DERIVED")
            .map(|(name, _)| name)
            .collect();
        for (name, symbol) in &public {
            let is_declared = symbol.flavour() == "PROCEDURE"
                && (generics.contains(name) || types.contains(name));
            if symbol.flavour() == "MODULE" || is_declared {
                continue;
            }
            if let Err(why) = self.import(module, table, symbol, Some(name)) {
                // Nothing can use an abstract interface by mistake, as it could an implicit variable.
                let stand_in = format!(
                    "abstract interface\nsubroutine {name}()\nend subroutine\nend interface"
                );
                self.module(module).declarations.insert(name.clone(), stand_in);
                self.left_out.push((name.clone(), why));
            }
        }
    }

    /// Makes a symbol known in `user`, and gives its name there.
    fn import(
        &mut self,
        user: &str,
        table: &Table,
        symbol: &Symbol,
        rename: Option<&str>,
    ) -> Declared<String> {
        let name = symbol.name.to_lowercase();
        let is_intrinsic =
            ["__iso_", "iso_", "ieee_"].iter().any(|prefix| symbol.module.starts_with(prefix));
        let home =
            if symbol.module.is_empty() { user } else { symbol.module.trim_start_matches('_') };
        let is_known =
            self.modules.get(home).is_some_and(|module| module.declarations.contains_key(&name));
        if !is_intrinsic && !self.own.contains(home) && !is_known {
            let text = self.declaration(home, table, symbol)?;
            self.module(home).declarations.insert(name.clone(), text);
        }
        let local = rename.map_or(name.clone(), str::to_owned);
        if home != user {
            self.module(user).uses.insert(format!("use {home}, only: {local} => {name}"));
        }
        Ok(local)
    }

    fn declaration(&mut self, home: &str, table: &Table, symbol: &Symbol) -> Declared<String> {
        let name = symbol.name.to_lowercase();
        match symbol.flavour() {
            "PARAMETER" => {
                let (ty, shape) =
                    (self.type_spec(home, table, symbol.ty)?, fixed_shape(symbol.shape)?);
                let mut value = self.value(home, table, symbol.value)?;
                if symbol.shape.at(0).word().parse().is_ok_and(|rank: u8| rank > 1) {
                    let extents = symbol.value.at(4).items().iter().map(Node::word).join(", ");
                    value = format!("reshape({value}, [{extents}])");
                }
                Ok(format!("{ty}, parameter :: {name}{shape} = {value}"))
            }
            "VARIABLE" if symbol.attributes.has("IN_COMMON") => {
                let (block, label, members) =
                    table.common_of(symbol).ok_or("its COMMON block is missing")?;
                let mut lines = Vec::new();
                for member in &members {
                    lines.push(self.data(home, table, member)?);
                    self.module(home).declarations.insert(member.name.to_owned(), String::new());
                }
                let block = if label.is_empty() {
                    block.replace("__BLNK__", "")
                } else {
                    format!("_linked_{label}")
                };
                Ok(format!(
                    "{}\ncommon /{block}/ {}",
                    lines.join("\n"),
                    members.iter().map(|member| member.name).join(", ")
                ))
            }
            "VARIABLE" => Ok(format!(
                "{}\ncommon /_linked_{}/ {name}",
                self.data(home, table, symbol)?,
                linker_symbol(symbol)
            )),
            "DERIVED" if self.depth < 64 => {
                self.depth += 1;
                let components = symbol.components.items().iter().map(Symbol::component);
                let components: Declared<Vec<_>> =
                    components.map(|part| self.component(home, table, &part)).collect();
                self.depth -= 1;
                Ok(format!("type :: {name}\n{}\nend type", components?.join("\n")))
            }
            "PROCEDURE" => self.procedure(home, table, symbol),
            _ => Err("it is not a constant, a variable, a type or a procedure"),
        }
    }

    fn data(&mut self, home: &str, table: &Table, symbol: &Symbol) -> Declared<String> {
        if ["POINTER", "ALLOCATABLE", "PROC_POINTER"].iter().any(|word| symbol.attributes.has(word))
        {
            return Err("it is or holds an allocatable or a pointer");
        }
        Ok(format!(
            "{} :: {}{}",
            self.type_spec(home, table, symbol.ty)?,
            symbol.name,
            fixed_shape(symbol.shape)?
        ))
    }

    fn component(&mut self, home: &str, table: &Table, component: &Symbol) -> Declared<String> {
        let declaration = self.data(home, table, component)?;
        if component.value.items().is_empty() {
            return Ok(declaration);
        }
        Ok(format!("{declaration} = {}", self.value(home, table, component.value)?))
    }

    fn procedure(&mut self, home: &str, table: &Table, symbol: &Symbol) -> Declared<String> {
        let (name, attributes) = (symbol.name, symbol.attributes);
        let is_function = attributes.has("FUNCTION");
        if attributes.has("GENERIC")
            && attributes.at(3).word() != "BODY"
            && attributes.at(2).word() != "MODULE-PROC"
        {
            return Err("none of its specific procedures can be called");
        }
        if attributes.has("EXTERNAL") && attributes.at(3).word() != "BODY" {
            let ty = if is_function || symbol.ty.at(0).word() != "UNKNOWN" {
                self.type_spec(home, table, symbol.ty)? + ", "
            } else {
                String::new()
            };
            return Ok(format!("{ty}external :: {name}"));
        }
        let dummies = symbol
            .dummies
            .items()
            .iter()
            .map(|number| table.symbol(number.word()).ok_or("it has alternate returns"));
        let dummies: Vec<_> = dummies.try_collect()?;
        let mut lines: Vec<_> =
            dummies.iter().map(|dummy| self.dummy(home, table, dummy)).try_collect()?;
        if is_function {
            let result = Symbol { name, ..table.symbol(symbol.result).unwrap_or(*symbol) };
            if !result.shape.items().is_empty()
                || result.ty.at(0).word() == "CHARACTER" && length(result.ty).is_none()
            {
                return Err("the size of its result is not constant");
            }
            lines.push(self.data(home, table, &result)?);
        }
        let prefix = [("ELEMENTAL", "elemental "), ("PURE", "pure ")]
            .iter()
            .find(|(word, _)| attributes.has(word));
        let (prefix, kind) = (
            prefix.map_or("", |(_, prefix)| prefix),
            if is_function { "function" } else { "subroutine" },
        );
        let dummies = dummies.iter().map(|dummy| dummy.name).join(", ");
        let (opening, binding) = match attributes.has("ABSTRACT") {
            true => ("abstract ", String::new()),
            false => ("", format!(" bind(c, name='{}')", linker_symbol(symbol))),
        };
        Ok(format!(
            "{opening}interface\n{prefix}{kind} {name}({dummies}){binding}\nimport\n{}\nend {kind}\nend interface",
            lines.join("\n")
        ))
    }

    fn dummy(&mut self, home: &str, table: &Table, dummy: &Symbol) -> Declared<String> {
        let (name, attributes) = (dummy.name, dummy.attributes);
        let mut words = String::new();
        for word in ["OPTIONAL", "VALUE"].into_iter().filter(|word| attributes.has(word)) {
            words += &format!(", {word}");
        }
        if dummy.flavour() == "PROCEDURE" {
            return Ok(format!("procedure(){words} :: {name}"));
        }
        if ["POINTER", "ALLOCATABLE"].iter().any(|word| attributes.has(word)) {
            return Err("it has an allocatable or pointer argument");
        }
        if let intent @ ("IN" | "OUT" | "INOUT") = attributes.at(1).word() {
            words += &format!(", intent({intent})");
        }
        let rank = dummy.shape.at(0).word().parse().unwrap_or(0usize);
        let shape = match dummy.shape.at(2).word() {
            // The only compiler attribute of a dummy is NO_ARG_CHECK.
            _ if !matches!(attributes.at(5).word(), "0" | "") => {
                return Ok(format!("type(*){words} :: {name}(*)\n!dir$ ignore_tkr {name}"));
            }
            "" => String::new(),
            "ASSUMED_RANK" => "(..)".to_owned(),
            "ASSUMED_SHAPE" => format!("({})", vec![":"; rank.min(15)].join(", ")),
            _ => format!("({}*)", "1, ".repeat(rank.clamp(1, 15) - 1)),
        };
        Ok(format!("{}{words} :: {name}{shape}", self.type_spec(home, table, dummy.ty)?))
    }

    fn type_spec(&mut self, home: &str, table: &Table, ty: &Node) -> Declared<String> {
        match (ty.at(0).word(), ty.at(1).word()) {
            ("INTEGER" | "LOGICAL", kind @ ("1" | "2" | "4" | "8"))
            | ("REAL" | "COMPLEX", kind @ ("4" | "8")) => {
                Ok(format!("{}({kind})", ty.at(0).word().to_lowercase()))
            }
            ("CHARACTER", "1") => Ok(format!("character({})", length(ty).unwrap_or("*"))),
            ("ASSUMED", _) => Ok("type(*)".to_owned()),
            ("DERIVED", number) => Ok(format!("type({})", self.type_name(home, table, number)?)),
            _ => Err("its type or kind is not supported"),
        }
    }

    fn type_name(&mut self, home: &str, table: &Table, number: &str) -> Declared<String> {
        let derived = table
            .symbol(number)
            .filter(|symbol| symbol.flavour() == "DERIVED")
            .ok_or("its type is missing")?;
        self.import(home, table, &derived, None)
    }

    fn value(&mut self, home: &str, table: &Table, value: &Node) -> Declared<String> {
        let (ty, first) = (value.at(1), value.at(3).word());
        let kind = ty.at(1).word();
        let items = |this: &mut Self| -> Declared<String> {
            let items = value.at(3).items().iter().map(|item| this.value(home, table, item.at(0)));
            Ok(items.collect::<Declared<Vec<_>>>()?.join(", &\n"))
        };
        match (value.at(0).word(), ty.at(0).word()) {
            ("CONSTANT", "INTEGER") => Ok(match first.parse::<i64>() {
                Ok(negative @ ..0) => format!("({}_{kind} - 1_{kind})", negative + 1),
                _ => format!("{first}_{kind}"),
            }),
            ("CONSTANT", "LOGICAL") => Ok(format!(".{}._{kind}", first != "0")),
            ("CONSTANT", "REAL") => real(first, kind),
            ("CONSTANT", "COMPLEX") => {
                Ok(format!("({}, {})", real(first, kind)?, real(value.at(4).word(), kind)?))
            }
            ("CONSTANT", "CHARACTER") => Ok(text(value.at(4).word())),
            ("ARRAY", _) if !value.at(3).items().is_empty() => Ok(format!("[{}]", items(self)?)),
            ("STRUCTURE", _) => match self.type_name(home, table, kind)?.as_str() {
                name @ ("c_ptr" | "c_funptr") => Ok(format!("{name}(0)")),
                name => Ok(format!("{name}({})", items(self)?)),
            },
            _ => Err("its value is not a plain constant"),
        }
    }

    pub fn texts(self) -> impl Iterator<Item = (String, String)> {
        self.modules.into_iter().map(|(name, Module { uses, declarations, generics })| {
            let generics = generics.iter().map(|(name, specifics)| {
                format!(
                    "interface {name}\n{}\nend interface",
                    specifics.iter().map(|specific| format!("procedure {specific}")).join("\n")
                )
            });
            let body =
                uses.into_iter().chain(declarations.into_values()).chain(generics).join("\n");
            let text = format!("module {name}\n{body}\nend module\n");
            (name, text)
        })
    }
}

fn linker_symbol(symbol: &Symbol) -> String {
    match symbol.label {
        "" if symbol.attributes.has("EXTERNAL") => format!("{}_", symbol.name),
        "" => format!("__{}_MOD_{}", symbol.module, symbol.name),
        label => label.to_owned(),
    }
}

fn integer(value: &Node) -> Option<&str> {
    (value.at(0).word() == "CONSTANT").then(|| value.at(3).word())
}

fn length(ty: &Node) -> Option<&str> {
    integer(ty.at(6).at(0))
}

fn fixed_shape(shape: &Node) -> Declared<String> {
    let Some(bounds) = shape.items().get(3..) else { return Ok(String::new()) };
    let range = |(lower, upper)| Some(format!("{}:{}", integer(lower)?, integer(upper)?));
    let ranges: Option<Vec<_>> = bounds.iter().tuples().map(range).collect();
    Ok(format!("({})", ranges.ok_or("its bounds are not constant")?.join(", ")))
}

/// From `0.HEX@EXPONENT`, whose exponent is of 16.
fn real(written: &str, kind: &str) -> Declared<String> {
    let parse = || {
        let (digits, exponent) =
            written.trim_start_matches('-').strip_prefix("0.")?.split_once('@')?;
        let power =
            exponent.parse::<i32>().ok()?.checked_sub(digits.len() as i32)?.checked_mul(2)?;
        // In two steps, so that neither underflows.
        Some(u128::from_str_radix(digits, 16).ok()? as f64 * 2f64.powi(power) * 2f64.powi(power))
    };
    let sign = if written.starts_with('-') { "-" } else { "" };
    Ok(format!("{sign}{:e}_{kind}", parse().ok_or("its value is not finite")?))
}

/// From a string in which `\U` and eight digits stand for a character that does not print.
fn text(mut written: &str) -> String {
    let mut pieces = Vec::new();
    while let Some((plain, escape)) = written.split_once('\\') {
        let code = escape
            .strip_prefix('U')
            .and_then(|digits| u8::from_str_radix(digits.get(..8)?, 16).ok());
        pieces.push(format!("'{}' // achar({})", plain.replace('\'', "''"), code.unwrap_or(b'\\')));
        written = escape.get(if code.is_some() { 9 } else { 1 }..).unwrap_or_default();
    }
    pieces.push(format!("'{}'", written.replace('\'', "''")));
    pieces.join(" // ")
}
