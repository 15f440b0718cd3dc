/* Times direct reads or writes, at a fixed depth in each of several processes. */

#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <linux/aio_abi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

struct settings {
    const char *path, *hint;
    bool write, sequential;
    uint64_t size, count, depth, jobs, span;
};

struct outcome {
    uint64_t start_ns, end_ns, latency_sum_ns;
};

static void run_job(const struct settings* settings, uint64_t job, struct outcome* outcome) {
    int file =
        (int)must(open(settings->path, (settings->write ? O_WRONLY : O_RDONLY) | O_DIRECT), settings->path);
    if (settings->hint) give_hint(file, settings->hint);
    char* buffers = shared_memory(settings->depth * settings->size);
    uint64_t* submitted_ns = shared_memory(settings->depth * sizeof *submitted_ns);
    aio_context_t context = 0;
    must(syscall(SYS_io_setup, settings->depth, &context), "io_setup");
    uint64_t places = settings->span / settings->size;
    uint64_t next_place = places / settings->jobs * job;
    uint64_t random = job;

    outcome->start_ns = now_ns();
    for (uint64_t submitted = 0, completed = 0; completed < settings->count;) {
        uint64_t slot = submitted;
        if (submitted >= settings->depth || submitted == settings->count) {
            struct io_event event = {0};
            must(syscall(SYS_io_getevents, context, 1, 1, &event, NULL), "io_getevents");
            if (event.res != (int64_t)settings->size) {
                errx(1, "%s: %s", settings->path,
                     event.res < 0 ? strerror((int)-event.res) : "short transfer");
            }
            slot = event.data;
            outcome->latency_sum_ns += now_ns() - submitted_ns[slot];
            completed++;
        }
        if (submitted == settings->count) continue;
        uint64_t place = (settings->sequential ? next_place++ : next_random(&random)) % places;
        struct iocb request = {.aio_data = slot,
                               .aio_lio_opcode = settings->write ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD,
                               .aio_fildes = (uint32_t)file,
                               .aio_buf = (uintptr_t)(buffers + slot * settings->size),
                               .aio_nbytes = settings->size,
                               .aio_offset = (int64_t)(place * settings->size)};
        submitted_ns[slot] = now_ns();
        must(syscall(SYS_io_submit, context, 1, &(struct iocb*){&request}), "io_submit");
        submitted++;
    }
    outcome->end_ns = now_ns();
    if (settings->hint) give_hint(file, NULL); /* It would stay with the file, for other programs too. */
}

static _Noreturn void usage(void) {
    errx(2,
         "usage: direct-io read|write PATH [--size 4KiB] [--count 100] [--depth 1] [--jobs 1] [--span BYTES] "
         "[--sequential] [--hint short|medium|long|extreme]");
}

static struct settings parse_arguments(int argc, char** argv) {
    static const struct option options[] = {
        {"size", required_argument, NULL, 0},   {"count", required_argument, NULL, 1},
        {"depth", required_argument, NULL, 2},  {"jobs", required_argument, NULL, 3},
        {"span", required_argument, NULL, 4},   {"sequential", no_argument, NULL, 's'},
        {"hint", required_argument, NULL, 'h'}, {0}};
    struct settings settings = {.size = BLOCK_BYTES, .count = 100, .depth = 1, .jobs = 1};
    uint64_t* amounts[] = {&settings.size, &settings.count, &settings.depth, &settings.jobs, &settings.span};
    for (int option = 0; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == '?') usage();
        if (option == 's') {
            settings.sequential = true;
            continue;
        }
        if (option == 'h') {
            settings.hint = optarg;
            continue;
        }
        *amounts[option] = parse_amount(optarg);
        if (*amounts[option] == 0) errx(2, "--%s must be at least 1", options[option].name);
    }
    if (argc - optind != 2) usage();
    settings.write = strcmp(argv[optind], "write") == 0;
    if (!settings.write && strcmp(argv[optind], "read") != 0) usage();
    settings.path = argv[optind + 1];

    int file = (int)must(open(settings.path, O_RDONLY), settings.path);
    uint64_t length = (uint64_t)must(lseek(file, 0, SEEK_END), settings.path);
    close(file);
    if (settings.span == 0) settings.span = length;
    if (settings.span > length)
        errx(2, "--span is beyond the %" PRIu64 " bytes of %s", length, settings.path);
    if (settings.span < settings.size) errx(2, "%s, or --span, is smaller than one request", settings.path);
    return settings;
}

int main(int argc, char** argv) {
    struct settings settings = parse_arguments(argc, argv);
    struct outcome* outcomes = shared_memory(settings.jobs * sizeof *outcomes);
    for (uint64_t job = 0; job < settings.jobs; job++) {
        if (must(fork(), "fork") == 0) {
            run_job(&settings, job, &outcomes[job]);
            return 0;
        }
    }
    for (int status = 0; wait(&status) > 0;) {
        if (status != 0) return 1;
    }

    struct outcome all = {.start_ns = UINT64_MAX};
    for (const struct outcome* outcome = outcomes; outcome < outcomes + settings.jobs; outcome++) {
        if (outcome->start_ns < all.start_ns) all.start_ns = outcome->start_ns;
        if (outcome->end_ns > all.end_ns) all.end_ns = outcome->end_ns;
        all.latency_sum_ns += outcome->latency_sum_ns;
    }
    uint64_t requests = settings.count * settings.jobs;
    printf("@kilnsim io %s %" PRIu64 " %.0f %" PRIu64 "\n", settings.write ? "write" : "read", requests,
           (double)all.latency_sum_ns / (double)requests, all.end_ns - all.start_ns);
    return 0;
}
