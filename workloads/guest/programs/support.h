/* What all of the guest's programs need. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { BLOCK_BYTES = 4096 };

/* Ends the program with a message, and errno's, if `status` is negative. Returns it otherwise. */
long must(long status, const char* what);

/* A whole number, with an optional suffix KiB, MiB or GiB. */
uint64_t parse_amount(const char* text);

uint64_t now_ns(void);

/* SplitMix64: any state is a good seed. */
uint64_t next_random(uint64_t* state);

/* Tells Linux how long the file's data will live: short, medium, long or extreme. NULL takes that back. */
void give_hint(int file, const char* lifetime);

/* Zeroed memory that forked children share with their parent. Aligned for direct I/O. */
void* shared_memory(size_t bytes);

/* In cores.c. `cores` is big, little, or a number with a bit for each. */
void pin_to_cores(const char* cores);
