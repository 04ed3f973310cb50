//! Array assignments, WHERE and FORALL over a few small arrays that overlap in every way.

use fastrand::Rng;

use crate::{Generated, one_of};

const CASES: usize = 40;

const STATE: &str = "\
module state
  implicit none
  type cell
    integer :: x, y
  end type
  integer, target :: a(8), b(-2:5), m(3,3), w(0:3,4)
  type(cell) :: t(4)
  integer :: p(3), n
  integer, allocatable :: h(:)
  integer, pointer :: q(:)
contains
  subroutine reset()
    integer :: i
    a = [3, -1, 4, 1, -5, 9, 2, 6]
    b = [2, 7, -1, 8, 0, 8, -4, 5]
    m = reshape([1, -4, 1, 4, 2, 0, 3, 5, -6], [3, 3])
    w = reshape([(mod(7 * i, 11) - 4, i = 1, 16)], [4, 4])
    t = [(cell(i, 5 - 2 * i), i = 1, 4)]
    p = [3, 1, 2]
    n = 2
    h = [4, 0, -3]
    q => a(2:6:2)
  end subroutine
  subroutine show()
    print '(*(1x,i0))', a, b, m, w, t, p, n, lbound(h), h
  end subroutine
  elemental integer function twist(x, y)
    !$acc routine seq
    integer, intent(in) :: x, y
    twist = 2 * x - y
  end function
  pure function running(x) result(sums)
    !$acc routine seq
    integer, intent(in) :: x(:)
    integer :: sums(size(x)), i
    do i = 1, size(x)
      sums(i) = sum(x(:i))
    end do
  end function
end module
";

/// `V` is a vector of 3, `M` a 3 by 3 matrix, `S` a scalar, `K` and `J` masks of those shapes, and
/// `D` and `E` variables of those shapes.
fn forms(ty: char, is_leaf: bool) -> &'static [&'static str] {
    match (ty, is_leaf) {
        ('D', _) | ('V', true) => &[
            "a(1:3)",
            "a(2:4)",
            "a(n:n+2)",
            "a(6:)",
            "a(3:1:-1)",
            "a(1:5:2)",
            "a(p)",
            "a(p+1)",
            "b(:0)",
            "b(n+1:)",
            "b(5:-1:-3)",
            "m(:,n)",
            "m(:,3)",
            "m(n,:)",
            "m(p,1)",
            "w(1:,n)",
            "w(n,2:)",
            "t(1:3)%x",
            "t(2:)%y",
            "t(4:2:-1)%x",
            "h",
            "h(:)",
            "q",
        ],
        ('E', _) | ('M', true) => {
            &["m", "m(:,:)", "m(3:1:-1,:)", "m(p,p)", "w(1:,:3)", "w(:2,2:)", "w(:2,p)"]
        }
        ('S', true) => {
            &["2", "n", "a(2)", "a(n+1)", "b(0)", "m(2,2)", "w(1,n)", "t(2)%x", "h(1)", "size(h)"]
        }
        ('V', false) => &[
            "(V + V)",
            "(V - S)",
            "(S * V)",
            "(-V)",
            "abs(V)",
            "max(V, V)",
            "merge(V, V, K)",
            "twist(V, V)",
            "twist(S, V)",
            "running(V)",
            "[S, S, S]",
            "[(i * S, i = 1, 3)]",
            "[a(n:n+1), S]",
            "[(a(i:i), i = 4, 2, -1)]",
            "cshift(V, S)",
            "eoshift(V, -1, S)",
            "eoshift(V, n)",
            "sum(M, 1)",
            "sum(M, 2, J)",
            "maxval(M, dim=2)",
            "count(J, 1)",
            "minloc(M, 1)",
            "matmul(M, V)",
            "matmul(V, M)",
            "pack(V, K, V)",
            "unpack(V, K, V)",
            "[maxloc(M), S]",
            "[shape(M), S]",
            "int(0.5 * V)",
        ],
        ('M', false) => &[
            "(M + M)",
            "(M * S)",
            "transpose(M)",
            "matmul(M, M)",
            "spread(V, 1, 3)",
            "spread(V, 2, 3)",
            "cshift(M, 1, 2)",
            "cshift(M, V, 1)",
            "eoshift(M, 1, V, 2)",
            "reshape([V, V, V], [3, 3])",
            "reshape(w(:,2:), shape(m))",
            "merge(M, M, J)",
            "twist(M, S)",
        ],
        ('S', false) => &[
            "(S + S)",
            "sum(V)",
            "sum(M, mask=J)",
            "product(mod(V, 3))",
            "maxval(V)",
            "minval(M)",
            "count(K)",
            "dot_product(V, V)",
            "maxloc(V, 1)",
            "minloc(V, 1, K)",
            "findloc(V, S, 1)",
            "size(pack(V, K))",
            "merge(S, S, any(K))",
            "merge(1, 0, all(J))",
            "iparity(V)",
        ],
        ('K', _) => &["(V > S)", "(V <= V)", "(mod(V, 2) == 0)"],
        ('J', _) => &["(M > S)", "(M /= M)"],
        _ => unreachable!("no form has `{ty}`"),
    }
}

const STATEMENTS: &[&str] = &[
    "D = V",
    "D = V",
    "D = V",
    "D = S",
    "E = M",
    "E = M",
    "n = S",
    "where (K) D = V",
    "where (J) E = M",
    "where (K)\nD = V\nD = V\nelsewhere (K)\nD = S\nelsewhere\nD = V\nend where",
    "where (K)\nwhere (K) D = V\nD = V\nend where",
    "forall (j = 1:3) a(j+1) = a(j) + S",
    "forall (j = 1:3, a(j) > 0) m(j,:) = m(:,j) + D",
    "forall (j = 1:3, k = 1:3, j /= k) m(j,k) = m(k,j) + w(j,k)",
    "forall (j = 1:3, a(j) < 4)\na(j) = a(j+1) + S\nforall (k = j:3) w(k,j) = w(j-1,k) + a(k)\nend forall",
    "if (any(K)) then\nD = V\nelse if (sum(V) > S) then\nE = M\nend if",
    "b(:2) = [V, running(a(:n))]",
];

/// Device code neither reallocates nor prints.
const HOST_STATEMENTS: &[&str] = &[
    "h = [V, S]",
    "h = pack(V, K) + 1",
    "h = h(2:) * S",
    "h = b",
    "h = [(a(:j), j = 1, n + 1)]",
    "t(1:3) = t(p + 1)",
];

fn expand(rng: &mut Rng, form: &str, depth: u8) -> String {
    let part = |letter: char| {
        if !letter.is_ascii_uppercase() {
            return letter.into();
        }
        let is_leaf = depth == 0 || rng.u8(..3) == 0;
        let form = one_of(rng, forms(letter, is_leaf));
        expand(rng, form, depth.saturating_sub(1))
    };
    form.chars().map(part).collect()
}

/// With `regions`, each statement is inside one of those constructs.
pub fn program(rng: &mut Rng, regions: Option<[&str; 2]>) -> Generated {
    let forms = [STATEMENTS, if regions.is_none() { HOST_STATEMENTS } else { &[] }].concat();
    let mut statement = || {
        let form = one_of(rng, &forms);
        // An implied loop must not reuse the index of one around it.
        let statement = loop {
            let statement = expand(rng, form, 2);
            if statement.lines().all(|line| line.matches(", i = ").count() < 2) {
                break statement;
            }
        };
        match regions.map(|regions| one_of(rng, &regions)) {
            Some(region) => {
                format!("!$acc {region} copy(a, b, m, w, t, n, h)\n{statement}\n!$acc end {region}")
            }
            None => statement,
        }
    };
    let cases: Vec<_> = (0..CASES).map(|_| statement()).collect();
    let body: String =
        cases.iter().map(|case| format!("call reset()\n{case}\ncall show()\n")).collect();
    Generated {
        source: format!(
            "{STATE}program arrays\nuse state\nimplicit none\ninteger :: i, j, k\n{body}end\n"
        ),
        cases,
    }
}
