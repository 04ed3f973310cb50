
// Output from kernels. Items go to a buffer, and the host formats them as it does its own.
namespace fortlift {

// A logical item, which C++ could not tell from an integer.
struct Truth { bool value; };
// A logical array as an item.
template <class A> struct Truths { A array; };
template <class A> FORTLIFT_INLINE auto truths(const A& array) { return Truths<decltype(array.view())>{array.view()}; }

// Each item is a letter for its type, four bytes of length, and its bytes. Without a buffer this
// only measures.
struct Printer {
  char* buffer;
  unsigned used;

  FORTLIFT_INLINE void append(const void* bytes, unsigned length) {
    for (unsigned at = 0; buffer && at < length; ++at) buffer[used + at] = static_cast<const char*>(bytes)[at];
    used += length;
  }
  FORTLIFT_INLINE void begin(char type, unsigned length) {
    append(&type, 1);
    append(&length, 4);
  }
  FORTLIFT_INLINE void put(char type, const void* bytes, unsigned length) {
    begin(type, length);
    append(bytes, length);
  }
  template <Integer T> FORTLIFT_INLINE void item(T value) { put('i', &value, sizeof value); }
  FORTLIFT_INLINE void item(float value) { put('r', &value, sizeof value); }
  FORTLIFT_INLINE void item(double value) { put('r', &value, sizeof value); }
  template <class T> FORTLIFT_INLINE void item(Complex<T> value) { put('c', &value, sizeof value); }
  FORTLIFT_INLINE void item(Truth truth) { put('l', &truth.value, 1); }
  FORTLIFT_INLINE void item(Chars text) { put('a', text.data, text.length); }
  template <int N> FORTLIFT_INLINE void item(const Joined<N>& text) {
    unsigned length = 0;
    for (const Chars& piece : text.pieces) length += piece.length;
    begin('a', length);
    for (const Chars& piece : text.pieces) append(piece.data, piece.length);
  }
  template <class A> requires(A::rank > 0) FORTLIFT_INLINE void item(const A& array) {
    for (Offset at = 0; at < size<Offset>(array); ++at) item(array.view()[at]);
  }
  template <class A> FORTLIFT_INLINE void item(Truths<A> truths) {
    for (Offset at = 0; at < size<Offset>(truths.array); ++at) item(Truth{truths.array[at] != 0});
  }
};

// A statement starts with its unit and its format, which is empty if it is list-directed.
template <class... Items> __device__ void write_formatted(int unit, Chars format, const Items&... items) {
  const auto write = [&](char* buffer) {
    Printer printer{buffer, 0};
    printer.put('u', &unit, sizeof unit);
    printer.put('f', format.data, format.length);
    (printer.item(items), ...);
    return printer.used;
  };
  const unsigned bytes = write(nullptr);
  const unsigned start = atomic(reinterpret_cast<int&>(*fortlift_context.counters), Add{}, int(bytes)).before;
  if (start + bytes > print_capacity) fail("a kernel printed more than 8 MiB");
  write(fortlift_context.printed + start);
}

template <class... Items> FORTLIFT_INLINE void write(int unit, const Items&... items) { write_formatted(unit, "", items...); }
template <class... Items> FORTLIFT_INLINE void print_formatted(Chars format, const Items&... items) { write_formatted(6, format, items...); }
template <class... Items> FORTLIFT_INLINE void print(const Items&... items) { write(6, items...); }

}  // namespace fortlift
