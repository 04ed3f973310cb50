//! Reduces the full IR to its normal form.
