//! Compiled forms of a kernel on the GPU. Each has an entry point that tells the compiler what
//! the launch has found: sizes, unit strides, alignment, and which arrays do not overlap.

use std::fmt::Write;

use super::backend::{Arguments, Geometry, Space};
use super::kernel::{Kernel, Passing};

/// This many variants fix every size. Later ones fix only the sizes that have never changed.
const EXACT_VARIANTS: usize = 2;
/// From here on no size is fixed, which bounds the number of variants.
const SIZED_VARIANTS: usize = 5;

#[derive(Clone, PartialEq, Eq)]
struct Settings {
    most_threads: u32,
    team: u32,
    is_narrow: bool,
    workspace: Space,
    team_space: Space,
}

impl Settings {
    fn of(geometry: &Geometry, arguments: &Arguments) -> Self {
        Self {
            most_threads: geometry.block_threads().next_power_of_two().max(256),
            team: geometry.team,
            is_narrow: arguments.is_narrow,
            workspace: arguments.workspace,
            team_space: arguments.team_space,
        }
    }
}

/// What a variant takes for granted about one word of the arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    Any,
    Fixed(u64),
    Address { is_aligned: bool },
}

pub(super) struct Variant {
    settings: Settings,
    words: Vec<Word>,
    is_alone: Vec<bool>,
}

impl Variant {
    pub(super) fn accepts(&self, geometry: &Geometry, arguments: &Arguments) -> bool {
        let holds = |(word, &value): (&Word, &u64)| match *word {
            Word::Fixed(fixed) => fixed == value,
            Word::Address { is_aligned: true } => value % 16 == 0,
            _ => true,
        };
        self.settings == Settings::of(geometry, arguments)
            && self.words.len() == arguments.words.len()
            && self.words.iter().zip(&arguments.words).all(holds)
            && self.is_alone.iter().zip(&arguments.is_alone).all(|(&assumed, &is)| is || !assumed)
    }

    pub(super) fn new(
        kernel: &Kernel,
        geometry: &Geometry,
        arguments: &Arguments,
        earlier: &[&Self],
    ) -> Self {
        let fixes_sizes = kernel.has_thread_loops && earlier.len() < SIZED_VARIANTS;
        let mut words = Vec::new();
        for (parameter, &length) in kernel.parameters.iter().zip(&arguments.lengths) {
            for position in 0..usize::from(length) {
                let value = arguments.words[words.len()];
                let word = match (parameter.passing, position) {
                    (Passing::Value, _) => Word::Any,
                    (Passing::Size, _) if fixes_sizes => Word::Fixed(value),
                    (Passing::Size, _) => Word::Any,
                    // Stating an alignment makes the compiler forget that the array is alone.
                    (_, 0) => Word::Address {
                        is_aligned: fixes_sizes && parameter.is_walked && value.is_multiple_of(16),
                    },
                    // Whether it is contiguous, and its first stride.
                    (_, 1 | 4) if value == 1 => Word::Fixed(1),
                    // A sequence's own extent says nothing: its declaration gives the shape.
                    (Passing::Sequence(_), _) => Word::Any,
                    _ if fixes_sizes => Word::Fixed(value),
                    _ => Word::Any,
                };
                let has_changed = earlier.len() >= EXACT_VARIANTS
                    && earlier.iter().any(|variant| variant.words.get(words.len()) != Some(&word));
                words.push(match word {
                    Word::Address { .. } if has_changed => Word::Address { is_aligned: false },
                    _ if has_changed => Word::Any,
                    word => word,
                });
            }
        }
        while words.len() < arguments.words.len() {
            words.extend([Word::Address { is_aligned: false }, Word::Any]);
        }
        let was_alone = |at: usize| earlier.iter().all(|variant| variant.is_alone[at]);
        let is_alone = arguments.is_alone.iter().enumerate().map(|(at, &is)| is && was_alone(at));
        Self { settings: Settings::of(geometry, arguments), words, is_alone: is_alone.collect() }
    }

    /// The words that a launch still passes.
    pub(super) fn passed<'a>(&'a self, arguments: &'a Arguments) -> impl Iterator<Item = &'a u64> {
        let pairs = self.words.iter().zip(&arguments.words);
        pairs.filter(|(word, _)| !matches!(word, Word::Fixed(_))).map(|(_, value)| value)
    }

    /// The kernel's file, with its kernels turned into functions and an entry point that calls one.
    pub(super) fn source(&self, kernel: &Kernel, arguments: &Arguments) -> String {
        let Settings { most_threads, team, is_narrow, workspace, team_space } = self.settings;
        let mut declarations = Vec::new();
        let mut next = 0;
        let mut take = |is_alone: bool| {
            let (word, name) = (self.words[next], format!("w{next}"));
            next += 1;
            match word {
                Word::Fixed(value) => return format!("Word({value}ULL)"),
                Word::Any => declarations.push(format!("Word {name}")),
                Word::Address { is_aligned } => {
                    let restrict = if is_alone { " __restrict__" } else { "" };
                    declarations.push(format!("char*{restrict} {name}"));
                    if is_aligned {
                        return format!("aligned({name})");
                    }
                }
            }
            name
        };
        let mut actuals = Vec::new();
        for (position, parameter) in kernel.parameters.iter().enumerate() {
            let length = arguments.lengths[position];
            let words: Vec<_> = (0..length).map(|_| take(self.is_alone[position])).collect();
            actuals.push(match parameter.passing {
                Passing::Value | Passing::Size => {
                    format!("Words<{length}>{{{}}}", words.join(", "))
                }
                Passing::Reference | Passing::Result => format!("Address{{{}}}", words[0]),
                Passing::Pointer => format!("OptionalAddress{{{}}}", words[0]),
                Passing::Array(rank) | Passing::Sequence(rank) => {
                    let dims: Vec<_> =
                        words[2..].iter().map(|word| format!("Offset({word})")).collect();
                    format!(
                        "Elements<{rank}>{{{}, bool({}), {}}}",
                        words[0],
                        words[1],
                        dims.join(", ")
                    )
                }
            });
        }
        let mut locals = String::new();
        for (space, name, ty) in
            [(workspace, "work", "Workspace"), (team_space, "team", "TeamSpace")]
        {
            if space == Space::Unused {
                continue;
            }
            let (memory, capacity) = (take(false), take(false));
            let made = match space {
                Space::Local(bytes) => {
                    let _ = write!(locals, "alignas(16) char {name}[{bytes}]; ");
                    format!("Workspace{{{name}, {bytes}, 1, 0, 0}}")
                }
                Space::Shared(bytes) => {
                    let _ = write!(locals, "extern __shared__ __align__(16) char {name}[]; ");
                    format!("per_team({name}, {bytes}, true)")
                }
                _ if ty == "TeamSpace" && team > 1 => {
                    format!("per_team({memory}, {capacity}, false)")
                }
                _ => format!("interleaved({memory}, {capacity})"),
            };
            actuals.push(format!("{ty}{{{made}}}"));
        }
        let narrow = if is_narrow { "#define FORTLIFT_NARROW" } else { "" };
        format!(
            "{narrow}\n#define FORTLIFT_TEAM {team}\n#include \"fortlift.cuh\"\n\
             #undef __global__\n#define __global__ FORTLIFT_INLINE\n\
             #line 1\n{}\n\
             namespace fortlift::entry {{\n\
             extern \"C\" __attribute__((global)) void __launch_bounds__({most_threads}) {}({}) {{\n\
             {locals}translated::{}({});\n}}\n}}\n",
            kernel.file.text,
            entry_name(kernel),
            declarations.join(", "),
            kernel.name,
            actuals.join(", "),
        )
    }
}

/// The symbol that profilers show.
pub(super) fn entry_name(kernel: &Kernel) -> String {
    format!("{}_", kernel.name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_"))
}
