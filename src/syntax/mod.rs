//! Source text to syntax trees: the preprocessor, the source forms and the parsers.
