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

template <class T> __global__ void fill(Array<T, 3> array, T value) {
  for (Offset k : along_z(1, size<Offset>(array, 3)))
    for (Offset j : along_y(1, size<Offset>(array, 2)))
      for (Offset i : along_x(1, size<Offset>(array, 1))) array(i, j, k) = value;
}

// Copies the elements outside a box, whose first corner and extents `inside` has as its bounds.
template <class T> __global__ void copy_outside(Array<T, 3> from, Array<T, 3> to, Array<T, 3> inside) {
  Offset outer[3], total = 1, rest = 1;
  for (int d = 0; d < 3; ++d) total *= outer[d] = from.extent[d], rest *= inside.extent[d];
  for (Offset number : along_x(Offset(0), total - rest - 1)) {
    // The slabs beside the box along the last dimension come first, then those along the others.
    Offset index[3];
    int d = 2;
    for (;; --d) {
      Offset count = outer[d] - inside.extent[d];
      for (int other = 0; other < 3; ++other) count *= other < d ? outer[other] : other > d ? inside.extent[other] : 1;
      if (number < count) break;
      number -= count;
    }
#pragma unroll
    for (int other = 0; other < 3; ++other) {
      const Offset first = inside.lower[other], inner = inside.extent[other];
      const Offset extent = other < d ? outer[other] : other > d ? inner : outer[other] - inner;
      const Offset at = number % extent + 1;
      index[other] = other < d ? at : other > d ? at + first - 1 : at < first ? at : at + inner;
      number /= extent;
    }
    to(index[0], index[1], index[2]) = from(index[0], index[1], index[2]);
  }
}

template <class T, class Op> __global__ void fold(Array<T, 3> array, T& result) {
  T partial = Op::template identity<T>();
  struct alignas(16) Packet { T elements[16 / sizeof(T)]; };
  constexpr int width = 16 / sizeof(T);
  const Offset length = size<Offset>(array, 1);
  for (Offset k : along_z(1, size<Offset>(array, 3)))
    for (Offset j : along_y(1, size<Offset>(array, 2))) {
      // The aligned middle of a contiguous row is loaded 16 bytes at a time.
      const T* row = &array(1, j, k);
      const Offset head = array.stride[0] == 1 ? min(length, Offset(-Word(row) % 16 / sizeof(T))) : length;
      const Offset packets = (length - head) / width, packed = packets * width;
#pragma unroll 2
      for (Offset at : along_x(Offset(0), packets - 1)) {
        const Packet packet = reinterpret_cast<const Packet*>(row + head)[at];
        for (T element : packet.elements) partial = Op{}(partial, element);
      }
#pragma unroll 4
      for (Offset i : along_x(1, length - packed)) partial = Op{}(partial, array(i <= head ? i : i + packed, j, k));
    }
  reduce(result, partial, Op{});
}

}  // namespace fortlift::translated
