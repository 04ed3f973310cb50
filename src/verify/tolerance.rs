//! When two reals count as the same result.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Some tens of roundings in single precision.
const SINGLE: f64 = 4e-6;
/// Thousands of roundings, and still far below the error of a single-precision constant.
const DOUBLE: f64 = 1e-12;
/// How much further the translation may be from the reference than a change of rounding took it.
const SPREAD_FACTOR: f64 = 4.0;
/// Up to this many times that change, a difference is more likely rounding than a fault.
const NEAR_FACTOR: f64 = 100.0;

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

    /// A round relative tolerance that covers `gap` with room to spare, if rounding may explain it.
    pub fn near_rounding(gap: f64, magnitude: f64, spread: f64) -> Option<f64> {
        (gap <= NEAR_FACTOR * spread).then(|| 10f64.powf((10.0 * gap / magnitude).log10().ceil()))
    }

    /// `spread` is how far the reference moves when its operations round up or down.
    pub fn accepts(expected: f64, found: f64, allowed: f64, spread: f64) -> bool {
        if !expected.is_finite() || !found.is_finite() {
            return expected == found || (expected.is_nan() && found.is_nan());
        }
        (expected - found).abs() <= allowed + SPREAD_FACTOR * spread
    }
}

#[cfg(test)]
mod tests {
    use super::Tolerance;

    #[test]
    fn a_tolerance_is_suggested_only_near_the_spread_of_rounding() {
        assert_eq!(Tolerance::near_rounding(5e-23, 2e-15, 1e-23), Some(1e-6));
        assert_eq!(Tolerance::near_rounding(1e-8, 1.0, 1e-16), None);
    }
}
