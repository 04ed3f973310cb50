// The runtime's own kernels.
#include "fortlift.cuh"

namespace fortlift::translated {

struct Segment {
  char* to;
  const char* from;
  Word bytes;
};

struct alignas(16) Bytes16 { Word word[2]; };

template <class T> __device__ Word copy_units(const Segment& segment, Word done) {
  if ((Word(segment.to) | Word(segment.from) | done) % sizeof(T)) return done;
  const Word end = segment.bytes / sizeof(T);
#pragma unroll 4
  for (Word at = done / sizeof(T) + lane_in_warp(); at < end; at += 32) {
    reinterpret_cast<T*>(segment.to)[at] = reinterpret_cast<const T*>(segment.from)[at];
  }
  return end * sizeof(T);
}

// One warp for each segment, in the widest units that fit.
__global__ void copy_segments(const Segment* table, int64 count) {
  if (const int64 number = (blockIdx.x * blockDim.x + threadIdx.x) / 32; number < count) {
    const Segment segment = table[number];
    copy_units<char>(segment, copy_units<int>(segment, copy_units<Bytes16>(segment, 0)));
  }
}

template <class T, class Visit> __device__ void each_element(Array<T, 3> array, Visit visit) {
  for (Offset k : along_z(1, size<Offset>(array, 3)))
    for (Offset j : along_y(1, size<Offset>(array, 2)))
#pragma unroll 4
      for (Offset i : along_x(1, size<Offset>(array, 1))) visit(array(i, j, k));
}

template <class T> __global__ void fill(Array<T, 3> array, T value) {
  each_element(array, [&](T& element) { element = value; });
}

template <class T, class Op> __global__ void fold(Array<T, 3> array, T& result) {
  T partial = Op::template identity<T>();
  each_element(array, [&](T element) { partial = Op{}(partial, element); });
  reduce(result, partial, Op{});
}

}  // namespace fortlift::translated
