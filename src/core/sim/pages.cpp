#include "sim/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <new>

namespace kilnsim {

std::byte* map_pages(size_t bytes, [[maybe_unused]] bool huge) {
    void* const start =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
#ifdef __linux__
    madvise(start, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
#endif
    return static_cast<std::byte*>(start);
}

void unmap_pages(void* start, size_t bytes) { munmap(start, bytes); }

void make_pages_huge([[maybe_unused]] std::span<std::byte> pages) {
#ifdef __linux__
    constexpr int collapse_into_huge_pages = 25;  // MADV_COLLAPSE, which older C libraries do not name
    madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
    madvise(pages.data(), pages.size(), collapse_into_huge_pages);
#endif
}

uint64_t machine_memory() {
    return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace kilnsim
