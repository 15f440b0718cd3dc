/* Writes a file whose every word depends on its place and a seed, or checks one. Both bypass the page cache.
 */

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "support.h"

enum { CHUNK_BYTES = 128 * 1024 };

int main(int argc, char** argv) {
    bool writing = argc > 1 && strcmp(argv[1], "write") == 0;
    if (argc != 5 || (!writing && strcmp(argv[1], "check") != 0)) {
        errx(2, "usage: pattern write|check PATH BYTES SEED");
    }
    const char* path = argv[2];
    uint64_t bytes = parse_amount(argv[3]);
    uint64_t random = parse_amount(argv[4]);
    if (bytes == 0 || bytes % BLOCK_BYTES != 0) errx(2, "BYTES must be a multiple of 4KiB");
    int file = (int)must(open(path, (writing ? O_WRONLY | O_CREAT : O_RDONLY) | O_DIRECT, 0600), path);
    uint64_t* chunk = shared_memory(CHUNK_BYTES);

    for (uint64_t offset = 0; offset < bytes; offset += CHUNK_BYTES) {
        size_t length = bytes - offset < CHUNK_BYTES ? bytes - offset : CHUNK_BYTES;
        if (!writing && (size_t)must(read(file, chunk, length), path) != length)
            errx(1, "%s is too short", path);
        for (size_t word = 0; word < length / sizeof *chunk; word++) {
            uint64_t wanted = next_random(&random);
            if (!writing && chunk[word] != wanted) {
                errx(1, "%s differs from the pattern at byte %" PRIu64, path, offset + word * sizeof *chunk);
            }
            chunk[word] = wanted;
        }
        if (writing && (size_t)must(write(file, chunk, length), path) != length) errx(1, "%s is full", path);
    }
    if (writing) must(fsync(file), path);
    printf("%s: %" PRIu64 " bytes %s\n", path, bytes, writing ? "written" : "intact");
    return 0;
}
