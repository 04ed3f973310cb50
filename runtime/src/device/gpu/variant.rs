//! Compiled forms of a kernel on the GPU. Each has an entry point that tells the compiler what
//! the launch has found: sizes, unit strides, equal shapes, alignment, and which arrays do not overlap.

use std::fmt::Write;
use std::ops::Range;

use crate::device::backend::{Arguments, Geometry, Space};
use crate::device::kernel::{Kernel, Passing};

/// This many variants fix every size. Later ones fix only the sizes that have never changed.
const EXACT_VARIANTS: usize = 2;
/// From here on no size is fixed, which bounds the number of variants.
const SIZED_VARIANTS: usize = 5;
/// The bytes of work arrays that the compiler may keep in registers.
const LARGEST_IN_REGISTERS: u32 = 512;
/// The driver takes 32,764 bytes of arguments. A kernel with more gets a variant for each shape.
const MOST_PASSED_WORDS: usize = 4095;

#[derive(Clone, PartialEq, Eq)]
struct Settings {
    most_threads: u32,
    crowd: u32,
    team: u32,
    is_narrow: bool,
    workspace: Space,
    team_space: Space,
}

impl Settings {
    fn of(geometry: &Geometry, arguments: &Arguments) -> Self {
        Self {
            most_threads: geometry.block_threads().next_power_of_two().max(256),
            crowd: geometry.crowd,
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
    /// Equal to the word at this earlier position.
    Same(usize),
    Address {
        is_aligned: bool,
    },
}

impl Word {
    fn holds(self, position: usize, values: &[u64]) -> bool {
        match self {
            Self::Fixed(fixed) => values[position] == fixed,
            Self::Same(earlier) => values[position] == values[earlier],
            Self::Address { is_aligned } => !is_aligned || values[position].is_multiple_of(16),
            Self::Any => true,
        }
    }
}

pub(in crate::device) struct Variant {
    settings: Settings,
    words: Vec<Word>,
    /// Those of the launch that it was made for.
    values: Vec<u64>,
    is_alone: Vec<bool>,
    /// The positions of the words that it assumes something of, and of those that are still passed.
    assumed: Vec<usize>,
    passed: Vec<usize>,
}

impl Variant {
    pub(super) fn accepts(&self, geometry: &Geometry, arguments: &Arguments) -> bool {
        self.settings == Settings::of(geometry, arguments)
            && self.words.len() == arguments.words.len()
            && (self.values == arguments.words
                || self.assumed.iter().all(|&at| self.words[at].holds(at, &arguments.words)))
            && self.is_alone.iter().zip(&arguments.is_alone).all(|(&assumed, &is)| is || !assumed)
    }

    pub(in crate::device) fn new(
        kernel: &Kernel,
        geometry: &Geometry,
        arguments: &Arguments,
        earlier: &[&Self],
    ) -> Self {
        let values = &arguments.words;
        let is_crowded = values.len() > MOST_PASSED_WORDS;
        let is_fitted = earlier.len() < SIZED_VARIANTS || is_crowded;
        let fixes_sizes = is_fitted && kernel.has_thread_loops || is_crowded;
        let has_always_held = |word: &Word, at: usize| {
            let held = |variant: &&Self| {
                variant.values.len() != values.len() || word.holds(at, &variant.values)
            };
            earlier.len() < EXACT_VARIANTS || is_crowded || earlier.iter().all(held)
        };
        let (mut words, mut shapes) = (Vec::new(), Vec::<Range<usize>>::new());
        for (parameter, &length) in kernel.parameters.iter().zip(&arguments.lengths) {
            let (start, end) = (words.len(), words.len() + usize::from(length));
            let is_array = matches!(parameter.passing, Passing::Array(_) | Passing::Sequence(_));
            // Arrays of one shape share their offsets.
            let is_alike = |other: &&Range<usize>| {
                values[other.start + 1..other.end] == values[start + 1..end]
            };
            let twin = shapes.iter().find(is_alike).filter(|_| is_fitted).map(|other| other.start);
            shapes.extend(is_array.then_some(start..end));
            for (position, &value) in values[start..end].iter().enumerate() {
                let fixed = |is_wanted: bool| is_wanted.then_some(Word::Fixed(value));
                let same = twin.map(|twin| Word::Same(twin + position));
                let wishes = match (parameter.passing, position) {
                    (Passing::Value, _) => [None, None],
                    (Passing::Size, _) => [fixed(fixes_sizes), None],
                    // Stating an alignment makes the compiler forget that the array is alone.
                    (_, 0) => [is_fitted && parameter.is_walked && value.is_multiple_of(16), false]
                        .map(|is_aligned| Some(Word::Address { is_aligned })),
                    // Whether it is contiguous, and its first stride.
                    (_, 1 | 4) if value == 1 => [fixed(true), same],
                    // A sequence's own extent says nothing: its declaration gives the shape.
                    (Passing::Sequence(_), _) => [fixed(is_crowded), same],
                    _ => [fixed(fixes_sizes || is_fitted && position % 3 == 2 && value == 1), same],
                };
                let mut wishes = wishes.into_iter().flatten();
                let granted = wishes.find(|word| has_always_held(word, start + position));
                words.push(granted.unwrap_or(Word::Any));
            }
        }
        while words.len() < arguments.words.len() {
            words.extend([Word::Address { is_aligned: false }, Word::Any]);
        }
        let was_alone = |at: usize| earlier.iter().all(|variant| variant.is_alone[at]);
        let is_alone = arguments.is_alone.iter().enumerate().map(|(at, &is)| is && was_alone(at));
        let positions =
            |test: fn(&Word) -> bool| (0..words.len()).filter(|&at| test(&words[at])).collect();
        Self {
            settings: Settings::of(geometry, arguments),
            assumed: positions(|word| {
                !matches!(word, Word::Any | Word::Address { is_aligned: false })
            }),
            passed: positions(|word| matches!(word, Word::Any | Word::Address { .. })),
            words,
            values: values.clone(),
            is_alone: is_alone.collect(),
        }
    }

    /// The words that a launch still passes.
    pub(super) fn passed<'a>(&'a self, arguments: &'a Arguments) -> impl Iterator<Item = u64> {
        self.passed.iter().map(|&at| arguments.words[at])
    }

    /// The kernel's file, with its kernels turned into functions and an entry point that calls one.
    pub(in crate::device) fn source(&self, kernel: &Kernel, arguments: &Arguments) -> String {
        let Settings { most_threads, crowd, team, is_narrow, workspace, team_space } =
            self.settings;
        let mut declarations = Vec::new();
        let mut spelled: Vec<String> = Vec::new();
        let mut take = |is_alone: bool| {
            let name = format!("w{}", spelled.len());
            let text = match self.words[spelled.len()] {
                Word::Fixed(value) => format!("Word({value}ULL)"),
                Word::Same(earlier) => spelled[earlier].clone(),
                Word::Any => {
                    declarations.push(format!("Word {name}"));
                    name
                }
                Word::Address { is_aligned } => {
                    let restrict = if is_alone { " __restrict__" } else { "" };
                    declarations.push(format!("char*{restrict} {name}"));
                    if is_aligned { format!("aligned({name})") } else { name }
                }
            };
            spelled.push(text.clone());
            text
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
                    // Registers that one iteration of a loop sets must have a value before it.
                    let cleared = if bytes <= LARGEST_IN_REGISTERS { " = {}" } else { "" };
                    let _ = write!(locals, "alignas(16) char {name}[{bytes}]{cleared}; ");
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
        // Told that few blocks run at once, the compiler spends registers on loading ahead.
        let bounds = match crowd {
            0 => most_threads.to_string(),
            _ => format!("{most_threads}, {}", crowd.div_ceil(most_threads)),
        };
        let narrow = if is_narrow { "#define FORTLIFT_NARROW" } else { "" };
        format!(
            "{narrow}\n#define FORTLIFT_TEAM {team}\n#include \"fortlift.cuh\"\n\
             #undef __global__\n#define __global__ FORTLIFT_INLINE\n\
             #line 1\n{}\n\
             namespace fortlift::entry {{\n\
             extern \"C\" __attribute__((global)) void __launch_bounds__({bounds}) {}({}) {{\n\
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
