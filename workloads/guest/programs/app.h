/* An app of the workload, and the things that its model can do. Paths are relative to the app's folder. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct app {
    uid_t uid;
    uint64_t size;
    const char* journal_mode;
    uint64_t random;
    sqlite3* database;
    const char* hint; /* for its plain files; or NULL */
    uint64_t kept;    /* photos or packages, of which a step replaces one; 0 if a step adds one */

    /* For `launch` alone. */
    uint64_t heap_bytes;
    bool evicts;
    struct launch* next_launch;
};

struct launch {
    uint64_t ns, bytes_read, major_faults;
};

struct model {
    const char* name;
    /* Has a table `item` with the integer key `id`, so that a second run on a disk goes on counting. */
    const char* schema;
    /* One message, page, photo, package or launch. */
    void (*step)(struct app* app, int64_t item);
    /* These two may be NULL, and are not timed: before the measurement; and before each step and after the
     * last. */
    void (*install)(struct app* app);
    void (*tidy)(struct app* app);
};

const struct model* find_model(const char* name);

void install_launched_app(struct app* app);
void launch_app(struct app* app, int64_t launch);
void stop_launched_app(struct app* app);

/* Exponentially distributed. */
uint64_t draw_around(struct app* app, uint64_t mean);

struct path {
    char text[64];
};
struct path numbered(const char* prefix, int64_t number);

enum durability { CACHED, SYNCED };
void write_file(struct app* app, enum durability durability, const char* path, uint64_t bytes);
/* Reads the file from the disk, as far as it has been written back, and not from the page cache. */
void read_cold(const char* path);
void rename_durably(const char* from, const char* to);

/* Returns the last item of earlier runs, or 0. */
int64_t open_database(struct app* app, const char* schema);
void close_database(struct app* app);
/* Runs statements in which ?1 is `item` and ?2 is `value`. Returns the last row's first column, or 0. */
int64_t run_sql(struct app* app, const char* statements, int64_t item, int64_t value);
