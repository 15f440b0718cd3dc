#include "support.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

long must(long status, const char* what) {
    if (status < 0) err(1, "%s", what);
    return status;
}

uint64_t parse_amount(const char* text) {
    static const char* const suffixes[] = {"", "KiB", "MiB", "GiB"};
    char* suffix = NULL;
    errno = 0;
    uint64_t number = strtoull(text, &suffix, 10);
    for (unsigned power = 0; power < 4 && errno == 0 && isdigit(text[0]); power++) {
        unsigned shift = 10 * power;
        if (strcmp(suffix, suffixes[power]) == 0 && number <= UINT64_MAX >> shift) return number << shift;
    }
    errx(2, "'%s' is not an amount such as 100, 4KiB or 16MiB", text);
}

uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t next_random(uint64_t* state) {
    uint64_t value = *state += 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
}

void* shared_memory(size_t bytes) {
    void* memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory == MAP_FAILED) err(1, "allocating %zu bytes", bytes);
    return memory;
}

void give_hint(int file, const char* lifetime) {
    static const char* const names[] = {[RWH_WRITE_LIFE_SHORT] = "short",
                                        [RWH_WRITE_LIFE_MEDIUM] = "medium",
                                        [RWH_WRITE_LIFE_LONG] = "long",
                                        [RWH_WRITE_LIFE_EXTREME] = "extreme"};
    uint64_t hint = RWH_WRITE_LIFE_NOT_SET;
    for (uint64_t each = RWH_WRITE_LIFE_SHORT; lifetime && each <= RWH_WRITE_LIFE_EXTREME; each++) {
        if (strcmp(names[each], lifetime) == 0) hint = each;
    }
    if (lifetime && hint == RWH_WRITE_LIFE_NOT_SET)
        errx(2, "the hint is '%s': choose short, medium, long or extreme", lifetime);
    must(fcntl(file, F_SET_RW_HINT, &hint), "giving a hint");
}
