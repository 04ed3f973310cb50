
// Parallel loops, teams and reductions. Each loop shares its iterations among whatever grid it gets.
namespace fortlift {

template <class I> FORTLIFT_INLINE I trips(I first, Same<I> last, Same<I> step = 1) {
  return max((int64(last) - first + step) / step, 0);
}

// The iterations `start`, `start + stride`... of a loop, counted from 0.
template <class I, Event Next> struct Share {
  I index, jump, remaining, stride;
  FORTLIFT_INLINE Share(I first, I last, I step, I start, I stride)
      : index(first + start * step), jump(stride * step), remaining(trips(first, last, step) - start), stride(stride) {}
  FORTLIFT_INLINE Share begin() const { return *this; }
  FORTLIFT_INLINE Share end() const { return *this; }
  FORTLIFT_INLINE bool operator!=(const Share&) const { return remaining > 0; }
  FORTLIFT_INLINE void operator++() { index += jump, remaining -= stride; }
  FORTLIFT_INLINE I operator*() const { return note(Next), index; }
};

#define FORTLIFT_AXIS(name, axis) \
  template <class A, class B, class C = int> FORTLIFT_INLINE auto name(A first, B last, C step = 1) { \
    return Share<decltype(first + last + step), next_iteration>(first, last, step, blockIdx.axis * blockDim.axis + threadIdx.axis, gridDim.axis * blockDim.axis); \
  }
FORTLIFT_AXIS(along_x, x) FORTLIFT_AXIS(along_z, z)

// Each block takes a run of neighbouring iterations, whose data a stencil then finds in its cache.
template <class A, class B, class C = int> FORTLIFT_INLINE auto along_y(A first, B last, C step = 1) {
  using I = decltype(first + last + step);
  const I count = trips<I>(first, last, step), threads = gridDim.y * blockDim.y;
  const I run = (count <= threads ? 1 : (count - 1) / threads + 1) * I(blockDim.y);
  Share<I, next_iteration> share(first, last, step, blockIdx.y * run + threadIdx.y, blockDim.y);
  share.remaining = min(share.remaining, run - I(threadIdx.y));
  return share;
}

// A team is a row of a block: part of a warp, or the whole block.
inline constexpr int team_size = FORTLIFT_TEAM;
FORTLIFT_INLINE int lane_in_team() { return team_size == 1 ? 0 : threadIdx.x; }
FORTLIFT_INLINE unsigned team_mask() { return team_size >= 32 ? whole_warp : unsigned(low_bits(team_size)) << (lane_in_warp() - lane_in_team()); }

FORTLIFT_INLINE void sync_team() {
  note(lanes_meet);
  if constexpr (team_size > 32) syncthreads();
  else if constexpr (team_size > 1) syncwarp(team_mask());
}

// Waits for the team first, since the loop may change what its threads have just read.
template <class A, class B, class C = int> FORTLIFT_INLINE auto along_lanes(A first, B last, C step = 1) {
  sync_team();
  return Share<decltype(first + last + step), next_lane>(first, last, step, lane_in_team(), team_size);
}

// Waits for the team, and is true for one of its threads.
FORTLIFT_INLINE bool leads_team() { return sync_team(), lane_in_team() == 0; }

// Waits for the leader, and gives everyone its values.
template <class... T> FORTLIFT_INLINE void follow_leader(T&... values) {
  sync_team();
  const auto share = []<class Value>(Value& value) {
    if constexpr (team_size > 32) {
      __shared__ Value slot;
      if (lane_in_team() == 0) slot = value;
      syncthreads();
      value = slot;
      syncthreads();
    } else if constexpr (team_size > 1) {
      value = shuffle<by_lane>(team_mask(), value, 0, team_size);
    }
  };
  (share(values), ...);
}

template <class T, class Op> FORTLIFT_INLINE T reduce_warp(T value, Op op, unsigned mask = whole_warp, int width = 32) {
#pragma unroll
  for (int distance = width / 2; distance > 0; distance /= 2) value = op(value, shuffle<by_xor>(mask, value, distance));
  return value;
}

// Every thread gets the result. Blocks hold whole warps.
template <class T, class Op> FORTLIFT_INLINE T reduce_block(T value, Op op) {
  __shared__ T of_warp[32];
  value = reduce_warp(value, op);
  if (lane_in_warp() == 0) of_warp[thread_in_block() / 32] = value;
  syncthreads();
  value = lane_in_warp() < threads_in_block() / 32 ? of_warp[lane_in_warp()] : Op::template identity<T>();
  syncthreads();
  return reduce_warp(value, op);
}

// Before a loop along lanes: only the leader keeps the starting value.
template <class T, class Op> FORTLIFT_INLINE void split_among_team(T& value, Op) {
  if (lane_in_team() != 0) value = Op::template identity<T>();
}

template <class T, class Op> FORTLIFT_INLINE void reduce_team(T& value, Op op) {
  if constexpr (team_size > 32) value = reduce_block(value, op);
  else if constexpr (team_size > 1) value = reduce_warp(value, op, team_mask(), team_size);
}

// Combines every team's `partial` into `result`, in an order that the grid alone decides. The last
// block to finish does the final step. `slot` numbers the kernel's reductions.
template <class T, class Op> FORTLIFT_INLINE void reduce(T& result, Same<T> partial, Op op, int slot = 0) {
  split_among_team(partial, op);
#ifdef __CUDACC__
  partial = reduce_block(partial, op);
  if (const int blocks = blocks_in_grid(); blocks > 1) {
    uint4* partials = reinterpret_cast<uint4*>(fortlift_context.partials) + slot * most_reducing_blocks;
    bool is_last = false;
    if (thread_in_block() == 0) {
      partials[block_in_grid()] = transfer<uint4>(partial);
      __threadfence();
      is_last = atomicInc(fortlift_context.counters + 2 + slot, blocks - 1) == blocks - 1;
    }
    if (!__syncthreads_or(is_last)) return;
    partial = Op::template identity<T>();
    for (int block = thread_in_block(); block < blocks; block += threads_in_block()) partial = op(partial, transfer<T>(__ldcg(partials + block)));
    partial = reduce_block(partial, op);
  }
  if (thread_in_block() == 0) result = op(result, partial);
#else
  atomic(result, op, partial);
#endif
}

template <class A, class Op> FORTLIFT_INLINE void fill_with_identity(const A& partials, Op) {
  fill_with(partials, Op::template identity<typename A::Element>());
}

template <class T, int R, class A, class Op> FORTLIFT_INLINE void reduce_elements(Array<T, R> result, const A& partials, Op op) {
  for (Offset at = 0; at < size<Offset>(partials); ++at) {
#ifdef __CUDACC__
    const T partial = reduce_warp(partials[at], op);
    if (lane_in_warp() == 0 && partial != Op::template identity<T>()) atomic(result[at], op, partial);
#else
    atomic(result[at], op, partials[at]);
#endif
  }
}

}  // namespace fortlift
