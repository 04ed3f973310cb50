//! When two reals count as the same result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Some tens of roundings in single precision.
const SINGLE: f64 = 4e-6;
/// Thousands of roundings, and still far below the error of a single-precision constant.
const DOUBLE: f64 = 1e-12;
/// How much further the translation may be from the reference than a change of rounding took it.
const SPREAD_FACTOR: f64 = 4.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tolerance {
    /// The user's relative tolerance for every real.
    pub overall: Option<f64>,
    /// The user's, by lower-case name.
    pub variables: BTreeMap<String, f64>,
    /// Whether kernels compute in single precision, which printed numbers do not show.
    pub has_single: bool,
}

impl Tolerance {
    fn of_kind(&self, is_single: bool) -> f64 {
        self.overall.unwrap_or(if is_single { SINGLE } else { DOUBLE })
    }

    pub fn of_variable(&self, name: &str, is_single: bool) -> f64 {
        self.variables.get(name).copied().unwrap_or_else(|| self.of_kind(is_single))
    }

    pub fn of_output(&self) -> f64 {
        self.of_kind(self.has_single)
    }

    /// `spread` is how far the reference moves when its operations round up or down.
    pub fn accepts(expected: f64, found: f64, allowed: f64, spread: f64) -> bool {
        if !expected.is_finite() || !found.is_finite() {
            return expected == found || (expected.is_nan() && found.is_nan());
        }
        (expected - found).abs() <= allowed + SPREAD_FACTOR * spread
    }
}
