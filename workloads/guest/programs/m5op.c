/* gem5's pseudo-instructions. Anywhere else they are illegal instructions. */

#include <err.h>
#include <stdio.h>
#include <string.h>

#include "support.h"

enum { EXIT = 0x21, RESET_STATS = 0x40, DUMP_STATS = 0x41, CHECKPOINT = 0x43, READ_FILE = 0x50 };
enum { WORK_BEGIN = 0x5a, WORK_END = 0x5b };

/* The operation's number is part of the instruction, so this cannot be a function. */
#define M5OP(number, first, second, third)                \
    __extension__({                                       \
        register uint64_t x0 __asm__("x0") = (first);     \
        register uint64_t x1 __asm__("x1") = (second);    \
        register uint64_t x2 __asm__("x2") = (third);     \
        __asm__ volatile(".inst 0xff000110 | (%c3 << 16)" \
                         : "+r"(x0), "+r"(x1)             \
                         : "r"(x2), "i"(number)           \
                         : "memory");                     \
        x0;                                               \
    })

static void print_host_file(void) {
    /* gem5 writes into the buffer without faulting its pages in, so they have to be there. */
    char* buffer = shared_memory(BLOCK_BYTES);
    buffer[0] = 1;
    uint64_t length = 0;
    for (uint64_t offset = 0; (length = M5OP(READ_FILE, (uintptr_t)buffer, BLOCK_BYTES, offset)) > 0;
         offset += length) {
        if (fwrite(buffer, 1, length, stdout) != length) err(1, "readfile");
    }
}

int main(int argc, char** argv) {
    const char* operation = argc == 2 ? argv[1] : "";
    if (strcmp(operation, "checkpoint") == 0) {
        M5OP(CHECKPOINT, 0, 0, 0);
    } else if (strcmp(operation, "readfile") == 0) {
        print_host_file();
    } else if (strcmp(operation, "reset-stats") == 0) {
        M5OP(RESET_STATS, 0, 0, 0);
    } else if (strcmp(operation, "dump-stats") == 0) {
        M5OP(DUMP_STATS, 0, 0, 0);
    } else if (strcmp(operation, "work-begin") == 0) {
        M5OP(WORK_BEGIN, 0, 0, 0);
    } else if (strcmp(operation, "work-end") == 0) {
        M5OP(WORK_END, 0, 0, 0);
    } else if (strcmp(operation, "exit") == 0) {
        M5OP(EXIT, 0, 0, 0);
    } else {
        errx(2, "usage: m5op checkpoint|readfile|reset-stats|dump-stats|work-begin|work-end|exit");
    }
    return 0;
}
