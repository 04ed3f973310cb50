//! Elemental intrinsics of numbers. Transcendental functions are the C library's, as gfortran's are.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use crate::memory::{Complex, Complex32, Complex64, Int, Scalar, Var};

/// An integer, real or complex number.
pub trait Number:
    Copy + PartialEq + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;

    /// `1 / self`
    fn reciprocal(self) -> Self;
}

/// An integer or a real.
pub trait Ordered: Number + PartialOrd + Div<Output = Self> + Rem<Output = Self> {
    const HUGE: Self;
    const LOWEST: Self;

    fn magnitude(self) -> Self;
    fn has_minus_sign(self) -> bool;
    fn larger(self, other: Self) -> Self;
    fn smaller(self, other: Self) -> Self;
}

macro_rules! integers {
    ($($ty:ty)*) => {$(
        impl Number for $ty {
            const ZERO: Self = 0;
            const ONE: Self = 1;

            fn reciprocal(self) -> Self {
                if self == 1 || self == -1 { self } else { 0 }
            }
        }

        impl Ordered for $ty {
            const HUGE: Self = <$ty>::MAX;
            const LOWEST: Self = <$ty>::MIN;

            #[inline]
            fn magnitude(self) -> Self { self.wrapping_abs() }
            #[inline]
            fn has_minus_sign(self) -> bool { self < 0 }
            #[inline]
            fn larger(self, other: Self) -> Self { if self < other { other } else { self } }
            #[inline]
            fn smaller(self, other: Self) -> Self { if other < self { other } else { self } }
        }
    )*};
}
integers!(i8 i16 i32 i64);

/// Declares a trait of C library functions, implements it for each type, and gives each function
/// a generic form. A row is the Fortran name, its arguments, and the C name for each type.
macro_rules! c_functions {
    ($(#[$doc:meta])* $trait:ident: $bound:ident for $types:tt { $($name:ident $arguments:tt $symbols:tt;)* }) => {
        $(#[$doc])*
        pub trait $trait: $bound {
            $(c_functions!(@declare $name $arguments);)*
        }
        $(c_functions!(@generic $trait $name $arguments);)*
        c_functions!(@each $trait $types { $($name $arguments $symbols)* });
    };
    (@declare $name:ident ($($argument:ident),*)) => {
        fn $name($($argument: Self),*) -> Self;
    };
    (@generic $trait:ident $name:ident ($($argument:ident),*)) => {
        #[inline]
        pub fn $name<T: $trait>($($argument: T),*) -> T {
            T::$name($($argument),*)
        }
    };
    (@each $trait:ident [] $rows:tt) => {};
    (@each $trait:ident [$ty:ty $(, $types:ty)*] { $($name:ident $arguments:tt [$symbol:ident $($symbols:ident)*])* }) => {
        impl $trait for $ty {
            $(c_functions!(@method $ty, $name $arguments $symbol);)*
        }
        c_functions!(@each $trait [$($types),*] { $($name $arguments [$($symbols)*])* });
    };
    (@method $ty:ty, $name:ident ($($argument:ident),*) $symbol:ident) => {
        #[inline]
        fn $name($($argument: Self),*) -> Self {
            // SAFETY: this is the C library's signature, and the function takes any value.
            unsafe extern "C" {
                safe fn $symbol($($argument: $ty),*) -> $ty;
            }
            $symbol($($argument),*)
        }
    };
}

c_functions! {
    /// A real or a complex number.
    Floating: Number for [f32, f64, Complex32, Complex64] {
        acos(x) [acosf acos cacosf cacos];
        acosh(x) [acoshf acosh cacoshf cacosh];
        asin(x) [asinf asin casinf casin];
        asinh(x) [asinhf asinh casinhf casinh];
        atan(x) [atanf atan catanf catan];
        atanh(x) [atanhf atanh catanhf catanh];
        cos(x) [cosf cos ccosf ccos];
        cosh(x) [coshf cosh ccoshf ccosh];
        exp(x) [expf exp cexpf cexp];
        log(x) [logf log clogf clog];
        pow(x, y) [powf pow cpowf cpow];
        sin(x) [sinf sin csinf csin];
        sinh(x) [sinhf sinh csinhf csinh];
        tan(x) [tanf tan ctanf ctan];
        tanh(x) [tanhf tanh ctanhf ctanh];
    }
}

c_functions! {
    /// A real, with the functions that complex numbers lack.
    Special: Real for [f32, f64] {
        atan2(y, x) [atan2f atan2];
        bessel_j0(x) [j0f j0];
        bessel_j1(x) [j1f j1];
        bessel_y0(x) [y0f y0];
        bessel_y1(x) [y1f y1];
        erf(x) [erff erf];
        erfc(x) [erfcf erfc];
        gamma(x) [tgammaf tgamma];
        hypot(x, y) [hypotf hypot];
        log10(x) [log10f log10];
        log_gamma(x) [lgammaf lgamma];
    }
}

// SAFETY: these are the C library's signatures, and the functions take any value.
unsafe extern "C" {
    safe fn csqrtf(z: Complex32) -> Complex32;
    safe fn csqrt(z: Complex64) -> Complex64;
    safe fn jn(order: i32, x: f64) -> f64;
    safe fn yn(order: i32, x: f64) -> f64;
    safe fn scalbn(x: f64, exponent: i32) -> f64;
    safe fn frexp(x: f64, exponent: &mut i32) -> f64;
}

pub trait Root: Number {
    fn root(self) -> Self;
}

pub trait Real: Ordered + Root {
    const DIGITS: i32;
    const TINY: Self;

    fn double(self) -> f64;
    fn from_double(value: f64) -> Self;
    fn step(self, is_upward: bool) -> Self;
}

macro_rules! reals {
    ($($ty:ident $complex_root:ident)*) => {$(
        impl Number for $ty {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            #[inline]
            fn reciprocal(self) -> Self { 1.0 / self }
        }

        impl Ordered for $ty {
            const HUGE: Self = $ty::MAX;
            const LOWEST: Self = $ty::MIN;

            #[inline]
            fn magnitude(self) -> Self { self.abs() }
            #[inline]
            fn has_minus_sign(self) -> bool { self.is_sign_negative() }
            #[inline]
            fn larger(self, other: Self) -> Self { self.max(other) }
            #[inline]
            fn smaller(self, other: Self) -> Self { self.min(other) }
        }

        impl Root for $ty {
            #[inline]
            fn root(self) -> Self { self.sqrt() }
        }

        impl Real for $ty {
            const DIGITS: i32 = $ty::MANTISSA_DIGITS as i32;
            const TINY: Self = $ty::MIN_POSITIVE;

            #[inline]
            fn double(self) -> f64 { self.into() }
            #[inline]
            fn from_double(value: f64) -> Self { value as Self }
            fn step(self, is_upward: bool) -> Self { if is_upward { self.next_up() } else { self.next_down() } }
        }

        impl Number for Complex<$ty> {
            const ZERO: Self = Self::new(0.0, 0.0);
            const ONE: Self = Self::new(1.0, 0.0);

            fn reciprocal(self) -> Self { divide(Self::new(1.0, 0.0), self) }
        }

        impl Root for Complex<$ty> {
            #[inline]
            fn root(self) -> Self { $complex_root(self) }
        }
    )*};
}
reals!(f32 csqrtf f64 csqrt);

#[inline]
pub fn sqrt<T: Root>(x: T) -> T {
    x.root()
}

/// `x ** n`, by repeated squaring.
#[inline]
pub fn powi<T: Number>(x: T, n: impl Int) -> T {
    let (mut base, mut left) = (x, n.wide().unsigned_abs());
    let mut power = if left % 2 == 1 { x } else { T::ONE };
    while left > 1 {
        left /= 2;
        base = base * base;
        if left % 2 == 1 {
            power = power * base;
        }
    }
    if n.wide() < 0 { power.reciprocal() } else { power }
}

#[inline]
pub fn abs<T: Ordered>(a: T) -> T {
    a.magnitude()
}

#[inline]
pub fn max<T: Ordered>(a: T, b: T) -> T {
    a.larger(b)
}

#[inline]
pub fn min<T: Ordered>(a: T, b: T) -> T {
    a.smaller(b)
}

/// `max` and `min` pass over a NaN, which takes several instructions that each turn of a loop would
/// wait for. A running extreme seldom changes, so these test for that first.
macro_rules! running_extremes {
    ($($function:ident, $method:ident: $extreme:ident unless $is_no_better:tt;)*) => {$(
        #[inline]
        pub fn $function<T: Ordered>(so_far: T, next: T) -> T {
            if next $is_no_better so_far {
                return so_far;
            }
            seldom();
            $extreme(so_far, next)
        }

        impl<T: Ordered + Scalar<Value = T>> Var<T> {
            #[inline]
            pub fn $method(&self, next: T) {
                if next $is_no_better self.get() {
                    return;
                }
                seldom();
                self.set($extreme(self.get(), next));
            }
        }
    )*};
}
running_extremes! {
    running_max, keep_max: max unless <=;
    running_min, keep_min: min unless >=;
}

#[cold]
#[inline]
fn seldom() {}

#[inline]
pub fn sign<T: Ordered>(a: T, b: T) -> T {
    if b.has_minus_sign() { -a.magnitude() } else { a.magnitude() }
}

#[inline]
pub fn dim<T: Ordered>(x: T, y: T) -> T {
    if x > y { x - y } else { T::ZERO }
}

#[inline]
#[track_caller]
pub fn modulo<T: Ordered>(a: T, p: T) -> T {
    let remainder = a % p;
    match remainder == T::ZERO {
        true => sign(T::ZERO, p),
        false if (remainder < T::ZERO) != (p < T::ZERO) => remainder + p,
        false => remainder,
    }
}

#[inline]
pub fn aint<T: Real>(a: T) -> T {
    T::from_double(a.double().trunc())
}

#[inline]
pub fn anint<T: Real>(a: T) -> T {
    T::from_double(a.double().round())
}

macro_rules! roundings {
    ($($name:ident $wide:ident $method:ident;)*) => {$(
        #[inline]
        pub fn $name(a: impl Real) -> i32 {
            $wide(a) as i32
        }

        #[inline]
        pub fn $wide(a: impl Real) -> i64 {
            a.double().$method() as i64
        }
    )*};
}
roundings! { nint nint_i64 round; floor floor_i64 floor; ceiling ceiling_i64 ceil; }

#[inline]
pub fn isnan(x: impl Real) -> bool {
    x.double().is_nan()
}

pub fn bessel_jn<T: Real>(n: impl Int, x: T) -> T {
    T::from_double(jn(n.wide() as i32, x.double()))
}

pub fn bessel_yn<T: Real>(n: impl Int, x: T) -> T {
    T::from_double(yn(n.wide() as i32, x.double()))
}

pub fn exponent(x: impl Real) -> i32 {
    let mut exponent = 0;
    frexp(x.double(), &mut exponent);
    if x.double().is_finite() { exponent } else { i32::MAX }
}

pub fn fraction<T: Real>(x: T) -> T {
    T::from_double(if x.double().is_finite() { frexp(x.double(), &mut 0) } else { f64::NAN })
}

pub fn scale<T: Real>(x: T, i: impl Int) -> T {
    T::from_double(scalbn(x.double(), i.wide() as i32))
}

pub fn spacing<T: Real>(x: T) -> T {
    match x.double() {
        0.0 => T::TINY,
        value if value.is_finite() => max(scale(T::ONE, exponent(x) - T::DIGITS), T::TINY),
        _ => T::from_double(f64::NAN),
    }
}

pub fn nearest<T: Real>(x: T, s: impl Real) -> T {
    x.step(!s.has_minus_sign())
}

#[inline]
pub fn cabs<T: Special>(z: Complex<T>) -> T {
    hypot(z.re, z.im)
}

#[inline]
pub fn conjg<T: Real>(z: Complex<T>) -> Complex<T> {
    Complex::new(z.re, -z.im)
}

/// Complex division by Smith's method, which does not overflow needlessly.
#[inline]
pub fn divide<T: Real>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    if abs(b.re) < abs(b.im) {
        let ratio = b.re / b.im;
        let divisor = b.re * ratio + b.im;
        Complex::new((a.re * ratio + a.im) / divisor, (a.im * ratio - a.re) / divisor)
    } else {
        let ratio = b.im / b.re;
        let divisor = b.im * ratio + b.re;
        Complex::new((a.im * ratio + a.re) / divisor, (a.im - a.re * ratio) / divisor)
    }
}

#[inline]
pub fn complex32<T: Real>(z: Complex<T>) -> Complex32 {
    Complex::new(z.re.double() as f32, z.im.double() as f32)
}

#[inline]
pub fn complex64<T: Real>(z: Complex<T>) -> Complex64 {
    Complex::new(z.re.double(), z.im.double())
}

#[inline]
fn width<I: Int>(_: I) -> i64 {
    size_of::<I>() as i64 * 8
}

/// The lowest `count` bits.
#[inline]
fn low(bits: u64, count: i64) -> u64 {
    bits & !u64::MAX.unbounded_shl(count as u32)
}

#[inline]
fn bits<I: Int>(i: I) -> u64 {
    low(i.wide() as u64, width(i))
}

#[inline]
pub fn shiftl<I: Int>(i: I, shift: impl Int) -> I {
    I::narrow(bits(i).unbounded_shl(shift.wide() as u32) as i64)
}

#[inline]
pub fn shiftr<I: Int>(i: I, shift: impl Int) -> I {
    I::narrow(bits(i).unbounded_shr(shift.wide() as u32) as i64)
}

#[inline]
pub fn shifta<I: Int>(i: I, shift: impl Int) -> I {
    I::narrow(i.wide().unbounded_shr(shift.wide() as u32))
}

#[inline]
pub fn ishft<I: Int>(i: I, shift: impl Int) -> I {
    if shift.wide() >= 0 { shiftl(i, shift) } else { shiftr(i, -shift.wide()) }
}

pub fn ishftc<I: Int>(i: I, shift: impl Int, size: impl Int) -> I {
    let (size, field) = (size.wide().max(1), low(bits(i), size.wide()));
    let shift = shift.wide().rem_euclid(size);
    let rotated = low(field << shift | field.unbounded_shr((size - shift) as u32), size);
    I::narrow((bits(i) ^ field | rotated) as i64)
}

#[inline]
pub fn btest(i: impl Int, pos: impl Int) -> bool {
    shiftr(i, pos).wide() & 1 == 1
}

#[inline]
pub fn ibset<I: Int>(i: I, pos: impl Int) -> I {
    I::narrow(i.wide() | shiftl(1_i64, pos))
}

#[inline]
pub fn ibclr<I: Int>(i: I, pos: impl Int) -> I {
    I::narrow(i.wide() & !shiftl(1_i64, pos))
}

#[inline]
pub fn ibits<I: Int>(i: I, pos: impl Int, len: impl Int) -> I {
    I::narrow(low(bits(shiftr(i, pos)), len.wide()) as i64)
}

#[inline]
pub fn popcnt(i: impl Int) -> i32 {
    bits(i).count_ones() as i32
}

#[inline]
pub fn leadz(i: impl Int) -> i32 {
    (i64::from(bits(i).leading_zeros()) - 64 + width(i)) as i32
}

#[inline]
pub fn trailz(i: impl Int) -> i32 {
    i64::from(bits(i).trailing_zeros()).min(width(i)) as i32
}
