
// What threads do together: barriers, warp operations and atomics.
namespace fortlift {

inline constexpr unsigned whole_warp = ~0u;

FORTLIFT_INLINE int thread_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
FORTLIFT_INLINE int threads_in_block() { return blockDim.x * blockDim.y * blockDim.z; }
FORTLIFT_INLINE int block_in_grid() { return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z); }
FORTLIFT_INLINE int blocks_in_grid() { return gridDim.x * gridDim.y * gridDim.z; }
FORTLIFT_INLINE int lane_in_warp() { return thread_in_block() % 32; }

enum Shuffle { by_lane, by_up, by_down, by_xor };

#ifdef __CUDACC__

// The cpu device tells diverged lanes apart by the line that they wait at.
#define FORTLIFT_LINE int line = 0
FORTLIFT_INLINE void syncthreads() { __syncthreads(); }
FORTLIFT_INLINE int syncthreads_count(int predicate) { return __syncthreads_count(predicate); }
FORTLIFT_INLINE int syncthreads_and(int predicate) { return __syncthreads_and(predicate); }
FORTLIFT_INLINE void syncwarp(unsigned mask = whole_warp) { __syncwarp(mask); }
FORTLIFT_INLINE void threadfence() { __threadfence(); }
FORTLIFT_INLINE void threadfence_block() { __threadfence_block(); }
FORTLIFT_INLINE void threadfence_system() { __threadfence_system(); }
FORTLIFT_INLINE int activemask(FORTLIFT_LINE) { return __activemask(); }
FORTLIFT_INLINE int ballot_sync(unsigned mask, int predicate, FORTLIFT_LINE) { return __ballot_sync(mask, predicate); }

template <Shuffle How> FORTLIFT_INLINE unsigned shuffle_word(unsigned mask, unsigned word, int by, int width, int) {
  if constexpr (How == by_lane) return __shfl_sync(mask, word, by, width);
  else if constexpr (How == by_up) return __shfl_up_sync(mask, word, by, width);
  else if constexpr (How == by_down) return __shfl_down_sync(mask, word, by, width);
  else return __shfl_xor_sync(mask, word, by, width);
}

#else

#define FORTLIFT_LINE int line = __builtin_LINE()
inline void syncthreads() { fortlift_thread->barrier(false); }
inline int syncthreads_count(int predicate) { return unsigned(fortlift_thread->barrier(predicate)); }
inline int syncthreads_and(int predicate) { return syncthreads_count(!predicate) == 0; }
inline void syncwarp(unsigned mask = whole_warp) { fortlift_thread->exchange(mask, 0, -1); }
inline void threadfence() { note(fence); }
inline void threadfence_block() { note(fence); }
inline void threadfence_system() { note(fence); }
inline int activemask(FORTLIFT_LINE) { return fortlift_thread->exchange(whole_warp, 0, line)->lanes; }
inline int ballot_sync(unsigned mask, int predicate, FORTLIFT_LINE) {
  const Vote* vote = fortlift_thread->exchange(mask, predicate != 0, line);
  unsigned ayes = 0;
  for (int lane = 0; lane < 32; ++lane) ayes |= unsigned(vote->values[lane] & 1) << lane;
  return ayes & vote->lanes;
}

template <Shuffle How> inline unsigned shuffle_word(unsigned mask, unsigned word, int by, int width, int line) {
  const Vote* vote = fortlift_thread->exchange(mask, word, line);
  const int lane = lane_in_warp(), first = lane / width * width;
  const int source = How == by_lane ? first + (by & (width - 1)) : How == by_up ? lane - by : How == by_down ? lane + by : lane ^ by;
  const bool is_inside = source < first + width && (source >= first || How == by_xor);
  return is_inside && (vote->lanes >> source & 1) ? vote->values[source] : word;
}

#endif

template <Shuffle How, class T> FORTLIFT_INLINE T shuffle(unsigned mask, T value, int by, int width = 32, int line = 0) {
  struct Words { unsigned word[(sizeof(T) + 3) / 4]; };
  Words words = transfer<Words>(value);
#pragma unroll
  for (unsigned& word : words.word) word = shuffle_word<How>(mask, word, by, width, line);
  return transfer<T>(words);
}

FORTLIFT_INLINE int syncthreads_or(int predicate) { return !syncthreads_and(!predicate); }
FORTLIFT_INLINE int any_sync(unsigned mask, int predicate, FORTLIFT_LINE) { return ballot_sync(mask, predicate, line) != 0; }
FORTLIFT_INLINE int all_sync(unsigned mask, int predicate, FORTLIFT_LINE) { return !any_sync(mask, !predicate, line); }
FORTLIFT_INLINE int ballot(int predicate, FORTLIFT_LINE) { return ballot_sync(activemask(line), predicate, line); }
FORTLIFT_INLINE int anythread(int predicate, FORTLIFT_LINE) { return ballot(predicate, line) != 0; }
FORTLIFT_INLINE int allthreads(int predicate, FORTLIFT_LINE) { return !anythread(!predicate, line); }
// CUDA Fortran counts source lanes from 1.
template <class T> FORTLIFT_INLINE T shfl(T value, int lane, int width = 32, FORTLIFT_LINE) { return shuffle<by_lane>(activemask(line), value, lane - 1, width, line); }
template <class T> FORTLIFT_INLINE T shfl_up(T value, int delta, int width = 32, FORTLIFT_LINE) { return shuffle<by_up>(activemask(line), value, delta, width, line); }
template <class T> FORTLIFT_INLINE T shfl_down(T value, int delta, int width = 32, FORTLIFT_LINE) { return shuffle<by_down>(activemask(line), value, delta, width, line); }
template <class T> FORTLIFT_INLINE T shfl_xor(T value, int mask, int width = 32, FORTLIFT_LINE) { return shuffle<by_xor>(activemask(line), value, mask, width, line); }

// Needs every block to be running, as in a cooperative launch.
FORTLIFT_INLINE void sync_grid() {
  threadfence();
  syncthreads();
#ifdef __CUDACC__
  if (thread_in_block() == 0) {
    volatile unsigned& releases = fortlift_context.counters[3];
    const unsigned before = releases;
    __threadfence();
    if (atomicInc(fortlift_context.counters + 2, blocks_in_grid() - 1) == blocks_in_grid() - 1) releases = before + 1;
    while (releases == before) {}
    __threadfence();
  }
  syncthreads();
#else
  if (blocks_in_grid() > 1) fail("the cpu device can synchronise a grid of one block only: launch it with `*`");
#endif
}

// The operators of reductions and atomics.
#define FORTLIFT_OPERATOR(Name, result, start) \
  struct Name { \
    template <class T> FORTLIFT_INLINE T operator()(T a, T b) const { return result; } \
    template <class T> static FORTLIFT_INLINE T identity() { return start; } \
  };
template <class T> FORTLIFT_INLINE T lowest() {
  if constexpr (is_real<T>) return -infinity<T>();
  else return -huge<T>() - 1;
}
template <class T> FORTLIFT_INLINE T highest() { return -(lowest<T>() + !is_real<T>); }
FORTLIFT_OPERATOR(Add, a + b, T(0)) FORTLIFT_OPERATOR(Multiply, a * b, T(1))
FORTLIFT_OPERATOR(Max, max(a, b), lowest<T>()) FORTLIFT_OPERATOR(Min, min(a, b), highest<T>())
FORTLIFT_OPERATOR(BitAnd, a & b, T(-1)) FORTLIFT_OPERATOR(BitOr, a | b, T(0)) FORTLIFT_OPERATOR(BitXor, a ^ b, T(0))
FORTLIFT_OPERATOR(And, a && b, true) FORTLIFT_OPERATOR(Or, a || b, false)
FORTLIFT_OPERATOR(Eqv, !a == !b, true) FORTLIFT_OPERATOR(Neqv, !a != !b, false)
FORTLIFT_OPERATOR(Replace, b, T(0))

template <int Bytes> struct BitsFor : Identity<unsigned> {};
template <> struct BitsFor<8> : Identity<Word> {};

template <class T> struct Change { T before, after; };

// Replaces `place` by `update(place)` in one step.
template <class T, class Update> FORTLIFT_INLINE Change<T> atomic(T& place, Update update) {
  Change<T> change;
  const auto apply = [&](T& value) {
    change.before = value;
    value = change.after = update(change.before);
  };
#ifdef __CUDACC__
  const Word address = Word(&place);
  if (__isLocal(&place)) {
    apply(place);
  } else if (sizeof(T) <= 8 && (alignof(T) == sizeof(T) || address % sizeof(T) == 0)) {
    using Bits = typename BitsFor<sizeof(T)>::Type;
    const int shift = sizeof(T) < 4 ? address % 4 * 8 : 0;
    Bits* word = reinterpret_cast<Bits*>(reinterpret_cast<char*>(&place) - shift / 8);
    const Bits mask = Bits(low_bits(bit_size<T>)) << shift;
    for (Bits seen = *(volatile Bits*)word, expected = ~seen; seen != expected;) {
      T value = transfer<T>(Bits((expected = seen) >> shift));
      apply(value);
      seen = atomicCAS(word, expected, (expected & ~mask) | transfer<Bits>(value) << shift);
    }
  } else {
    unsigned* lock = fortlift_context.counters + 1;
    while (atomicCAS(lock, 0u, 1u)) {}
    __threadfence();
    volatile unsigned* words = reinterpret_cast<unsigned*>(&place);
    struct Words { unsigned word[(sizeof(T) + 3) / 4]; } copy;
    for (int at = 0; at < sizeof(T) / 4; ++at) copy.word[at] = words[at];
    T value = transfer<T>(copy);
    apply(value);
    copy = transfer<Words>(value);
    for (int at = 0; at < sizeof(T) / 4; ++at) words[at] = copy.word[at];
    __threadfence();
    atomicExch(lock, 0u);
  }
#else
  note(atomic_begins);
  apply(place);
  note(atomic_ends);
#endif
  return change;
}

// The same for `op(place, operand)`, by one instruction where there is one.
template <class T, class Op> FORTLIFT_INLINE Change<T> atomic(T& place, Op op, Same<T> operand) {
#ifdef __CUDACC__
  if (!__isLocal(&place)) {
    const auto changed = [&](T before) { return Change<T>{before, op(before, operand)}; };
    using Bits = typename BitsFor<sizeof(T)>::Type;
    if constexpr (is_real<T> && is_same<Op, Add>) return changed(atomicAdd(&place, operand));
    if constexpr (is_same<T, int> || is_same<T, int64>) {
      Bits* bits = reinterpret_cast<Bits*>(&place);
      if constexpr (is_same<Op, Add>) return changed(atomicAdd(bits, Bits(operand)));
      if constexpr (is_same<Op, Max>) return changed(atomicMax(&place, operand));
      if constexpr (is_same<Op, Min>) return changed(atomicMin(&place, operand));
      if constexpr (is_same<Op, BitAnd>) return changed(atomicAnd(bits, Bits(operand)));
      if constexpr (is_same<Op, BitOr>) return changed(atomicOr(bits, Bits(operand)));
      if constexpr (is_same<Op, BitXor>) return changed(atomicXor(bits, Bits(operand)));
      if constexpr (is_same<Op, Replace>) return changed(atomicExch(bits, Bits(operand)));
    }
  }
#endif
  return atomic(place, [&](T value) { return op(value, operand); });
}

template <class T> FORTLIFT_INLINE T atomic_read(const T& place) {
#ifdef __CUDACC__
  if constexpr (Integer<T> || is_real<T>) return *(const volatile T*)&place;
#endif
  return atomic(const_cast<T&>(place), [](T value) { return value; }).before;
}

// CUDA Fortran's atomics, which give the old value.
#define FORTLIFT_ATOMIC(name, ...) \
  template <class T> FORTLIFT_INLINE T name(T& place, Same<T> value) { return atomic(place, __VA_ARGS__).before; } \
  template <class T> FORTLIFT_INLINE T name(volatile T& place, Same<T> value) { return name(const_cast<T&>(place), value); }
FORTLIFT_ATOMIC(atomicadd, Add{}, value) FORTLIFT_ATOMIC(atomicsub, Add{}, -value) FORTLIFT_ATOMIC(atomicexch, Replace{}, value)
FORTLIFT_ATOMIC(atomicmax, Max{}, value) FORTLIFT_ATOMIC(atomicmin, Min{}, value) FORTLIFT_ATOMIC(atomicand, BitAnd{}, value)
FORTLIFT_ATOMIC(atomicor, BitOr{}, value) FORTLIFT_ATOMIC(atomicxor, BitXor{}, value)
FORTLIFT_ATOMIC(atomicinc, [&](T old) { return bits_of(old) >= bits_of(value) ? 0 : old + 1; })
FORTLIFT_ATOMIC(atomicdec, [&](T old) { return old == 0 || bits_of(old) > bits_of(value) ? value : old - 1; })
template <class T> FORTLIFT_INLINE T atomiccas(volatile T& place, Same<T> expected, Same<T> value) {
  return atomic(const_cast<T&>(place), [&](T old) { return old == expected ? value : old; }).before;
}

}  // namespace fortlift
