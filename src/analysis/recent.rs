//! A filter in front of a set of variables.

use crate::ir::VarId;

/// Some of the variables that a walk has dealt with. Code names the same few again and again, and
/// this answers for them at a fraction of the cost of hashing.
pub(super) struct Recent([u32; Self::SLOTS]);

impl Recent {
    const SLOTS: usize = 64;
    const EMPTY: u32 = u32::MAX;

    pub fn new() -> Self {
        Self([Self::EMPTY; Self::SLOTS])
    }

    /// Says whether it was not there. It may push another variable out.
    #[inline]
    pub fn insert(&mut self, variable: VarId) -> bool {
        let number = variable.into_raw().into_u32();
        std::mem::replace(&mut self.0[number as usize % Self::SLOTS], number) != number
    }

    pub fn remove(&mut self, variable: VarId) {
        self.0[variable.into_raw().into_u32() as usize % Self::SLOTS] = Self::EMPTY;
    }
}
