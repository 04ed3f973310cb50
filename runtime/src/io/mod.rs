//! Input and output.

/// Writes out what every unit has buffered.
pub fn flush_all() {}
