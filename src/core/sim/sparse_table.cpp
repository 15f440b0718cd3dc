#include "sim/sparse_table.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace kilnsim {

SparseTable::SparseTable(uint64_t entries, uint64_t largest_value)
    : chunks_(entries / chunk + 1),
      wide_(entry_bytes(largest_value) == 8),
      bytes_(chunks_ * chunk * entry_bytes(largest_value)),
      memory_(
          mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)),
      touched_(chunks_) {
    if (memory_ == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_NOHUGEPAGE
    // Where the kernel hands out huge pages unasked, each scattered entry would cost two megabytes.
    constexpr size_t small_enough_to_fill = 16 << 20;
    madvise(memory_, bytes_, bytes_ <= small_enough_to_fill ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
}

SparseTable::~SparseTable() { munmap(memory_, bytes_); }

void SparseTable::expect_dense() {
#ifdef MADV_HUGEPAGE
    madvise(memory_, bytes_, MADV_HUGEPAGE);
#endif
}

void SparseTable::touch(uint64_t number) {
    touched_.set(number);
    if (++newly_touched_ != chunks_ / 4) return;
    // Scattered writes will reach the rest too, and small pages would cost a fault each and a miss each time.
    expect_dense();
#ifdef __linux__
    constexpr int collapse_into_huge_pages = 25;  // MADV_COLLAPSE, which older C libraries do not name
    madvise(memory_, bytes_, collapse_into_huge_pages);
#endif
}

void SparseTable::serialize(Archive& archive) {
    archive(touched_);
    for (uint64_t first = touched_.next(0, chunks_); first < chunks_;) {
        uint64_t end = first;
        while (end < chunks_ && touched_[end]) ++end;
        archive.bytes(byte_at(first * chunk), byte_at(end * chunk) - byte_at(first * chunk));
        first = touched_.next(end, chunks_);
    }
}

uint64_t machine_memory() {
    return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace kilnsim
