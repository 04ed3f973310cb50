//! Syntax trees to the IR: names, types and constants.
