//! Source trees, `fortlift.toml`, and keeping a translation up to date.

mod common;

use common::{Finished, Folder};

const MODULE: &str = "module physics
contains
  ! Doubles a value.
  integer function twice(n)
    twice = 2 * n
  end function

  integer function third(n)
    third = n / 3
  end function
end module
";
const MAIN: &str = "program model\n  use physics\n  print '(i0)', twice(21) + third(2)\nend\n";

fn translated() -> Folder {
    let folder = Folder::with(&[("src/physics.f90", MODULE), ("src/main.f90", MAIN)]);
    folder.fortlift("translate src -o out").with_status(0);
    folder
}

#[test]
fn a_translation_builds_with_cargo_alone() {
    let folder = translated();
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.current_dir(folder.path("out")).args(["run", "--quiet"]);
    cargo.env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/translated"));
    assert_eq!(Finished::from(cargo.output().unwrap()).with_status(0).stdout, "42\n");
}

#[test]
fn a_foreign_file_stops_everything_unless_forced() {
    let folder = Folder::with(&[
        ("src/physics.f90", MODULE),
        ("src/main.f90", MAIN),
        ("out/Cargo.toml", "mine"),
    ]);
    assert_eq!(
        folder.fortlift("translate src -o out --format json").with_status(2).first_error().0,
        "foreign-file"
    );
    assert_eq!(folder.read("out/Cargo.toml"), "mine");
    assert!(!folder.path("out/src").exists());
    folder.fortlift("translate src -o out --force").with_status(0);
    assert!(folder.read("out/Cargo.toml").contains("name = \"model\""));
}

#[test]
fn a_failed_translation_leaves_the_old_one() {
    let folder = translated();
    let before = folder.read("out/src/physics.rs");
    folder.edit("src/physics.f90", "2 * n", "5 * (n");
    folder.fortlift("translate src -o out").with_status(2);
    assert_eq!(folder.read("out/src/physics.rs"), before);
}

#[test]
fn hand_edits_are_merged_and_conflicts_are_shown() {
    let folder = translated();
    folder.edit("out/src/physics.rs", "n / 3", "n / 3 /* mine */");
    folder.fortlift("translate src -o out --check").with_status(0);
    folder.edit("src/physics.f90", "2 * n", "5 * n");
    folder.fortlift("translate src -o out --check").with_status(1);
    folder.fortlift("translate src -o out").with_status(0);
    let merged = folder.read("out/src/physics.rs");
    assert!(merged.contains("5 * n") && merged.contains("/* mine */"), "{merged}");

    folder.edit("src/physics.f90", "n / 3", "n / 4");
    let refusal = folder.fortlift("translate src -o out").with_status(2).stderr;
    assert!(refusal.contains("/* mine */") && refusal.contains("n / 4"), "{refusal}");
    assert_eq!(folder.read("out/src/physics.rs"), merged);
    folder.fortlift("translate src -o out --mark-conflicts").with_status(1);
    let marked = folder.read("out/src/physics.rs");
    assert!(
        ["<<<<<<<", "/* mine */", "n / 4"].iter().all(|part| marked.contains(part)),
        "{marked}"
    );
}

#[test]
fn a_module_that_goes_takes_its_file_unless_that_was_edited() {
    for is_edited in [false, true] {
        let folder = translated();
        if is_edited {
            folder.edit("out/src/physics.rs", "n / 3", "n / 7");
        }
        folder.write("src/main.f90", "program model\nend\n");
        folder.fortlift("translate src -o out").with_status(if is_edited { 2 } else { 0 });
        assert_eq!(folder.path("out/src/physics.rs").exists(), is_edited);
    }
}

#[test]
fn a_new_comment_changes_only_itself_and_the_source_map() {
    let folder = translated();
    let before = folder.read("out/src/physics.rs");
    folder.edit("src/physics.f90", "    twice =", "    ! Exact.\n    twice =");
    let changed = folder.fortlift("translate src -o out --format json").with_status(0).json();
    assert_eq!(changed["changed"], serde_json::json!(["src/physics.rs", "src/source_map.rs"]));
    assert_eq!(folder.read("out/src/physics.rs").replace("    // Exact.\n", ""), before);
}

#[test]
fn review_shows_cause_and_effect_and_obeys_the_answers() {
    let folder = translated();
    folder.edit("src/main.f90", "21", "22");
    folder.edit("src/physics.f90", "n / 3", "n / 4");
    let shown = folder.fortlift("review src -o out --reject").with_status(1).stdout;
    let order = ["b/src/main.f90", "b/src/main.rs", "b/src/physics.f90", "b/src/physics.rs"]
        .map(|name| shown.find(name).expect(name));
    assert!(order.is_sorted(), "{shown}");

    Finished::from(folder.command("review src -o out").write_stdin("n\ny\n").output().unwrap())
        .with_status(1);
    assert!(folder.read("out/src/main.rs").contains("21"));
    assert!(folder.read("out/src/physics.rs").contains("n / 4"));
    folder.fortlift("review src -o out --accept").with_status(0);
    folder.fortlift("translate src -o out --check").with_status(0);
}

#[test]
fn a_tree_with_several_programs_needs_a_choice() {
    let folder = Folder::with(&[
        ("lib/physics.f90", MODULE),
        ("a b/model.f90", MAIN),
        ("old/deck.f", "      CALL GREET\n      END\n"),
        ("old/greet.f", "      SUBROUTINE GREET\n      PRINT '(A)', 'old'\n      END\n"),
        ("new/greet.f90", "subroutine greet\n  broken (\nend\n"),
    ]);
    assert!(folder.fortlift("run .").with_status(2).stderr.contains("--program"));
    assert_eq!(folder.fortlift("run . --program model").with_status(0).stdout, "42\n");
    assert_eq!(folder.fortlift("run . --program deck").with_status(0).stdout, "old\n");
}

#[test]
fn settings_come_from_the_project_file_and_compile_commands() {
    let program = "#include \"n.h\"\ncharacter(9) word\ncall getarg(1, word)\nprint '(3i2,1x,a)', N, M, kind(1.0), trim(word)\nend\n";
    let commands = r#"[{"directory": ".", "file": "p.F90", "command": "nvfortran -r8 -D M=2 -Ihead -c p.F90"}]"#;
    let settings = "compile-commands = 'compile_commands.json'\n[run]\narguments = ['word']\n";
    let folder = Folder::with(&[
        ("app/p.F90", program),
        ("app/head/n.h", "#define N 1\n"),
        ("app/compile_commands.json", commands),
        ("app/fortlift.toml", settings),
    ]);
    assert_eq!(folder.fortlift("run app").with_status(0).stdout, " 1 2 8 word\n");
    assert_eq!(folder.fortlift("run app -- other").with_status(0).stdout, " 1 2 8 other\n");
    folder.edit("app/fortlift.toml", "arguments", "argumnets");
    assert!(folder.fortlift("run app").with_status(2).stderr.contains("argumnets"));
}

#[test]
fn sources_without_a_main_program_become_a_library() {
    let folder = Folder::with(&[("physics.f90", MODULE)]);
    folder.fortlift("translate physics.f90 -o out").with_status(0);
    assert!(folder.read("out/src/lib.rs").contains("pub mod physics;"));
    folder.fortlift("run physics.f90").with_status(2);
}

#[test]
fn run_passes_on_stdin_and_the_exit_status() {
    let folder = Folder::with(&[("p.f90", "read *, n\nprint '(i0)', n + 1\nstop 7\nend\n")]);
    let finished =
        Finished::from(folder.command("run p.f90").write_stdin("41\n").output().unwrap());
    assert_eq!(finished.with_status(7).stdout, "42\n");
}

#[test]
fn errors_show_the_macro_and_the_include_behind_them() {
    let folder = Folder::with(&[
        ("p.F90", "#define BAD(x) (x +)\n#include \"body.h\"\nend\n"),
        ("body.h", "y = BAD(1)\n"),
    ]);
    insta::assert_snapshot!(folder.fortlift("check p.F90").with_status(2).stderr, @r#"
    error[syntax]: expected an expression, found `)`
     --> body.h:1:1
      |
    1 | y = BAD(1)
      | ^^^^^^^^^^
      |
     ::: p.F90:1:1
      |
    1 | #define BAD(x) (x +)
      | -------------------- the line uses this macro
      |
     ::: p.F90:2:1
      |
    2 | #include "body.h"
      | ----------------- included from here
    "#);
}

#[test]
fn a_missing_file_or_tool_has_its_own_status() {
    let folder = Folder::with(&[("p.f90", "end\n")]);
    assert!(
        folder
            .fortlift("check q.f90 --format json")
            .with_status(2)
            .first_error()
            .2
            .contains("q.f90")
    );
    for (command, variable) in
        [("run p.f90", "RUSTC"), ("verify p.f90", "FORTLIFT_GFORTRAN"), ("doctor", "CXX")]
    {
        Finished::from(
            folder.command(command).env(variable, folder.path("absent")).output().unwrap(),
        )
        .with_status(3);
    }
}

#[test]
fn chosen_procedures_become_a_library_for_the_rest_of_the_fortran() {
    let state = "module state
  type column
    real(8), allocatable :: t(:)
    character(:), allocatable :: name
    integer, private :: steps = 0
  end type
  real(8), allocatable :: weight(:)
  integer :: calls = 0
contains
  subroutine count(c)
    type(column) :: c
    c%steps = c%steps + 1
  end subroutine
  integer function steps(c)
    type(column) :: c
    steps = c%steps
  end function
end module
";
    let physics = "module physics
  use state
contains
  subroutine heat(columns, rate, tag)
    type(column), intent(inout) :: columns(:)
    real(8), intent(in), optional :: rate
    character(*), intent(in) :: tag
    do i = 1, size(columns)
      if (present(rate)) columns(i)%t = columns(i)%t + rate * weight
      columns(i)%name = tag // '!'
      call count(columns(i))
    end do
    calls = calls + 1
    print '(a)', tag
  end subroutine
  real(8) function total(row)
    real(8) :: row(0:)
    total = 0
    !$acc parallel loop reduction(+:total)
    do i = 0, ubound(row, 1)
      total = total + i * row(i)
      row(i) = -row(i)
    end do
  end function
  subroutine unsized(a)
    real :: a(*)
  end subroutine
end module
";
    let main = "use physics
type(column) :: c(2)
real(8) :: grid(2, 3) = 2
real(16) :: untranslatable = 1
weight = [1, 2]
allocate(c(1)%t(0:1), c(2)%t(2), source=1d0)
print '(a)', 'start'
call heat(c, 0.5d0, 'first')
call heat(c(2:), tag='second')
print '(4f4.1,3i2,2(1x,a))', c(1)%t, c(2)%t, lbound(c(1)%t), steps(c(2)), calls, c(1)%name, c(2)%name
x = total(grid(2, :))
print '(7f5.1)', x, grid
end
";
    let folder =
        Folder::with(&[("state.f90", state), ("physics.f90", physics), ("main.f90", main)]);
    let warnings = folder
        .fortlift("translate state.f90 physics.f90 main.f90 --only physics -o out")
        .with_status(0)
        .stderr;
    assert!(warnings.contains("keep the Fortran `unsized`"), "{warnings}");
    assert!(!folder.read("out/fortran/physics.f90").contains("rate * weight"));
    let shell = |script: &str| {
        let mut shell = std::process::Command::new("sh");
        shell.current_dir(folder.path("")).args(["-ec", script]).env("FORTLIFT_DEVICE", "cpu");
        shell.env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/translated"));
        Finished::from(shell.output().unwrap()).with_status(0).stdout
    };
    let mixed = shell(
        "cargo build --quiet --manifest-path out/Cargo.toml
         cd out/fortran
         gfortran fortlift_bridge.f90 state.f90 physics.f90 ../../main.f90 $CARGO_TARGET_DIR/debug/libtranslated.a -ldl -lpthread
         ./a.out",
    );
    assert_eq!(mixed, shell("gfortran state.f90 physics.f90 main.f90; ./a.out"));
    assert!(mixed.ends_with("  6.0  2.0 -2.0  2.0 -2.0  2.0 -2.0\n"), "{mixed}");
}

#[test]
fn cuda_fortran_is_known_by_its_text() {
    let kernel = "module k\ncontains\nattributes (global) subroutine mark(a)\ninteger :: a(*)\na(threadIdx%x) = 7\nend subroutine\nend module\n";
    let helper = "subroutine say\n!@cuf print '(a)', 'cuda'\nend\n";
    let main = "use k\ninteger, device :: d(2)\ninteger :: h(2)\ncall mark<<<1, 2>>>(d)\nh = d\nprint '(2i2)', h\ncall say\nend\n";
    let plain = "#ifdef _CUDA\nuse cudafor\n#endif\nprint '(a)', '<<<'\ncall say\nend\n";
    let folder = Folder::with(&[
        ("k.f90", kernel),
        ("say.f90", helper),
        ("gpu.f90", main),
        ("plain.F90", plain),
    ]);
    assert_eq!(folder.fortlift("run . --program gpu").with_status(0).stdout, " 7 7\ncuda\n");
    assert_eq!(folder.fortlift("run . --program plain").with_status(0).stdout, "<<<\n");
}

#[test]
fn fragments_are_neither_programs_nor_files_of_their_own() {
    let folder = Folder::with(&[
        ("m.f90", "module m\ninteger :: n = 3\ncontains\ninclude 'parts/show.f90'\nend module\n"),
        ("parts/show.f90", "subroutine show\nimplicit none\nprint '(i0)', n\nend subroutine\n"),
        ("main.f90", "use m\ncall show\nend\n"),
        ("snippet.f90", "x = 1\n"),
    ]);
    assert_eq!(folder.fortlift("run .").with_status(0).stdout, "3\n");
    folder.fortlift("check . --exclude main.f90 --exclude snippet.f90").with_status(0);
}

#[test]
fn a_file_that_does_not_parse_stops_only_a_program_that_needs_it() {
    let folder = Folder::with(&[
        ("main.f90", "program model\ncall advance(1)\nend program\n"),
        ("advance.f90", "subroutine advance(n)\nend subroutine\n"),
        ("draft.f90", "subroutine draft(n,, m)\nend subroutine\n"),
    ]);
    let warnings = folder.fortlift("check .").with_status(0).stderr;
    assert!(warnings.contains("draft.f90:1") && warnings.contains("left out"), "{warnings}");
    assert_eq!(folder.fortlift("check . --exclude draft.f90").with_status(0).stderr, "");

    folder.edit("advance.f90", "(n)", "(n,)");
    for arguments in ["check .", "check . --exclude draft.f90"] {
        let errors = folder.fortlift(arguments).with_status(2).stderr;
        assert!(errors.contains("advance.f90:1") && !errors.contains("draft"), "{errors}");
    }
    let errors = folder.fortlift("check . --exclude main.f90").with_status(2).stderr;
    assert!(errors.contains("error[syntax]"), "{errors}");
}

#[test]
fn a_tie_between_two_definitions_is_reported() {
    let folder = Folder::with(&[
        ("physics_1.f90", &MODULE.replace("2 * n", "3 * n")),
        ("physics_2.f90", MODULE),
        ("main_2.f90", MAIN),
    ]);
    let run = folder.fortlift("run .").with_status(0);
    assert_eq!(run.stdout, "42\n");
    assert!(run.stderr.contains("from physics_2.f90, but physics_1.f90"), "{}", run.stderr);
    assert_eq!(folder.fortlift("run . --exclude physics_1.f90").with_status(0).stderr, "");
}
