#include <fcntl.h>
#include <math.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#include "app.h"
#include "support.h"

enum { CHUNK_BYTES = 64 * 1024, WORDS_PER_BLOCK = BLOCK_BYTES / sizeof(uint64_t) };
static const uint64_t STAMP = 0x3a6d69736e6c696b; /* "kilnsim:" */

uint64_t draw_around(struct app* app, uint64_t mean) {
    double uniform = (double)((next_random(&app->random) >> 11) + 1) * 0x1p-53;
    return (uint64_t)(-log(uniform) * (double)mean);
}

struct path numbered(const char* prefix, int64_t number) {
    struct path path;
    sqlite3_snprintf(sizeof path.text, path.text, "%s-%lld", prefix, (long long)number);
    return path;
}

/* Every block starts with a stamp and the app's UID, so that a disk's contents say whose they are. */
static const uint64_t* contents(struct app* app) {
    static uint64_t chunk[CHUNK_BYTES / sizeof(uint64_t)];
    if (chunk[0] == STAMP) return chunk;
    for (size_t word = 0; word < sizeof chunk / sizeof *chunk; word++) {
        size_t place = word % WORDS_PER_BLOCK;
        chunk[word] = place == 0 ? STAMP : place == 1 ? app->uid : next_random(&app->random);
    }
    return chunk;
}

void write_file(struct app* app, enum durability durability, const char* path, uint64_t bytes) {
    int file = (int)must(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600), path);
    if (app->hint) give_hint(file, app->hint);
    while (bytes > 0) {
        bytes -= (uint64_t)must(write(file, contents(app), bytes < CHUNK_BYTES ? bytes : CHUNK_BYTES), path);
    }
    if (durability == SYNCED) must(fsync(file), path);
    must(close(file), path);
}

void read_cold(const char* path) {
    static char chunk[CHUNK_BYTES];
    int file = (int)must(open(path, O_RDONLY), path);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    while (must(read(file, chunk, sizeof chunk), path) > 0) continue;
    must(close(file), path);
}

void rename_durably(const char* from, const char* to) {
    must(rename(from, to), to);
    int folder = (int)must(open(".", O_RDONLY | O_DIRECTORY), "the app's folder");
    must(fsync(folder), "the app's folder");
    must(close(folder), "the app's folder");
}
