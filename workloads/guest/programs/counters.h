/* What Linux counts while the apps run. */
#pragma once

#include <stdint.h>

/* In bytes. */
struct counters {
    uint64_t evicted, refaulted, swapped_out, swapped_in;
    uint64_t written; /* by this process, and by those that it has waited for */
    uint64_t moved;   /* by F2FS's garbage collection */
};

struct counters read_counters(void);
void print_changes(const struct counters* before, const struct counters* after);
