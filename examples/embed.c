/* Writes a block of a simulated SSD and reads it back, as another simulator would.
 *
 *     cc embed.c $(kilnsim embed flags) -o embed
 *     ./embed "$(kilnsim embed settings ideal)" report.json
 *     kilnsim embed result report.json
 */

#include <inttypes.h>
#include <kilnsim.h>
#include <stdio.h>
#include <stdlib.h>

static void must(kilnsim_status status) {
    if (status == KILNSIM_OK) return;
    fprintf(stderr, "error: %s\n", kilnsim_error());
    exit(status);
}

static uint64_t latency_of(kilnsim_device* ssd, uint32_t operation) {
    kilnsim_request request = {.operation = operation, .offset = 0, .size = 4096};
    kilnsim_completion completion;
    must(kilnsim_submit(ssd, &request));
    /* A simulator would put kilnsim_next_event in its own queue of events. */
    while (!kilnsim_take_completion(ssd, &completion)) must(kilnsim_advance(ssd, kilnsim_next_event(ssd)));
    return completion.completed - completion.submitted;
}

int main(int argc, char** argv) {
    if (argc < 3) {
        fprintf(stderr, "usage: %s SETTINGS REPORT [PLUG-IN]...\n", argv[0]);
        return 2;
    }
    kilnsim_device* ssd = NULL;
    must(kilnsim_open_with_plugins(argv[1], 1, (const char* const*)argv + 3, (size_t)argc - 3, &ssd));
    printf("write: %" PRIu64 " ns\n", latency_of(ssd, KILNSIM_WRITE));
    printf("read: %" PRIu64 " ns\n", latency_of(ssd, KILNSIM_READ));
    must(kilnsim_end_measurement(ssd));
    must(kilnsim_write_report(ssd, argv[2]));
    kilnsim_close(ssd);
    return 0;
}
