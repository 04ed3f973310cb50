
// Addresses. A program's are always the host's, so each is looked up in the launch's table of the
// data whose address has been taken. Those of a thread's own data are in no table, and stay as they are.
namespace fortlift {

struct Stretch { Word host, bytes, device; };

struct AddressTable {
  const Stretch* stretches;
  int64 count;
  static FORTLIFT_INLINE const AddressTable& of_launch() { return *reinterpret_cast<const AddressTable*>(fortlift_context.counters + 4); }
};

// What C_F_POINTER or a Cray pointer aims at.
template <class T> __device__ T* at_address(int64 address) {
  const auto [stretches, count] = AddressTable::of_launch();
  for (int64 low = 0, high = count; low < high;) {
    const int64 middle = (low + high) / 2;
    const Stretch& stretch = stretches[middle];
    if (Word(address) < stretch.host) high = middle;
    else if (address - stretch.host >= stretch.bytes) low = middle + 1;
    else return reinterpret_cast<T*>(address - stretch.host + stretch.device);
  }
  return reinterpret_cast<T*>(address);
}

template <class T> __device__ int64 loc(T* data) {
  const auto [stretches, count] = AddressTable::of_launch();
  for (int64 at = 0; at < count; ++at) {
    const Word offset = Word(data) - stretches[at].device;
    if (offset < stretches[at].bytes) return stretches[at].host + offset;
  }
  return int64(data);
}
template <class A> requires(A::rank > 0) __device__ int64 loc(const A& array) { return loc(array.view().data); }

}  // namespace fortlift
