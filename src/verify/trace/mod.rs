//! The values that each region writes, recorded on both sides and compared.
//!
//! The same Fortran statements, calls of `fortlift_trace_value` before and after a region, go
//! into the reference's text and into the translation's syntax tree.

mod compare;
mod sites;

use serde::{Deserialize, Serialize};

pub use compare::{Comparison, Divergence, Trace};
pub use sites::{find_sites, instrument};

use crate::report::Position;
use crate::syntax::ast::LineId;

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
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    /// As the region spells it: `u` or `grid%u`.
    pub name: String,
    /// Names its records; unique in the program.
    pub point: u32,
    pub element: Element,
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
    /// For each variable, the tests that must hold before it can be named.
    guards: Vec<Vec<String>>,
}

impl Site {
    /// The statements that go before or after the region.
    pub fn calls(&self, is_after: bool) -> impl Iterator<Item = String> {
        self.region.variables.iter().zip(&self.guards).map(
            move |(Variable { name, point, .. }, guards)| {
                let call = format!(
                    "call fortlift_trace_value({point}_4, {}_4, {name})",
                    u8::from(is_after)
                );
                guards
                    .iter()
                    .rfold(call, |inner, guard| format!("if ({guard}) then; {inner}; end if"))
            },
        )
    }
}
