//! The preprocessor, the two source forms and the parser.

use fortlift::diagnostic::{Diagnostic, Severity};
use fortlift::pipeline::on_deep_stacks;
use fortlift::source::{Options, Sources};
use fortlift::syntax::ast::{Expr, ExprKind, File, StmtKind};
use fortlift::syntax::parse_file;
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn parse(path: &str, text: impl AsRef<[u8]>) -> (File, Vec<Diagnostic>) {
    let read = |path: &str| match path {
        "size.h" => Some(b"#define N 7\n".to_vec()),
        "common.inc" => Some(b"      common /c/ x\n".to_vec()),
        "loop.h" => Some(b"#include \"loop.h\"\n#include \"loop.h\"\n".to_vec()),
        _ => None,
    };
    let options = Options { defines: vec!["GIVEN=3".to_owned()], ..Options::default() };
    parse_file(path, text.as_ref().to_vec(), &mut Sources::default(), &options, &read)
}

/// The logical lines of a valid program, without its `end`.
#[track_caller]
fn lines(path: &str, text: impl AsRef<[u8]>) -> Vec<String> {
    let (file, diagnostics) = parse(path, text);
    assert!(diagnostics.iter().all(|found| found.severity != Severity::Error), "{diagnostics:#?}");
    let texts = file.lines.iter().map(|line| String::from_utf8_lossy(&line.text).trim().to_owned());
    texts.dropping_back(2).collect()
}

/// The line and code of each diagnostic.
fn errors(path: &str, text: &str) -> Vec<(u32, &'static str)> {
    let found = on_deep_stacks(1, || parse(path, text).1).unwrap();
    found.iter().map(|found| (found.span.line, found.code)).sorted().collect()
}

#[test]
fn free_form_joins_and_splits_statements() {
    let text = "x = 1; y = 'a;!&\n  &b' ! c\nca&\n! between\n&ll f(1, &\n2)\nend";
    assert_eq!(lines("a.f90", text), ["x = 1", "y = 'a;!b'", "call f(1,  2)"]);
}

#[test]
fn fixed_form_has_columns_and_no_blanks() {
    let padded = format!("S='AB{}C'", " ".repeat(59));
    let text = format!(
        "C COMMENT\n      D O 10 I = 1, 5\n{:72}SEQ00020\n      S = 'AB\n     +C'\n\tCALL F(4H! ;',\n\t1 2)\n   10 CONTINUE\n      END",
        "      DO 10 J = 1.5"
    );
    assert_eq!(
        lines("a.f", &text),
        ["DO10I=1,5", "DO10J=1.5", &padded, "CALLF(4H! ;',2)", "CONTINUE"]
    );
    let file = parse("a.f", text).0;
    let StmtKind::Do(repeated) = &file.units[0].body[0].kind else { panic!("not a loop") };
    assert!(matches!(repeated.body[0].kind, StmtKind::Assign { .. }));
}

#[test]
fn encodings_and_line_endings_change_nothing() {
    let plain = lines("a.f90", "x = 1 + &\n  2\nend\n");
    assert_eq!(lines("a.f90", b"\xef\xbb\xbfx = 1 + & ! caf\xe9\r\n  2\r\nend"), plain);
    assert_eq!(
        errors("a.f90", "! Read as one line, this is all a comment.\rend\r"),
        [(1, "syntax")]
    );
}

#[test]
fn macros_expand_as_in_both_compilers() {
    let text = r#"#include "size.h"
#define SQUARE(x) ((x)*(x))
#define GNU(a, b) a/**/b
#define NV(a, b) a ## b
#define QUOTE(a) #a
#define INSIDE(a) "a"
#define ALIAS SQUARE
#define SELF SELF + 1
#define CALL(f, ...) call f(__VA_ARGS__)
#define LOOP !$acc loop collapse(GIVEN)
  #if defined(N) && N * 2 > 13 && !defined MISSING && (0 && 1/0) == 0
x = SQUARE(SQUARE(N)) // 'N' /* gone */ ! N
  #elif 1
wrong
  #endif
GNU(a, 1) = NV(b, 2) + ALIAS(2) + SELF + __LINE__
CALL(f, QUOTE(p), &
   INSIDE(q))
LOOP
do; end do
!$acc update self(a(1:N))
end"#;
    assert_eq!(
        lines("a.F90", text),
        [
            "x = ((((7)*(7)))*(((7)*(7)))) // 'N'",
            "a1 = b2 + ((2)*(2)) + SELF + 1 + 16",
            r#"call f("p", "q")"#,
            "loop collapse(3)",
            "do",
            "end do",
            "update self(a(1:7))"
        ]
    );
}

#[test]
fn only_some_files_are_preprocessed_or_cuda() {
    let text = "x = GIVEN\n!@cuf y = 1\ninclude 'common.inc'\nend";
    assert_eq!(lines("a.f90", text), ["x = GIVEN", "common /c/ x"]);
    assert_eq!(lines("a.CUF", text), ["x = 3", "y = 1", "common /c/ x"]);
}

fn grouped(expr: &Expr) -> String {
    match &expr.kind {
        ExprKind::Name(name) => name.key.to_string(),
        ExprKind::Integer(value, _) => { value.0 }.to_string(),
        ExprKind::Real(literal, _) => literal.digits.to_string(),
        ExprKind::Unary(operator, value) => format!("({operator:?} {})", grouped(value)),
        ExprKind::Binary(operator, a, b) => format!("({} {operator:?} {})", grouped(a), grouped(b)),
        ExprKind::DefinedBinary(operator, a, b) => {
            format!("({} {} {})", grouped(a), operator.key, grouped(b))
        }
        ExprKind::Array(_, items) => format!("[{}]", items.iter().map(grouped).join(" ")),
        other => panic!("{other:?}"),
    }
}

#[test]
fn operators_group_as_the_standard_says() {
    for (text, expected) in [
        ("-a**b**c", "(Negate (a Power (b Power c)))"),
        ("-a*b + c", "((Negate (a Multiply b)) Add c)"),
        ("a - b - c", "((a Subtract b) Subtract c)"),
        ("a / -b * c", "((a Divide (Negate b)) Multiply c)"),
        ("a ** -b * c", "((a Power (Negate b)) Multiply c)"),
        (".not. a == b .and. c", "((Not (a Equal b)) And c)"),
        ("a .or. b .and. c .eqv. d", "((a Or (b And c)) Eqv d)"),
        ("a .cross. b + c", "(a cross (b Add c))"),
        ("1.eq.2.d0", "(1 Equal 2.e0)"),
        ("(/ a / b, c // d /)", "[(a Divide b) (c Concat d)]"),
    ] {
        let (file, _) = parse("a.f90", format!("x = {text}\nend"));
        let StmtKind::Assign { value, .. } = &file.units[0].body[0].kind else { panic!("{text}") };
        assert_eq!(grouped(value), expected);
    }
}

#[test]
fn keywords_are_not_reserved() {
    let (file, diagnostics) =
        parse("a.f90", "if(1) = 2\ndo = 3\nreal%end => type\nif (if) then = 1\nend");
    assert_eq!(diagnostics, []);
    let assigns = |stmt: &&_| {
        matches!(
            stmt,
            fortlift::syntax::ast::Stmt {
                kind: StmtKind::Assign { .. } | StmtKind::PointerAssign { .. },
                ..
            }
        )
    };
    assert_eq!(file.units[0].statements().filter(assigns).count(), 4);
}

#[test]
fn each_error_is_reported_once() {
    let text = "program p\nx = (1\nif (x > ) then\n y = 2 +\nelse\nend if\ndo i = 1\nend do\nend do\n!$acc paralel\nend";
    let syntax = |line| (line, "syntax");
    assert_eq!(
        errors("a.f90", text),
        [syntax(2), syntax(3), syntax(4), syntax(7), syntax(9), (10, "unknown-directive")]
    );
    assert_eq!(errors("a.f90", "!$acc data\n!$acc loop\nx = 1\nend"), [(1, "unclosed"), syntax(2)]);
    assert_eq!(
        errors("a.F90", "#if 1 +\n#endif\n#else\n#if 1\nend"),
        [1, 3, 4].map(|line| (line, "preprocessor"))
    );
}

#[test]
fn limits_are_errors() {
    let nested = format!("x = {}1{}\nend", "(".repeat(5000), ")".repeat(5000));
    assert_eq!(errors("a.f90", &nested), [(1, "limit")]);
    assert_eq!(errors("a.f90", &format!("x = 1{}\nend", "+1".repeat(5000))), [(1, "limit")]);
    assert_eq!(errors("a.f90", &"do\n".repeat(5000)), [(251, "limit")]);
    assert_eq!(errors("a.F90", "#include \"loop.h\"\nend"), [(1, "include-cycle")]);
    let doubling = (0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).join("");
    assert_eq!(errors("a.F90", &format!("{doubling}M40\nend")), [(41, "preprocessor")]);
}

#[test]
fn an_early_if_needs_a_directive_that_takes_one() {
    let before = |directive: &str| {
        errors("a.f90", &format!("!$acc if (n > 0) {directive}\ndo i = 1, n\nend do\nend"))
    };
    assert_eq!(before("parallel loop"), []);
    assert_eq!(before("loop"), [(1, "unknown-clause")]);
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Errors are welcome; a panic, or a diagnostic with no line, is not.
    #[test]
    fn damaged_sources_give_located_errors(
        which in any::<prop::sample::Index>(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..20usize, "[ -~\n\t]{0,3}"), 1..6),
    ) {
        let entries = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus")).sort_by_file_name();
        let paths = entries.into_iter().map(|entry| entry.unwrap().path().display().to_string());
        let paths = paths.filter(|path| fortlift::source::is_fortran(path)).collect_vec();
        let path = which.get(&paths);
        let mut text = std::fs::read(path).unwrap();
        for (at, removed, inserted) in edits {
            let at = at.index(text.len());
            text.splice(at..text.len().min(at + removed), inserted.bytes());
        }
        prop_assert!(parse(path, text).1.iter().all(|found| found.span.line > 0));
    }
}
