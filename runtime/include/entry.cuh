
// How a launch's arguments become a kernel's parameters. Only the runtime's entry points use this.
namespace fortlift::entry {

#ifdef __CUDACC__

// Each of these converts to whatever type the kernel declares.
template <int N> struct Words {
  Word word[N];
  template <class T> FORTLIFT_INLINE operator T() const { return transfer<T>(*this); }
};

struct Address {
  char* address;
  template <class T> FORTLIFT_INLINE operator T&() const { return *reinterpret_cast<T*>(address); }
};

struct OptionalAddress {
  char* address;
  template <class T> FORTLIFT_INLINE operator T*() const { return reinterpret_cast<T*>(address); }
};

template <int R> struct Elements {
  char* address;
  bool is_sequence;
  struct { Offset lower, extent, stride; } dims[R];
  template <class T> FORTLIFT_INLINE operator Array<T, R>() const {
    Array<T, R> array;
    array.data = reinterpret_cast<T*>(address);
    array.is_sequence = is_sequence;
#pragma unroll
    for (int d = 0; d < R; ++d) array.lower[d] = dims[d].lower, array.extent[d] = dims[d].extent, array.stride[d] = dims[d].stride;
    return array;
  }
};

FORTLIFT_INLINE char* aligned(char* address) { return static_cast<char*>(__builtin_assume_aligned(address, 16)); }

FORTLIFT_INLINE Workspace interleaved(char* memory, Offset capacity) {
  return {memory, capacity, blocks_in_grid() * threads_in_block(), block_in_grid() * threads_in_block() + thread_in_block(), 0};
}

// One stretch of `memory` for each team, of the block or of the whole grid.
FORTLIFT_INLINE Workspace per_team(char* memory, Offset capacity, bool is_of_block) {
  const int64 thread = (is_of_block ? 0 : int64(block_in_grid()) * threads_in_block()) + thread_in_block();
  return {memory + thread / team_size * capacity, capacity, 1, 0, 0};
}

#else

// Reads one parameter from the words of a launch.
template <class T> struct Parameter {
  static T read(const Word*& next) {
    T value;
    __builtin_memcpy(&value, next, sizeof(T));
    next += (sizeof(T) + 7) / 8;
    return value;
  }
};
template <class T> struct Parameter<T&> {
  static T& read(const Word*& next) { return *reinterpret_cast<T*>(*next++); }
};
template <class T, int R> struct Parameter<Array<T, R>> {
  static Array<T, R> read(const Word*& next) {
    Array<T, R> array;
    array.data = reinterpret_cast<T*>(*next++);
    array.is_sequence = *next++;
    for (int d = 0; d < R; ++d) array.lower[d] = *next++, array.extent[d] = *next++, array.stride[d] = *next++;
    return array;
  }
};
template <class Space> struct SpaceParameter {
  static Space read(const Word*& next) {
    Space space{};
    space.memory = reinterpret_cast<char*>(*next++);
    space.capacity = *next++;
    space.lanes = 1;
    return space;
  }
};
template <> struct Parameter<Workspace> : SpaceParameter<Workspace> {};
template <> struct Parameter<TeamSpace> : SpaceParameter<TeamSpace> {};

template <class... P> void call(void (*kernel)(P...), const Word* next) {
  // Braces evaluate their arguments in order.
  struct Call {
    Call(void (*kernel)(P...), P... arguments) { kernel(arguments...); }
  };
  Call{kernel, Parameter<P>::read(next)...};
}

#endif

}  // namespace fortlift::entry
