//! Reads the symbol table in a `.mod` file of gfortran's format 15 or 16 (GCC 8 and later).

use std::io::Read;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;

/// No real module comes near these.
const MOST_BYTES: u64 = 256 << 20;
const DEEPEST: usize = 200;

/// The order of the first section.
const OPERATORS: [&str; 26] = [
    "+", "-", "+", "-", "*", "/", "**", "//", ".and.", ".or.", ".eqv.", ".neqv.", "==", "/=", ">",
    ">=", "<", "<=", "==", "/=", ">", ">=", "<", "<=", ".not.", "=",
];

/// A word, a string or a list. Asking for what is not there gives nothing, rather than failing.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Atom(SmolStr),
    List(Vec<Node>),
}

impl Node {
    pub fn items(&self) -> &[Node] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn at(&self, index: usize) -> &Node {
        static NOTHING: Node = Node::List(Vec::new());
        self.items().get(index).unwrap_or(&NOTHING)
    }

    pub fn word(&self) -> &str {
        if let Self::Atom(word) = self { word } else { "" }
    }

    pub fn has(&self, word: &str) -> bool {
        self.items().iter().any(|item| item.word() == word)
    }
}

fn parse(text: &str) -> Option<Vec<Node>> {
    // The items of all the open lists, and where those of each start.
    let (mut items, mut open) = (Vec::new(), Vec::new());
    let (bytes, mut at) = (text.as_bytes(), 0);
    let is_delimiter =
        |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, b'(' | b')' | b'\'');
    while let Some(first) = bytes.get(at) {
        let start = at;
        at += 1;
        let node = match first {
            b'(' if open.len() < DEEPEST => {
                open.push(items.len());
                continue;
            }
            b'(' => return None,
            b')' => Node::List(items.drain(open.pop()?..).collect()),
            b'\'' => {
                // A doubled quote stands for one.
                let mut is_doubled = false;
                loop {
                    at += bytes[at..].iter().position(|&byte| byte == b'\'')? + 1;
                    if bytes.get(at) != Some(&b'\'') {
                        break;
                    }
                    (at, is_doubled) = (at + 1, true);
                }
                let string = &text[start + 1..at - 1];
                Node::Atom(if is_doubled {
                    string.replace("''", "'").into()
                } else {
                    string.into()
                })
            }
            _ if first.is_ascii_whitespace() => continue,
            _ => {
                at += bytes[at..].iter().take_while(|byte| !is_delimiter(byte)).count();
                Node::Atom(text[start..at].into())
            }
        };
        items.push(node);
    }
    open.is_empty().then_some(items)
}

/// A variable, constant, procedure or type, or a component.
#[derive(Clone, Copy)]
pub struct Symbol<'t> {
    pub name: &'t str,
    /// The module that declares it.
    pub module: &'t str,
    /// Its `bind(c)` name.
    pub label: &'t str,
    pub attributes: &'t Node,
    pub components: &'t Node,
    pub ty: &'t Node,
    pub next_in_common: &'t str,
    pub dummies: &'t Node,
    pub value: &'t Node,
    pub shape: &'t Node,
    pub result: &'t str,
}

impl<'t> Symbol<'t> {
    /// `VARIABLE`, `PARAMETER`, `PROCEDURE`, `DERIVED`...
    pub fn flavour(&self) -> &'t str {
        self.attributes.at(0).word()
    }

    pub fn component(node: &'t Node) -> Self {
        let nothing = node.at(usize::MAX);
        Self {
            name: node.at(1).word(),
            module: "",
            label: "",
            attributes: node.at(6),
            components: nothing,
            ty: node.at(2),
            next_in_common: "",
            dummies: nothing,
            value: node.at(8),
            shape: node.at(3),
            result: "",
        }
    }
}

/// Several specific procedures under one name or operator.
pub struct Generic<'t> {
    /// As INTERFACE and USE spell it.
    pub name: String,
    pub specifics: &'t [Node],
}

pub struct Table {
    sections: Node,
    /// Where each symbol starts in its section, by its number.
    starts: FxHashMap<SmolStr, usize>,
}

impl Table {
    pub fn read(compressed: &[u8]) -> Option<Self> {
        let mut text = String::new();
        flate2::read::GzDecoder::new(compressed).take(MOST_BYTES).read_to_string(&mut text).ok()?;
        let (header, body) = text.split_once('\n')?;
        ["15", "16"]
            .iter()
            .find(|version| header.starts_with(&format!("GFORTRAN module version '{version}'")))?;
        let sections = Node::List(parse(body)?);
        let entries = sections.at(6).items().chunks(6).enumerate();
        let starts = entries.map(|(index, entry)| (entry[0].word().into(), 6 * index)).collect();
        Some(Self { sections, starts })
    }

    pub fn symbol(&self, number: &str) -> Option<Symbol<'_>> {
        let start = *self.starts.get(number)?;
        let field = |offset: usize| self.sections.at(6).at(start + offset);
        let body = field(5);
        let attributes = body.at(0);
        // Components are followed by their access, and only a constant has a value.
        let ty = 2 + usize::from(!body.at(1).items().is_empty());
        let shape = ty + 4 + usize::from(attributes.at(0).word() == "PARAMETER");
        Some(Symbol {
            name: field(1).word(),
            module: field(2).word(),
            label: field(3).word(),
            attributes,
            components: body.at(1),
            ty: body.at(ty),
            next_in_common: body.at(ty + 2).word(),
            dummies: body.at(ty + 3),
            value: body.at(ty + 4),
            shape: body.at(shape),
            result: body.at(shape + 1).word(),
        })
    }

    /// What the module offers, by the name that it offers it under.
    pub fn public(&self) -> impl Iterator<Item = (String, Symbol<'_>)> {
        let entries = self.sections.at(7).items().chunks_exact(3);
        entries.filter_map(|entry| {
            Some((entry[0].word().to_lowercase(), self.symbol(entry[2].word())?))
        })
    }

    pub fn generics(&self) -> impl Iterator<Item = Generic<'_>> {
        let named = |section: usize, spell: fn(&str) -> String| {
            self.sections.at(section).items().iter().map(move |entry| Generic {
                name: spell(entry.at(0).word()),
                specifics: entry.items().get(2..).unwrap_or_default(),
            })
        };
        let operators =
            OPERATORS.iter().zip(self.sections.at(0).items()).map(|(operator, specifics)| {
                Generic {
                    name: if *operator == "=" {
                        "assignment(=)".to_owned()
                    } else {
                        format!("operator({operator})")
                    },
                    specifics: specifics.items(),
                }
            });
        let all = operators
            .chain(named(1, |name| format!("operator(.{name}.)")))
            .chain(named(2, str::to_owned));
        all.filter(|generic| !generic.specifics.is_empty())
    }

    /// The name, the `bind(c)` label and the variables of the COMMON block that holds a variable.
    pub fn common_of(&self, variable: &Symbol) -> Option<(&str, &str, Vec<Symbol<'_>>)> {
        self.sections.at(3).items().iter().find_map(|block| {
            let chain = std::iter::successors(self.symbol(block.at(1).word()), |last| {
                self.symbol(last.next_in_common)
            });
            let members: Vec<_> = chain.take(self.starts.len()).collect();
            let holds_it = members
                .iter()
                .any(|member| (member.name, member.module) == (variable.name, variable.module));
            holds_it.then(|| (block.at(0).word(), block.at(4).word(), members))
        })
    }
}
