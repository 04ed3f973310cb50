
// Parallel loops, teams and reductions. Each loop shares its iterations among whatever grid it gets.
namespace fortlift {

template <class I> FORTLIFT_INLINE I trips(I first, Same<I> last, Same<I> step = 1) {
  return (step > 0 ? last < first : last > first) ? 0 : (int64(last) - first) / step + 1;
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
  const I run = (count <= threads ? 1 : sizeof(I) > 4 ? (count - 1) / threads + 1 : I(unsigned(count - 1) / unsigned(threads)) + 1) * I(blockDim.y);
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

#ifdef __CUDACC__
// Passes one value between blocks with no fence: each word carries its own mark of arrival.
struct Mailbox {
  volatile Word words[4];
  template <class T> struct Pieces { unsigned piece[(sizeof(T) + 3) / 4]; };
  template <class T> FORTLIFT_INLINE void post(T value) {
    const auto pieces = transfer<Pieces<T>>(value);
    for (int at = 0; at < sizeof pieces / 4; ++at) words[at] = Word(1) << 32 | pieces.piece[at];
  }
  template <class T> FORTLIFT_INLINE T collect() {
    Pieces<T> pieces;
    for (int at = 0; at < sizeof pieces / 4; ++at) {
      Word word;
      while (!(word = words[at])) {}
      pieces.piece[at] = unsigned(word), words[at] = 0;
    }
    return transfer<T>(pieces);
  }
};

// The block's combination of `count` posted values and its own `partial`.
template <class T, class Op> FORTLIFT_INLINE T gather(Mailbox* boxes, int count, T partial, Op op) {
  if (count == 0) return partial;
  if (thread_in_block() != 0) partial = Op::template identity<T>();
  for (int at = thread_in_block(); at < count; at += threads_in_block()) partial = op(partial, boxes[at].collect<T>());
  return reduce_block(partial, op);
}
#endif

// Combines every team's `partial` into `result`, in an order that the grid alone decides. Blocks
// start in order, so the last of each group waits for the others, and the last of all for the
// groups. `slot` numbers the kernel's reductions.
template <class T, class Op> FORTLIFT_INLINE void reduce(T& result, Same<T> partial, Op op, int slot = 0) {
  split_among_team(partial, op);
#ifdef __CUDACC__
  constexpr int group_size = 256;
  const int blocks = blocks_in_grid(), block = block_in_grid(), group = block / group_size, place = block % group_size;
  Mailbox* of_blocks = reinterpret_cast<Mailbox*>(fortlift_context.partials) + 2 * blocks * slot;
  Mailbox* of_groups = of_blocks + blocks;
  const bool is_last = block == blocks - 1, ends_group = is_last || place == group_size - 1;
  partial = reduce_block(partial, op);
  if (ends_group) partial = gather(of_blocks + block - place, place, partial, op);
  if (is_last) partial = gather(of_groups, group, partial, op);
  if (thread_in_block() != 0) return;
  if (is_last) result = op(result, partial);
  else (ends_group ? of_groups[group] : of_blocks[block]).post(partial);
#else
  atomic(result, op, partial);
#endif
}

// Makes the loads of these elements happen here.
template <class... T> FORTLIFT_INLINE void load_early(const T&... elements) {
#ifdef __CUDACC__
  const auto load = []<class Element>(Element element) {
    if constexpr (is_same<Element, double>) asm volatile("" ::"d"(element));
    else asm volatile("" ::"r"(transfer<int>(element)));
  };
  (load(elements), ...);
#endif
}

// In an unrolled loop, runs `load` for a batch of iterations, one batch ahead. A division branches,
// and the compiler moves no load above a branch, so each level would else wait for memory in turn.
template <class I, class Load> FORTLIFT_INLINE void load_ahead(I index, Same<I> first, Same<I> last, int step, Load load) {
#ifdef __CUDACC__
  constexpr int batch = 8;
  const I done = (index - first) / step;
#pragma unroll
  for (int ahead = 1; ahead < 2 * batch; ++ahead) {
    if (done % batch == 0 && (done == 0 || ahead >= batch) && (last - index) / step >= ahead) load(index + ahead * step);
  }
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
