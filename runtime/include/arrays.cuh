
// Arrays with Fortran's bounds and element order.
namespace fortlift {

// `{lower, upper}`, or just `upper` for a dimension that starts at 1.
struct Bounds {
  Offset lower, upper;
  FORTLIFT_INLINE constexpr Bounds(int64 upper) : lower(1), upper(upper) {}
  FORTLIFT_INLINE constexpr Bounds(int64 lower, int64 upper) : lower(lower), upper(upper) {}
  FORTLIFT_INLINE constexpr Offset extent() const { return max(upper - lower + 1, 0); }
};

// The last upper bound of an assumed-size array.
inline constexpr Offset assumed = huge<Offset>() / 2;

struct Range {
  Offset first, last, step;
  FORTLIFT_INLINE Range(int64 first, int64 last, int64 step = 1) : first(first), last(last), step(step) {}
};

// The subscript `:`
inline constexpr struct All {} all;

#ifdef FORTLIFT_CHECK
struct Index {
  int64 value;
  FORTLIFT_INLINE Index(int64 value, int line = __builtin_LINE()) : value(value) { at_line(line); }
  FORTLIFT_INLINE operator int64() const { return value; }
};
FORTLIFT_INLINE void check_bounds(const void* array, int dimension, int64 index, int64 lower, int64 extent) {
  if (!array || index < lower || index - lower >= extent) fortlift_thread->out_of_bounds(array, dimension, index, lower, lower + extent - 1);
}
#else
using Index = Offset;
FORTLIFT_INLINE void check_bounds(const void*, int, int64, int64, int64) {}
#endif

// How far a subscript lies past its lower bound. Accessors fold over this and hold no loops: a large
// kernel inlines them thousands of times, and NVRTC takes minutes to unroll so many.
FORTLIFT_INLINE Offset past(const void* array, int dimension, Offset index, Offset lower, Offset extent) {
  check_bounds(array, dimension + 1, index, lower, extent);
  return index - lower;
}

// A view of elements that live elsewhere.
template <class T, int R> struct Array {
  using Element = T;
  static constexpr int rank = R;
  T* data = nullptr;
  Offset lower[R] = {}, extent[R] = {}, stride[R] = {};
  // Whether the elements are known to lie `stride[0]` apart throughout.
  bool is_sequence = false;

  template <class... I> FORTLIFT_INLINE T& operator()(Index first, I... rest) const {
    Offset at = past(data, 0, first, lower[0], extent[0]) * stride[0];
    int d = 0;
    ((++d, at += past(data, d, rest, lower[d], extent[d]) * stride[d]), ...);
    return data[at];
  }

  FORTLIFT_INLINE Array view() const { return *this; }

  // A dummy may differ from its argument in being volatile.
  template <class U> requires(!is_same<U, T> && is_same<volatile U, volatile T>) FORTLIFT_INLINE operator Array<U, R>() const {
    Array<U, R> array;
    array.data = const_cast<U*>(data);
    array.is_sequence = is_sequence;
#pragma unroll
    for (int d = 0; d < R; ++d) array.lower[d] = lower[d], array.extent[d] = extent[d], array.stride[d] = stride[d];
    return array;
  }

  // The element at this place in array element order, from 0.
  FORTLIFT_INLINE T& operator[](Offset place) const {
    Offset at = 0;
#pragma unroll
    for (int d = 0; d < R; ++d) {
      at += (d + 1 < R ? place % extent[d] : place) * stride[d];
      place /= extent[d];
    }
    return data[at];
  }

  // Takes the bounds of an explicit-shape or assumed-size dummy. Nothing is ever copied.
  template <class... B> FORTLIFT_INLINE Array& declare(B... declared) {
    const Bounds bounds[R] = {Bounds(declared)...};
    bool keeps_strides = !is_sequence, is_even = true;
#pragma unroll
    for (int d = 0; d + 1 < R; ++d) {
      keeps_strides &= extent[d] == bounds[d].extent();
      is_even &= stride[d + 1] == stride[d] * extent[d] || extent[d + 1] <= 1;
    }
    if (!is_sequence && !keeps_strides && !is_even && data) fail("a section with gaps is passed to a dummy array of another shape");
#pragma unroll
    for (int d = 0; d < R; ++d) {
      lower[d] = bounds[d].lower;
      extent[d] = bounds[d].extent();
      if (d > 0 && !keeps_strides) stride[d] = stride[d - 1] * extent[d - 1];
    }
    is_sequence = !keeps_strides;
    return *this;
  }

  // Takes the lower bounds of an assumed-shape dummy.
  template <class... I> FORTLIFT_INLINE Array& start_at(I... declared) {
    const Offset first[R] = {Offset(declared)...};
#pragma unroll
    for (int d = 0; d < R; ++d) lower[d] = first[d];
    return *this;
  }
};

template <int R, class T> FORTLIFT_INLINE Array<T, R> sequence_at(T* first, Offset step = 1) {
  Array<T, R> elements;
  elements.data = first;
  elements.stride[0] = step;
  elements.is_sequence = true;
  return elements;
}

// The elements of an array as one sequence, for a dummy of rank R.
template <int R, class A> FORTLIFT_INLINE auto sequence(const A& array) {
  const auto whole = array.view();
#pragma unroll
  for (int d = 0; d + 1 < whole.rank; ++d) {
    const bool is_even = whole.stride[d + 1] == whole.stride[d] * whole.extent[d] || whole.extent[d + 1] <= 1;
    if (!whole.is_sequence && !is_even && whole.data) fail("a section with gaps is passed to a dummy array of another rank");
  }
  return sequence_at<R>(whole.data, whole.stride[0]);
}

// The sequence that starts at one element, which need not exist.
template <int R, class A, class... I> FORTLIFT_INLINE auto sequence(const A& array, I... indices) {
  auto whole = array.view();
  const Offset index[] = {Offset(indices)...};
#pragma unroll
  for (int d = 0; d < whole.rank; ++d) whole.data += (index[d] - whole.lower[d]) * whole.stride[d];
  return sequence<R>(whole);
}

template <class A, class... S> FORTLIFT_INLINE auto section(const A& array, S... subscripts) {
  const auto whole = array.view();
  Array<typename A::Element, (int(is_same<S, Range> || is_same<S, All>) + ...)> part;
  part.data = whole.data;
  int from = 0, to = 0;
  const auto select = [&]<class Subscript>(Subscript subscript) {
    if constexpr (is_same<Subscript, All>) {
      part.extent[to] = whole.extent[from];
      part.stride[to] = whole.stride[from];
      part.lower[to++] = 1;
    } else if constexpr (is_same<Subscript, Range>) {
      part.data += (subscript.first - whole.lower[from]) * whole.stride[from];
      part.extent[to] = max((subscript.last - subscript.first + subscript.step) / subscript.step, 0);
      part.stride[to] = whole.stride[from] * subscript.step;
      part.lower[to++] = 1;
    } else {
      part.data += (Offset(subscript) - whole.lower[from]) * whole.stride[from];
    }
    ++from;
  };
  (select(subscripts), ...);
  return part;
}

// `records(:)%member`, where `pick` gives the member of one record.
template <class A, class Pick> FORTLIFT_INLINE auto each(const A& records, Pick pick) {
  const auto whole = records.view();
  auto* first = &pick(*whole.data);
  static_assert(sizeof(*whole.data) % sizeof(*first) == 0);
  auto part = sequence_at<whole.rank>(first);
#pragma unroll
  for (int d = 0; d < whole.rank; ++d) {
    part.lower[d] = 1;
    part.extent[d] = whole.extent[d];
    part.stride[d] = whole.stride[d] * Offset(sizeof(*whole.data) / sizeof(*first));
  }
  part.is_sequence = whole.is_sequence;
  return part;
}

// A declared dimension of a `Local`.
template <int Lower, int Upper> struct From {
  static constexpr int lower = Lower, extent = Upper < Lower ? 0 : Upper - Lower + 1;
};
template <int Upper> using To = From<1, Upper>;

// An array of constant shape that holds its elements: in registers, where its loops unroll.
template <class T, class... D> struct Local {
  using Element = T;
  static constexpr int rank = sizeof...(D), count = (D::extent * ...);
  T elements[count ? count : 1];

  FORTLIFT_INLINE Array<T, rank> view() const { return sequence_at<rank>(const_cast<T*>(elements)).declare(Bounds(D::lower, D::lower + D::extent - 1)...); }
  template <class U> FORTLIFT_INLINE operator Array<U, rank>() const { return view(); }
  template <class... I> FORTLIFT_INLINE T& operator()(Index first, I... rest) const { return (*this)[place(first, rest...)]; }
  template <class... I> FORTLIFT_INLINE Offset place(I... index) const {
    Offset at = 0, stride = 1;
    int d = 0;
    ((at += past(elements, d++, index, D::lower, D::extent) * stride, stride *= D::extent), ...);
    return at;
  }
  FORTLIFT_INLINE T& operator[](Offset place) const { return const_cast<T&>(elements[place]); }
  static FORTLIFT_INLINE Local filled(T value) {
    Local array;
    for (T& element : array.elements) element = value;
    return array;
  }
};

// An allocatable or pointer component, laid out as the host's descriptor.
template <class T, int R, bool IsContiguous> struct Component {
  using Element = T;
  static constexpr int rank = R;
  T* data;
  Word host_fields[3];
  struct { int64 lower, extent, stride_bytes; } dims[R];

  FORTLIFT_INLINE Offset stride(int d) const { return IsContiguous && d == 0 ? 1 : dims[d].stride_bytes / int64(sizeof(T)); }
  FORTLIFT_INLINE Array<T, R> view() const {
    Array<T, R> array;
    array.data = data;
    array.is_sequence = IsContiguous;
#pragma unroll
    for (int d = 0; d < R; ++d) {
      array.lower[d] = dims[d].lower;
      array.extent[d] = dims[d].extent;
      array.stride[d] = stride(d);
    }
    return array;
  }
  FORTLIFT_INLINE operator Array<T, R>() const { return view(); }
  template <class... I> FORTLIFT_INLINE T& operator()(Index first, I... rest) const {
    Offset at = past(data, 0, first, dims[0].lower, dims[0].extent) * stride(0);
    int d = 0;
    ((++d, at += past(data, d, rest, dims[d].lower, dims[d].extent) * stride(d)), ...);
    return data[at];
  }
};

template <class T, bool IsContiguous> struct Component<T, 0, IsContiguous> {
  T* data;
  Word host_fields[3];
  FORTLIFT_INLINE T& operator*() const { return *data; }
  FORTLIFT_INLINE operator T*() const { return data; }
};

template <class T, int R> using Allocatable = Component<T, R, true>;
template <class T, int R> using Pointer = Component<T, R, false>;

// Picks by comparison, so that a view with a run-time `dimension` can stay in registers.
template <int R> FORTLIFT_INLINE Offset of_dimension(const Offset (&values)[R], int dimension) {
  Offset value = values[0];
#pragma unroll
  for (int d = 1; d < R; ++d) value = dimension == d + 1 ? values[d] : value;
  return value;
}
template <class I = int, class A> FORTLIFT_INLINE I size(const A& array, int dimension) { return of_dimension(array.view().extent, dimension); }
template <class I = int, class A> FORTLIFT_INLINE I size(const A& array) {
  I count = 1;
#pragma unroll
  for (int d = 1; d <= A::rank; ++d) count *= size<I>(array, d);
  return count;
}
template <class I = int, class A> FORTLIFT_INLINE I lbound(const A& array, int dimension) {
  return size<Offset>(array, dimension) ? of_dimension(array.view().lower, dimension) : 1;
}
template <class I = int, class A> FORTLIFT_INLINE I ubound(const A& array, int dimension) { return lbound<I>(array, dimension) + size<I>(array, dimension) - 1; }

template <class T> FORTLIFT_INLINE bool exists(T* scalar) { return scalar; }
template <class A> FORTLIFT_INLINE bool exists(const A& array) { return array.data; }
template <class A> FORTLIFT_INLINE bool allocated(const A& array) { return exists(array); }
template <class A> FORTLIFT_INLINE bool present(const A& dummy) { return exists(dummy); }
template <class A> FORTLIFT_INLINE bool associated(const A& pointer) { return exists(pointer); }
template <class T> FORTLIFT_INLINE bool associated(const Same<T>* pointer, const T* target) { return pointer && pointer == target; }
template <class A, class B> requires(A::rank > 0) FORTLIFT_INLINE bool associated(const A& pointer, const B& target) {
  const auto a = pointer.view(), b = target.view();
  bool is_equal = a.data && a.data == b.data && size(a) > 0;
  for (int d = 0; d < A::rank; ++d) is_equal &= a.extent[d] == b.extent[d] && (a.extent[d] == 1 || a.stride[d] == b.stride[d]);
  return is_equal;
}

// Before an assignment that on the host would reallocate.
template <class A, class... I> FORTLIFT_INLINE void expect_shape(const A& array, I... extents) {
  int dimension = 0;
  if (!allocated(array.view()) || ((size<int64>(array, ++dimension) != extents) || ...)) fail("an assignment would reallocate an array, which device code cannot do");
}

template <class A> FORTLIFT_INLINE void fill_with(const A& array, typename A::Element value) {
  for (Offset at = 0; at < size<Offset>(array); ++at) array[at] = value;
}

// A stack for arrays of run-time size. With several `lanes`, the threads' elements interleave,
// so that neighbouring threads touch neighbouring addresses.
struct Workspace {
  char* memory;
  Offset capacity, lanes, lane, used;
};
// The same, shared by the threads of a team.
struct TeamSpace : Workspace {};

// An automatic array: on a workspace until its scope ends.
template <class T, int R> struct Automatic : Array<T, R> {
  Workspace& space;
  Offset mark;
  template <class... B> FORTLIFT_INLINE Automatic(Workspace& space, B... bounds) : space(space), mark(space.used) {
    T* first = reinterpret_cast<T*>(space.memory + mark * space.lanes) + space.lane;
    static_cast<Array<T, R>&>(*this) = sequence_at<R>(first, space.lanes).declare(bounds...);
    const int64 bytes = (size<int64>(*this) * int64(sizeof(T)) + 15) / 16 * 16;
    if (bytes > space.capacity - mark) fail("a work array does not fit; set FORTLIFT_WORKSPACE to the bytes that one thread needs");
    space.used += bytes;
  }
  Automatic(const Automatic&) = delete;
  FORTLIFT_INLINE ~Automatic() { space.used = mark; }
};

// The launch's shared memory. Automatic arrays follow each other; assumed-size ones all start
// where those end.
struct SharedMemory {
  unsigned used = 0;
  template <class T, class... B> FORTLIFT_INLINE auto rest(B... bounds) const {
    const unsigned start = (used + alignof(T) - 1) / alignof(T) * alignof(T);
    return sequence_at<sizeof...(B)>(reinterpret_cast<T*>(dynamic_shared_memory() + start)).declare(bounds...);
  }
  template <class T, class... B> FORTLIFT_INLINE auto take(B... bounds) {
    const auto array = rest<T>(bounds...);
    used = reinterpret_cast<char*>(array.data + size(array)) - dynamic_shared_memory();
    return array;
  }
};

}  // namespace fortlift
