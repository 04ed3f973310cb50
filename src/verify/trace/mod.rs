//! The values that each region writes, recorded on both sides and compared.
//!
//! The same Fortran statements, calls of `fortlift_trace_value` before and after a region, go
//! into the reference's text and into the translation's syntax tree.

mod compare;
mod instrument;
mod sites;

use serde::{Deserialize, Serialize};

pub use compare::{Comparison, Divergence, Trace};
pub use instrument::instrument;
pub use sites::find_sites;

use crate::report::Position;
use crate::syntax::ast::LineId;

/// How many elements of an array of records are compared.
const PARTS: u32 = 32;

/// A compute construct, a `!$cuf` loop or a kernel launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Region {
    pub position: Position,
    pub last_line: u32,
    /// The kernel that it launches, if it is a launch.
    pub kernel: Option<Position>,
    /// Its atomic operations let the order of threads show in what it writes.
    pub is_order_dependent: bool,
    pub variables: Vec<Variable>,
    /// The point at which the reference notes that it has come here, where that is possible.
    pub marker: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// As the region spells it: `u` or `grid%u`.
    pub name: String,
    /// Names its records; unique in the program.
    pub point: u32,
    pub element: Element,
    /// For a component of an array's elements, that array. `name` then starts with `%`, and
    /// each of the first [`PARTS`] elements has a point of its own.
    pub array: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Element {
    Integer,
    Logical,
    /// A complex number is two of these.
    Single,
    Double,
}

/// A region, and where it is in the sources.
pub struct Site {
    pub region: Region,
    /// The index of its file.
    pub file: usize,
    pub first: LineId,
    pub last: LineId,
    /// For each variable, what must go around a statement that names it.
    guards: Vec<Vec<Guard>>,
}

enum Guard {
    If(String),
    EachElement(String),
    /// A USE statement for a variable that only a callee names.
    Use(String),
}

impl Variable {
    fn points(&self) -> std::ops::Range<u32> {
        self.point..self.point + if self.array.is_some() { PARTS } else { 1 }
    }
}

/// The element of `array` that the loop of a recording is at.
fn current_element(array: &str) -> String {
    format!("{array}(lbound({array}, 1) + fortlift_part)")
}

impl Site {
    /// The statements that go before or after the region.
    pub fn calls(&self, is_after: bool) -> impl Iterator<Item = String> {
        self.region.variables.iter().zip(&self.guards).map(move |(Variable { name, point, array, .. }, guards)| {
            let (part, record) = array.as_ref().map(|array| (" + fortlift_part", current_element(array))).unwrap_or_default();
            let call = format!("call fortlift_trace_value({point}_4{part}, {}_4, {record}{name})", u8::from(is_after));
            guards.iter().rfold(call, |inner, guard| match guard {
                Guard::If(test) => format!("if ({test}) then; {inner}; end if"),
                Guard::Use(statement) => format!("block; {statement}; {inner}; end block"),
                Guard::EachElement(array) => format!(
                    "block; intrinsic min, size, lbound; integer(4) fortlift_part; \
                     do fortlift_part = 0, min(size({array}), {PARTS}) - 1; {inner}; end do; end block"
                ),
            })
        })
    }

    /// The statement by which the reference notes that the region is reached.
    pub fn mark(&self) -> Option<String> {
        self.region.marker.map(|point| format!("call fortlift_trace_value({point}_4, 0_4, 0)"))
    }

    /// Records what `other` does, under its points: it is this region in another version.
    pub fn record_as(&mut self, other: &Region) {
        let own = std::mem::take(&mut self.region.variables)
            .into_iter()
            .zip(std::mem::take(&mut self.guards));
        let twin = |own: &Variable| {
            other
                .variables
                .iter()
                .find(|twin| (&twin.name, &twin.array) == (&own.name, &own.array))
                .cloned()
        };
        (self.region.variables, self.guards) =
            own.filter_map(|(variable, guards)| Some((twin(&variable)?, guards))).unzip();
        self.region.marker = None;
    }
}
