// fortlift.cuh: Fortran's arrays, intrinsics and parallel loops for CUDA C++.
//
// A launch may define FORTLIFT_NARROW (offsets fit 32 bits) and FORTLIFT_TEAM (threads in a team).
// A host C++ compiler builds the same text for the cpu device, where FORTLIFT_CHECK checks
// subscripts and FORTLIFT_WATCH reports each load and store.
#pragma once

#ifndef FORTLIFT_TEAM
#define FORTLIFT_TEAM 1
#endif

#ifdef __CUDACC__
#define FORTLIFT_INLINE __device__ __forceinline__
#else
#define FORTLIFT_INLINE inline __attribute__((always_inline))
#define __device__
#define __global__
#define __constant__
#define __shared__ static
#endif

namespace fortlift {

using int8 = signed char;
using int16 = short;
using int64 = long long;
using logical = int;
using Word = unsigned long long;

#ifdef FORTLIFT_NARROW
using Offset = int;
#else
using Offset = int64;
#endif

template <class T> struct Identity { using Type = T; };
// A parameter of this type takes no part in deduction.
template <class T> using Same = typename Identity<T>::Type;
template <class A, class B> inline constexpr bool is_same = false;
template <class A> inline constexpr bool is_same<A, A> = true;
template <class T> inline constexpr bool is_real = is_same<T, float> || is_same<T, double>;

template <class To, class From> FORTLIFT_INLINE To transfer(const From& from) {
  To to{};
#ifdef __CUDACC__
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
#else
  __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
#endif
  return to;
}

struct Dim3 { int x, y, z; };

// What the runtime gives every kernel. `Context` in device/backend.rs has the same layout.
struct Context {
  char* failure;       // host-visible text of the first failure
  unsigned* counters;  // bytes printed, a lock, and the arrivals at and releases of the grid's barrier; then the `AddressTable`
  char* printed;
  char* partials;
};
inline constexpr unsigned failure_capacity = 256, print_capacity = 8 << 20;

#ifdef __CUDACC__

extern "C" { __constant__ Context fortlift_context; }

[[noreturn]] __device__ __noinline__ inline void fail(const char* reason) {
  for (unsigned at = 0; reason[at] && at + 1 < failure_capacity; ++at) fortlift_context.failure[at] = reason[at];
  __threadfence_system();
  __trap();
  __builtin_unreachable();
}

FORTLIFT_INLINE char* dynamic_shared_memory() {
  extern __shared__ __align__(16) char bytes[];
  return bytes;
}

FORTLIFT_INLINE void note(int) {}

#else

struct Vote { unsigned lanes; Word values[32]; };

// The running thread and the runtime's services. `Thread` in device/cpu.rs has the same layout.
struct Thread {
  Dim3 index, block, block_extent, grid_extent;
  char* shared;
  int line;
  void (*fail)(const char* reason);
  // Waits for the block. Gives the number of threads in the high half, and of true ones in the low.
  Word (*barrier)(bool predicate);
  const Vote* (*exchange)(unsigned mask, Word value, int line);
  void (*note)(int event);
  void (*access)(const void* address, Word bytes, bool is_write);
  void (*out_of_bounds)(const void* array, int dimension, int64 index, int64 lower, int64 upper);
};

extern "C" { Context fortlift_context; Thread* fortlift_thread; }
#define threadIdx (fortlift_thread->index)
#define blockIdx (fortlift_thread->block)
#define blockDim (fortlift_thread->block_extent)
#define gridDim (fortlift_thread->grid_extent)

[[noreturn]] inline void fail(const char* reason) {
  fortlift_thread->fail(reason);
  __builtin_unreachable();
}

inline char* dynamic_shared_memory() { return fortlift_thread->shared; }

#if defined(FORTLIFT_CHECK) && !defined(FORTLIFT_WATCH)
inline void note(int) {}
FORTLIFT_INLINE void at_line(int line) { fortlift_thread->line = line; }
#elif defined(FORTLIFT_CHECK)
#define FORTLIFT_UNCHECKED __attribute__((no_sanitize("thread"), noinline))
FORTLIFT_UNCHECKED inline void note(int event) { fortlift_thread->note(event); }
FORTLIFT_UNCHECKED inline void at_line(int line) { fortlift_thread->line = line; }

// The compiler's race instrumentation calls these before each load and store.
#define FORTLIFT_HOOK(name, is_write, bytes, ...) \
  extern "C" FORTLIFT_UNCHECKED __attribute__((visibility("hidden"))) void __tsan_##name(void* address __VA_OPT__(,) __VA_ARGS__) { \
    fortlift_thread->access(address, bytes, is_write); \
  }
#define FORTLIFT_HOOKS(bytes) \
  FORTLIFT_HOOK(read##bytes, false, bytes) FORTLIFT_HOOK(write##bytes, true, bytes) \
  FORTLIFT_HOOK(unaligned_read##bytes, false, bytes) FORTLIFT_HOOK(unaligned_write##bytes, true, bytes)
FORTLIFT_HOOKS(1) FORTLIFT_HOOKS(2) FORTLIFT_HOOKS(4) FORTLIFT_HOOKS(8) FORTLIFT_HOOKS(16)
FORTLIFT_HOOK(read_range, false, bytes, long bytes) FORTLIFT_HOOK(write_range, true, bytes, long bytes)
extern "C" FORTLIFT_UNCHECKED __attribute__((visibility("hidden"))) void __tsan_init() {}
extern "C" FORTLIFT_UNCHECKED __attribute__((visibility("hidden"))) void __tsan_func_entry(void*) {}
extern "C" FORTLIFT_UNCHECKED __attribute__((visibility("hidden"))) void __tsan_func_exit(void*) {}
#else
inline void note(int) {}
#endif

#endif

// What the checks learn of a kernel's progress.
enum Event { next_iteration, next_lane, lanes_meet, atomic_begins, atomic_ends, fence };

// CUDA Fortran's geometry, which counts from 1.
#define thread_idx (Dim3{int(threadIdx.x) + 1, int(threadIdx.y) + 1, int(threadIdx.z) + 1})
#define block_idx (Dim3{int(blockIdx.x) + 1, int(blockIdx.y) + 1, int(blockIdx.z) + 1})
#define block_dim (Dim3{int(blockDim.x), int(blockDim.y), int(blockDim.z)})
#define grid_dim (Dim3{int(gridDim.x), int(gridDim.y), int(gridDim.z)})

// For a dummy argument that needs an address. An expression's lasts until the statement ends.
template <class T> FORTLIFT_INLINE T* address_of(const T& value) { return const_cast<T*>(&value); }

}  // namespace fortlift
