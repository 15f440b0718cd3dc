#include "counters.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support.h"

#define F2FS "/sys/fs/f2fs/tagged"

/* It lasts until the next call. */
static const char* text_of(const char* path) {
    static char text[16384];
    int file = (int)must(open(path, O_RDONLY), path);
    size_t length = 0;
    for (long more = 0; (more = must(read(file, text + length, sizeof text - 1 - length), path)) > 0;)
        length += (size_t)more;
    text[length] = '\0';
    close(file);
    return text;
}

static uint64_t number_after(const char* label, const char* text) {
    const char* found = strstr(text, label);
    if (found == NULL) errx(1, "Linux does not count%s", label);
    return strtoull(found + strlen(label), NULL, 10);
}

struct counters read_counters(void) {
    const char* paging = text_of("/proc/vmstat");
    struct counters counters = {.evicted = number_after("\npgsteal_file ", paging) * BLOCK_BYTES,
                                .refaulted = number_after("\nworkingset_refault_file ", paging) * BLOCK_BYTES,
                                .swapped_out = number_after("\npswpout ", paging) * BLOCK_BYTES,
                                .swapped_in = number_after("\npswpin ", paging) * BLOCK_BYTES};
    counters.written = number_after("\nwchar: ", text_of("/proc/self/io"));
    if (access(F2FS, F_OK) == 0) {
        counters.moved = number_after("", text_of(F2FS "/moved_blocks_foreground")) * BLOCK_BYTES;
        counters.moved += number_after("", text_of(F2FS "/moved_blocks_background")) * BLOCK_BYTES;
    }
    return counters;
}

void print_changes(const struct counters* before, const struct counters* after) {
    printf("@kilnsim paging %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
           after->evicted - before->evicted, after->refaulted - before->refaulted,
           after->swapped_out - before->swapped_out, after->swapped_in - before->swapped_in);
    /* An app may have mounted the file system anew, which then counts from 0. */
    uint64_t moved = after->moved - (after->moved < before->moved ? 0 : before->moved);
    printf("@kilnsim writing %" PRIu64 " %" PRIu64 "\n", after->written - before->written, moved);
}
