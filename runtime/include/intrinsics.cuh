
// Fortran's elemental intrinsics, complex numbers and characters.
#ifdef __CUDACC__
#define FORTLIFT_LIBM(name) ::name
#else
#define FORTLIFT_LIBM(name) __builtin_##name
#endif

namespace fortlift {

#define FORTLIFT_UNARY(name, c_name) \
  FORTLIFT_INLINE float name(float x) { return FORTLIFT_LIBM(c_name##f)(x); } \
  FORTLIFT_INLINE double name(double x) { return FORTLIFT_LIBM(c_name)(x); }
#define FORTLIFT_BINARY(name, c_name) \
  FORTLIFT_INLINE float name(float x, float y) { return FORTLIFT_LIBM(c_name##f)(x, y); } \
  FORTLIFT_INLINE double name(double x, double y) { return FORTLIFT_LIBM(c_name)(x, y); }

FORTLIFT_UNARY(abs, fabs) FORTLIFT_UNARY(sqrt, sqrt) FORTLIFT_UNARY(exp, exp) FORTLIFT_UNARY(log, log)
FORTLIFT_UNARY(log10, log10) FORTLIFT_UNARY(sin, sin) FORTLIFT_UNARY(cos, cos) FORTLIFT_UNARY(tan, tan)
FORTLIFT_UNARY(asin, asin) FORTLIFT_UNARY(acos, acos) FORTLIFT_UNARY(atan, atan) FORTLIFT_UNARY(sinh, sinh)
FORTLIFT_UNARY(cosh, cosh) FORTLIFT_UNARY(tanh, tanh) FORTLIFT_UNARY(asinh, asinh) FORTLIFT_UNARY(acosh, acosh)
FORTLIFT_UNARY(atanh, atanh) FORTLIFT_UNARY(erf, erf) FORTLIFT_UNARY(erfc, erfc) FORTLIFT_UNARY(gamma, tgamma)
FORTLIFT_UNARY(log_gamma, lgamma) FORTLIFT_UNARY(aint, trunc) FORTLIFT_UNARY(anint, round)
FORTLIFT_UNARY(round_down, floor) FORTLIFT_UNARY(round_up, ceil) FORTLIFT_UNARY(bessel_j0, j0)
FORTLIFT_UNARY(bessel_j1, j1) FORTLIFT_UNARY(bessel_y0, y0) FORTLIFT_UNARY(bessel_y1, y1)
FORTLIFT_BINARY(atan2, atan2) FORTLIFT_BINARY(hypot, hypot) FORTLIFT_BINARY(mod, fmod)
FORTLIFT_BINARY(sign, copysign) FORTLIFT_BINARY(pow, pow) FORTLIFT_BINARY(max, fmax) FORTLIFT_BINARY(min, fmin)
FORTLIFT_BINARY(next_after, nextafter)

template <class T> concept Integer = is_same<T, int8> || is_same<T, int16> || is_same<T, int> || is_same<T, int64>;

template <class T> FORTLIFT_INLINE constexpr T huge() {
  if constexpr (is_same<T, float>) return 3.40282347e38f;
  else if constexpr (is_same<T, double>) return 1.7976931348623157e308;
  else return T((Word(1) << (8 * sizeof(T) - 1)) - 1);
}
template <class T> FORTLIFT_INLINE constexpr T tiny() { return sizeof(T) == 4 ? 1.17549435e-38f : 2.2250738585072014e-308; }
template <class T> FORTLIFT_INLINE constexpr T epsilon() { return sizeof(T) == 4 ? 0x1p-23 : 0x1p-52; }
template <class T> FORTLIFT_INLINE T infinity() { return T(transfer<float>(0x7f800000)); }
template <class T> FORTLIFT_INLINE T not_a_number() { return T(transfer<float>(0x7fc00000)); }

template <Integer T> FORTLIFT_INLINE constexpr T abs(T a) { return a < 0 ? -a : a; }
template <Integer A, Integer B> FORTLIFT_INLINE constexpr auto max(A a, B b) { return a > b ? a : b; }
template <Integer A, Integer B> FORTLIFT_INLINE constexpr auto min(A a, B b) { return a < b ? a : b; }
template <class T, class... Rest> FORTLIFT_INLINE constexpr T max(T a, Same<T> b, Same<T> c, Rest... rest) { return max(T(max(a, b)), c, rest...); }
template <class T, class... Rest> FORTLIFT_INLINE constexpr T min(T a, Same<T> b, Same<T> c, Rest... rest) { return min(T(min(a, b)), c, rest...); }
template <Integer A, Integer B> FORTLIFT_INLINE constexpr A sign(A a, B b) { return b < 0 ? -abs(a) : abs(a); }
template <Integer A, Integer B> FORTLIFT_INLINE constexpr auto mod(A a, B p) { return a % p; }
template <class T> FORTLIFT_INLINE constexpr T modulo(T a, Same<T> p) {
  const T rest = mod(a, p);
  return rest != 0 && (rest < 0) != (p < 0) ? rest + p : rest;
}
template <class T> FORTLIFT_INLINE constexpr T dim(T x, Same<T> y) { return x > y ? x - y : 0; }
template <class T> FORTLIFT_INLINE bool isnan(T x) { return x != x; }
template <class I = int, class T> FORTLIFT_INLINE I nint(T x) { return I(anint(x)); }
template <class I = int, class T> FORTLIFT_INLINE I floor(T x) { return I(round_down(x)); }
template <class I = int, class T> FORTLIFT_INLINE I ceiling(T x) { return I(round_up(x)); }
template <class T> FORTLIFT_INLINE T bessel_jn(int n, T x) { return FORTLIFT_LIBM(jn)(n, x); }
template <class T> FORTLIFT_INLINE T bessel_yn(int n, T x) { return FORTLIFT_LIBM(yn)(n, x); }
template <class T> FORTLIFT_INLINE T scale(T x, int i) { return FORTLIFT_LIBM(scalbn)(double(x), i); }
template <class T> FORTLIFT_INLINE int exponent(T x) {
  int power;
  FORTLIFT_LIBM(frexp)(double(x), &power);
  return power;
}
template <class T> FORTLIFT_INLINE T fraction(T x) { return scale(x, -exponent(x)); }
template <class T> FORTLIFT_INLINE T spacing(T x) { return x == 0 ? tiny<T>() : max(scale(epsilon<T>(), exponent(x) - 1), tiny<T>()); }
template <class T, class S> FORTLIFT_INLINE T nearest(T x, S s) { return next_after(x, s < 0 ? -infinity<T>() : infinity<T>()); }

template <class T> inline constexpr int bit_size = 8 * sizeof(T);
FORTLIFT_INLINE constexpr Word low_bits(int count) { return count >= 64 ? ~Word(0) : (Word(1) << count) - 1; }
template <class T> FORTLIFT_INLINE constexpr auto bits_of(T i) {
  if constexpr (sizeof(T) == 8) return Word(i);
  else return unsigned(i) & unsigned(low_bits(bit_size<T>));
}
template <class T> FORTLIFT_INLINE constexpr T shiftl(T i, int shift) { return shift >= bit_size<T> ? 0 : T(bits_of(i) << shift); }
template <class T> FORTLIFT_INLINE constexpr T shiftr(T i, int shift) { return shift >= bit_size<T> ? 0 : T(bits_of(i) >> shift); }
template <class T> FORTLIFT_INLINE constexpr T shifta(T i, int shift) { return i >> min(shift, bit_size<T> - 1); }
template <class T> FORTLIFT_INLINE constexpr T ishft(T i, int shift) { return shift < 0 ? shiftr(i, -shift) : shiftl(i, shift); }
template <class T> FORTLIFT_INLINE constexpr T ishftc(T i, int shift, int size = bit_size<T>) {
  const T mask = T(low_bits(size)), field = i & mask;
  const int left = modulo(shift, size);
  return (i & ~mask) | ((shiftl(field, left) | shiftr(field, size - left)) & mask);
}
template <class T> FORTLIFT_INLINE constexpr bool btest(T i, int position) { return bits_of(i) >> position & 1; }
template <class T> FORTLIFT_INLINE constexpr T ibset(T i, int position) { return i | shiftl(T(1), position); }
template <class T> FORTLIFT_INLINE constexpr T ibclr(T i, int position) { return i & ~shiftl(T(1), position); }
template <class T> FORTLIFT_INLINE constexpr T ibits(T i, int position, int length) { return shiftr(i, position) & T(low_bits(length)); }
#ifdef __CUDACC__
template <class T> FORTLIFT_INLINE int popcnt(T i) { return sizeof(T) == 8 ? __popcll(bits_of(i)) : __popc(bits_of(i)); }
template <class T> FORTLIFT_INLINE int leadz(T i) { return __clzll(bits_of(i)) - 64 + bit_size<T>; }
#else
template <class T> FORTLIFT_INLINE int popcnt(T i) { return __builtin_popcountll(bits_of(i)); }
template <class T> FORTLIFT_INLINE int leadz(T i) { return (i ? __builtin_clzll(bits_of(i)) : 64) - 64 + bit_size<T>; }
#endif
template <class T> FORTLIFT_INLINE int trailz(T i) { return popcnt(T(~bits_of(i) & (bits_of(i) - 1))); }

template <class T> struct Complex {
  T re, im;
  Complex() = default;
  FORTLIFT_INLINE constexpr Complex(T re, T im = 0) : re(re), im(im) {}
  template <class U> FORTLIFT_INLINE constexpr explicit Complex(Complex<U> z) : re(z.re), im(z.im) {}

  friend FORTLIFT_INLINE constexpr Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend FORTLIFT_INLINE constexpr Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend FORTLIFT_INLINE constexpr Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend FORTLIFT_INLINE constexpr Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
  // Scales by the larger part of the divisor, so that nothing overflows needlessly.
  friend FORTLIFT_INLINE Complex operator/(Complex a, Complex b) {
    if (abs(b.re) < abs(b.im)) {
      const T ratio = b.re / b.im, divisor = b.re * ratio + b.im;
      return {(a.re * ratio + a.im) / divisor, (a.im * ratio - a.re) / divisor};
    }
    const T ratio = b.im / b.re, divisor = b.im * ratio + b.re;
    return {(a.im * ratio + a.re) / divisor, (a.im - a.re * ratio) / divisor};
  }
  friend FORTLIFT_INLINE constexpr bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  friend FORTLIFT_INLINE constexpr bool operator!=(Complex a, Complex b) { return !(a == b); }
};

template <class T> FORTLIFT_INLINE T aimag(Complex<T> z) { return z.im; }
template <class T> FORTLIFT_INLINE Complex<T> conjg(Complex<T> z) { return {z.re, -z.im}; }
template <class T> FORTLIFT_INLINE T abs(Complex<T> z) { return hypot(z.re, z.im); }
template <class T> FORTLIFT_INLINE Complex<T> exp(Complex<T> z) { return {exp(z.re) * cos(z.im), exp(z.re) * sin(z.im)}; }
template <class T> FORTLIFT_INLINE Complex<T> log(Complex<T> z) { return {log(abs(z)), atan2(z.im, z.re)}; }
template <class T> FORTLIFT_INLINE Complex<T> sin(Complex<T> z) { return {sin(z.re) * cosh(z.im), cos(z.re) * sinh(z.im)}; }
template <class T> FORTLIFT_INLINE Complex<T> cos(Complex<T> z) { return {cos(z.re) * cosh(z.im), -sin(z.re) * sinh(z.im)}; }
template <class T> FORTLIFT_INLINE Complex<T> sinh(Complex<T> z) { return {sinh(z.re) * cos(z.im), cosh(z.re) * sin(z.im)}; }
template <class T> FORTLIFT_INLINE Complex<T> cosh(Complex<T> z) { return {cosh(z.re) * cos(z.im), sinh(z.re) * sin(z.im)}; }
template <class T> FORTLIFT_INLINE Complex<T> tanh(Complex<T> z) {
  const T real = tanh(z.re), imaginary = tan(z.im), secant = 1 / cosh(z.re), divisor = 1 + real * real * imaginary * imaginary;
  return {real * (1 + imaginary * imaginary) / divisor, imaginary * secant * secant / divisor};
}
template <class T> FORTLIFT_INLINE Complex<T> times_i(Complex<T> z, T sign = 1) { return {-sign * z.im, sign * z.re}; }
template <class T> FORTLIFT_INLINE Complex<T> tan(Complex<T> z) { return times_i(tanh(times_i(z)), T(-1)); }
template <class T> FORTLIFT_INLINE Complex<T> sqrt(Complex<T> z) {
  const T larger = sqrt((abs(z) + abs(z.re)) / 2), smaller = larger == 0 ? 0 : abs(z.im) / (2 * larger);
  return z.re >= 0 ? Complex<T>{larger, sign(smaller, z.im)} : Complex<T>{smaller, sign(larger, z.im)};
}
// Kahan's forms of the inverse functions, which keep the sign of a zero on a branch cut.
template <class T> FORTLIFT_INLINE Complex<T> asin(Complex<T> z) {
  const auto a = sqrt(Complex<T>{1 - z.re, -z.im}), b = sqrt(Complex<T>{1 + z.re, z.im});
  return {atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
}
template <class T> FORTLIFT_INLINE Complex<T> acos(Complex<T> z) {
  const auto a = sqrt(Complex<T>{1 - z.re, -z.im}), b = sqrt(Complex<T>{1 + z.re, z.im});
  return {2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
}
template <class T> FORTLIFT_INLINE Complex<T> acosh(Complex<T> z) {
  const auto a = sqrt(Complex<T>{z.re - 1, z.im}), b = sqrt(Complex<T>{z.re + 1, z.im});
  return {asinh(a.re * b.re + a.im * b.im), 2 * atan2(a.im, b.re)};
}
template <class T> FORTLIFT_INLINE Complex<T> atanh(Complex<T> z) {
  const T square = z.im * z.im, ratio = 2 * z.re / (1 + z.re * z.re + square);
  const T real = abs(ratio) < T(0.5) ? atanh(ratio) / 2 : log(hypot(1 + z.re, z.im) / hypot(1 - z.re, z.im)) / 2;
  return {real, atan2(2 * z.im, (1 - z.re) * (1 + z.re) - square) / 2};
}
template <class T> FORTLIFT_INLINE Complex<T> asinh(Complex<T> z) { return times_i(asin(times_i(z)), T(-1)); }
template <class T> FORTLIFT_INLINE Complex<T> atan(Complex<T> z) { return times_i(atanh(times_i(z)), T(-1)); }
template <class T> FORTLIFT_INLINE Complex<T> pow(Complex<T> z, Complex<T> w) { return z == Complex<T>(0) ? z : exp(w * log(z)); }

template <class T, Integer I> FORTLIFT_INLINE constexpr T pow(T base, I exponent) {
  if (exponent == 2) return base * base;
  if constexpr (Integer<T>) {
    if (exponent < 0) return abs(base) != 1 ? 0 : exponent % 2 ? base : 1;
  }
  T result = exponent % 2 ? base : T(1);
  for (I rest = exponent / 2; rest != 0; rest /= 2) {
    base = base * base;
    if (rest % 2) result = result * base;
  }
  return exponent < 0 ? T(1) / result : result;
}

// What the cudafor and openacc modules give to device code.
#ifdef __CUDACC__
#define FORTLIFT_ON_GPU(on_gpu, elsewhere) on_gpu
#else
#define FORTLIFT_ON_GPU(on_gpu, elsewhere) elsewhere
#endif
template <class T> FORTLIFT_INLINE int popc(T i) { return popcnt(i); }
template <class T> FORTLIFT_INLINE int clz(T i) { return leadz(i); }
template <class T> FORTLIFT_INLINE int ffs(T i) { return i ? trailz(i) + 1 : 0; }
template <class T> FORTLIFT_INLINE T brev(T i) {
  T reversed = 0;
  for (int bit = 0; bit < bit_size<T>; ++bit) reversed = shiftl(reversed, 1) | T(btest(i, bit));
  return reversed;
}
FORTLIFT_INLINE int mul24(int a, int b) { return (shiftl(a, 8) >> 8) * int64(shiftl(b, 8) >> 8); }
FORTLIFT_INLINE int mulhi(int a, int b) { return int64(a) * b >> 32; }
FORTLIFT_INLINE float rsqrt(float x) { return FORTLIFT_ON_GPU(::rsqrtf(x), 1 / sqrt(x)); }
FORTLIFT_INLINE double rsqrt(double x) { return FORTLIFT_ON_GPU(::rsqrt(x), 1 / sqrt(x)); }
FORTLIFT_INLINE float fdividef(float x, float y) { return FORTLIFT_ON_GPU(__fdividef(x, y), x / y); }
FORTLIFT_INLINE float fast_sin(float x) { return FORTLIFT_ON_GPU(__sinf(x), sin(x)); }
FORTLIFT_INLINE float fast_cos(float x) { return FORTLIFT_ON_GPU(__cosf(x), cos(x)); }
FORTLIFT_INLINE float fast_exp(float x) { return FORTLIFT_ON_GPU(__expf(x), exp(x)); }
FORTLIFT_INLINE float fast_log(float x) { return FORTLIFT_ON_GPU(__logf(x), log(x)); }
template <class T> FORTLIFT_INLINE T fused(T x, T y, T z) { return sizeof(T) == 4 ? FORTLIFT_LIBM(fmaf)(x, y, z) : FORTLIFT_LIBM(fma)(double(x), double(y), double(z)); }
template <class T> FORTLIFT_INLINE void sin_and_cos(T x, T& sine, T& cosine) { sine = sin(x), cosine = cos(x); }
template <class T> FORTLIFT_INLINE T load_cached(const T& place) { return place; }
template <class T> FORTLIFT_INLINE T load_global(const T& place) { return FORTLIFT_ON_GPU(__ldcg(&place), place); }
template <class T> FORTLIFT_INLINE T load_volatile(const T& place) { return *(const volatile T*)&place; }
FORTLIFT_INLINE int64 clock_ticks() { return FORTLIFT_ON_GPU(clock64(), [] { static int64 ticks; return ticks += 1000; }()); }
FORTLIFT_INLINE bool acc_on_device(int type) {
  constexpr int acc_device_not_host = 3, acc_device_nvidia = 4;
  return type == acc_device_not_host || type == acc_device_nvidia;
}

// Characters of any length. Assignment and comparison pad with blanks.
struct Chars {
  char* data;
  int length;
  FORTLIFT_INLINE Chars(const char* data, int length) : data(const_cast<char*>(data)), length(max(length, 0)) {}
  template <int N> FORTLIFT_INLINE Chars(const char (&literal)[N]) : Chars(literal, N - 1) {}
  Chars(const Chars&) = default;
  FORTLIFT_INLINE unsigned char operator[](int at) const { return at < length ? data[at] : ' '; }
  FORTLIFT_INLINE void operator=(const Chars& value) const {
    for (int step = 0; step < length; ++step) {
      const int at = data > value.data ? length - 1 - step : step;
      data[at] = value[at];
    }
  }
};

template <int N> struct Text {
  char bytes[N];
  Text() = default;
  FORTLIFT_INLINE Text(Chars value) { Chars(bytes, N) = value; }
  template <int M> FORTLIFT_INLINE Text(const char (&literal)[M]) : Text(Chars(literal)) {}
  template <int M> FORTLIFT_INLINE Text(const Text<M>& other) : Text(Chars(other.bytes, M)) {}
  FORTLIFT_INLINE operator Chars() const { return {bytes, N}; }
};

FORTLIFT_INLINE void assign(Chars target, Chars value) { target = value; }

// A concatenation, which can only be assigned or printed.
template <int N> struct Joined { Chars pieces[N]; };
template <class... T> FORTLIFT_INLINE Joined<sizeof...(T)> join(const T&... pieces) { return {{Chars(pieces)...}}; }
template <int N> FORTLIFT_INLINE void assign(Chars target, const Joined<N>& text) {
  int done = 0;
  for (const Chars& piece : text.pieces) {
    const int count = min(piece.length, target.length - done);
    Chars(target.data + done, count) = piece;
    done += count;
  }
  Chars(target.data + done, target.length - done) = "";
}

FORTLIFT_INLINE int len(Chars text) { return text.length; }
FORTLIFT_INLINE int len_trim(Chars text) {
  while (text.length > 0 && text[text.length - 1] == ' ') --text.length;
  return text.length;
}
FORTLIFT_INLINE Chars trim(Chars text) { return {text.data, len_trim(text)}; }
FORTLIFT_INLINE Chars substring(Chars text, int first, int last) { return {text.data + first - 1, last - first + 1}; }
FORTLIFT_INLINE int iachar(Chars text) { return text[0]; }
FORTLIFT_INLINE Text<1> achar(int code) { return transfer<Text<1>>(char(code)); }
FORTLIFT_INLINE int compare(Chars a, Chars b) {
  for (int at = 0; at < max(a.length, b.length); ++at) {
    if (a[at] != b[at]) return a[at] - b[at];
  }
  return 0;
}

// The first or last of `count` places that passes the test, from 1; or 0.
template <class Test> FORTLIFT_INLINE int search(int count, bool back, Test test) {
  for (int step = 0; step < count; ++step) {
    if (const int at = back ? count - 1 - step : step; test(at)) return at + 1;
  }
  return 0;
}
FORTLIFT_INLINE int index(Chars text, Chars part, bool back = false) {
  return search(text.length - part.length + 1, back, [&](int at) { return compare({text.data + at, part.length}, part) == 0; });
}
FORTLIFT_INLINE int scan(Chars text, Chars set, bool back = false) {
  return search(text.length, back, [&](int at) { return index(set, {text.data + at, 1}) > 0; });
}
FORTLIFT_INLINE int verify(Chars text, Chars set, bool back = false) {
  return search(text.length, back, [&](int at) { return index(set, {text.data + at, 1}) == 0; });
}

}  // namespace fortlift
