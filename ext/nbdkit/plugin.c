/* An nbdkit plug-in: a raw image holds the bytes, and every request also goes through a simulated SSD.
 * `kilnsim serve` compiles and starts it. */

#define NBDKIT_API_VERSION 2
#define THREAD_MODEL NBDKIT_THREAD_MODEL_PARALLEL

#include <errno.h>
#include <fcntl.h>
#include <kilnsim.h>
#include <nbdkit-plugin.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS = 1000000000 };

static const char *settings, *snapshot, *report, *spare_report, *trace, *final_snapshot;
static const char** plugins; /* the device's */
static size_t plugin_count;
static uint64_t seed = 1;
static int image = -1, lifeline = -1, faults = -1;
static int verifies, paces, syncs;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed;
static kilnsim_device* ssd;
static uint64_t clock_offset; /* from the wall's clock to the device's, modulo 2^64 */
static unsigned requests_inside;
static bool is_closing;

struct waiter {
    bool is_complete, failed;
};

static uint64_t wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NANOSECONDS + (uint64_t)now.tv_nsec;
}

/* Once the model has failed, no figure is worth having. */
static void must(kilnsim_status status) {
    if (status == KILNSIM_OK) return;
    nbdkit_error("%s", kilnsim_error());
    _exit(status);
}

static void advance(uint64_t time) {
    must(kilnsim_advance(ssd, time));
    for (kilnsim_completion completion; kilnsim_take_completion(ssd, &completion);) {
        struct waiter* waiter =
            (struct waiter*)(uintptr_t)completion.id; /* NOLINT(performance-no-int-to-ptr) */
        *waiter = (struct waiter){.is_complete = true, .failed = completion.failed};
        pthread_cond_broadcast(&changed);
    }
}

/* Whichever thread wakes moves the model on for all. */
static void follow_the_wall_clock(const struct waiter* waiter) {
    for (advance(wall_clock() + clock_offset); !waiter->is_complete; advance(wall_clock() + clock_offset)) {
        uint64_t next = kilnsim_next_event(ssd) - clock_offset;
        struct timespec until = {(time_t)(next / NANOSECONDS), (long)(next % NANOSECONDS)};
        pthread_cond_timedwait(&changed, &lock, &until);
    }
}

/* Gives 0 or an errno. Whatever it gives, `leave` must follow. */
static int enter(uint32_t operation, uint64_t offset, uint32_t size, uint32_t flags) {
    struct waiter waiter = {0};
    kilnsim_request request = {
        .id = (uintptr_t)&waiter, .operation = operation, .offset = offset, .size = size};
    if (operation == KILNSIM_WRITE && (flags & NBDKIT_FLAG_FUA)) request.flags = KILNSIM_FUA;
    pthread_mutex_lock(&lock);
    requests_inside++;
    if (!is_closing) {
        if (paces) advance(wall_clock() + clock_offset);
        must(kilnsim_submit(ssd, &request));
        if (paces) follow_the_wall_clock(&waiter);
        while (!waiter.is_complete) advance(kilnsim_next_event(ssd));
    }
    pthread_mutex_unlock(&lock);
    return !waiter.is_complete ? ESHUTDOWN : waiter.failed ? EIO : 0;
}

static int leave(int error, uint32_t flags) {
    if (error == 0 && syncs && (flags & NBDKIT_FLAG_FUA) && fdatasync(image) != 0) error = errno;
    pthread_mutex_lock(&lock);
    if (--requests_inside == 0) pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    if (error == 0) return 0;
    nbdkit_set_error(error);
    return -1;
}

static int moved_all(ssize_t moved, uint32_t size) { return moved == size ? 0 : moved < 0 ? errno : ENOSPC; }

static void lend_bytes(void* context, uint64_t offset, void* data, size_t size) {
    (void)context;
    if (pread(image, data, size, (off_t)offset) == (ssize_t)size) return;
    nbdkit_error("cannot read the image: %m");
    _exit(1);
}

static void note_change(uint64_t offset, uint32_t size) {
    pthread_mutex_lock(&lock);
    must(kilnsim_contents_changed(ssd, offset, size));
    pthread_mutex_unlock(&lock);
}

static int read_bytes(void* handle, void* data, uint32_t size, uint64_t offset, uint32_t flags) {
    (void)handle;
    int error = enter(KILNSIM_READ, offset, size, flags);
    return leave(error ? error : moved_all(pread(image, data, size, (off_t)offset), size), flags);
}

static int write_bytes(void* handle, const void* data, uint32_t size, uint64_t offset, uint32_t flags) {
    (void)handle;
    int error = enter(KILNSIM_WRITE, offset, size, flags);
    if (error == 0) error = moved_all(pwrite(image, data, size, (off_t)offset), size);
    note_change(offset, size);
    return leave(error, flags);
}

/* Zeros that may not be trimmed are a write to the device, and keep their room in the image: NBD promises
 * that a later write there does not fail for lack of space. */
static int zero_bytes(void* handle, uint32_t size, uint64_t offset, uint32_t flags) {
    (void)handle;
    int error = enter(flags & NBDKIT_FLAG_MAY_TRIM ? KILNSIM_DISCARD : KILNSIM_WRITE, offset, size, flags);
    if (error == 0 &&
        fallocate(image, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, size) != 0) {
        nbdkit_error("cannot make a hole in the image: %m; keep it on ext4, XFS, Btrfs or tmpfs");
        error = EIO;
    }
    if (error == 0 && !(flags & NBDKIT_FLAG_MAY_TRIM) && fallocate(image, 0, (off_t)offset, size) != 0)
        error = errno;
    note_change(offset, size);
    return leave(error, flags);
}

static int trim_bytes(void* handle, uint32_t size, uint64_t offset, uint32_t flags) {
    return zero_bytes(handle, size, offset, flags | NBDKIT_FLAG_MAY_TRIM);
}

static int flush_cache(void* handle, uint32_t flags) {
    (void)handle;
    return leave(enter(KILNSIM_FLUSH, 0, 0, flags), NBDKIT_FLAG_FUA);
}

/* An output that fails must not stop the others. `kilnsim serve` reads why. */
static void note_if(bool failed, const char* output) {
    if (failed) dprintf(faults, "%s %d\n", output, errno ? errno : EIO);
}

static void finish(void) {
    pthread_mutex_lock(&lock);
    is_closing = true;
    while (requests_inside > 0) pthread_cond_wait(&changed, &lock);
    note_if(syncs && fdatasync(image) != 0, "image");
    note_if(kilnsim_record(ssd, NULL) != KILNSIM_OK, "trace");
    must(kilnsim_end_measurement(ssd));
    kilnsim_status reported = kilnsim_write_report(ssd, report);
    must(reported != KILNSIM_OK && spare_report ? kilnsim_write_report(ssd, spare_report) : reported);
    note_if(final_snapshot && kilnsim_save(ssd, final_snapshot) != KILNSIM_OK, "final-snapshot");
    _exit(0);
}

/* nbdkit's own way out waits for every client to hang up. This one waits only for their requests. */
static void* finish_when_lifeline_closes(void* unused) {
    for (char byte = 0; read(lifeline, &byte, 1) < 0 && errno == EINTR;) continue;
    finish();
    return unused;
}

static int add_plugin(const char* path) {
    const char** more = (const char**)realloc((void*)plugins, (plugin_count + 1) * sizeof *plugins);
    if (more == NULL) return -1;
    plugins = more;
    plugins[plugin_count++] = path;
    return 0;
}

static int configure(const char* key, const char* value) {
    static const struct {
        const char* key;
        const char** text;
        int* number;
    } options[] = {{"settings", &settings, NULL}, {"snapshot", &snapshot, NULL},
                   {"report", &report, NULL},     {"trace", &trace, NULL},
                   {"image-fd", NULL, &image},    {"final-snapshot", &final_snapshot, NULL},
                   {"verify", NULL, &verifies},   {"lifeline-fd", NULL, &lifeline},
                   {"pace", NULL, &paces},        {"sync", NULL, &syncs},
                   {"faults-fd", NULL, &faults},  {"spare-report", &spare_report, NULL}};
    if (strcmp(key, "seed") == 0) return nbdkit_parse_uint64_t(key, value, &seed);
    if (strcmp(key, "plugin") == 0) return add_plugin(value);
    for (size_t index = 0; index < sizeof options / sizeof *options; index++) {
        if (strcmp(key, options[index].key) != 0) continue;
        if (options[index].number) return nbdkit_parse_int(key, value, options[index].number);
        *options[index].text = value;
        return 0;
    }
    nbdkit_error("unknown parameter %s", key);
    return -1;
}

static int open_device(void) {
    if (image < 0 || lifeline < 0) {
        nbdkit_error("start this plug-in with `kilnsim serve`");
        return -1;
    }
    must(kilnsim_open_with_plugins(settings, seed, plugins, plugin_count, &ssd));
    must(kilnsim_load(ssd, snapshot));
    must(kilnsim_lend_contents(ssd, lend_bytes, NULL));
    if (verifies) must(kilnsim_start_checking(ssd));
    must(kilnsim_record(ssd, trace));
    clock_offset = kilnsim_now(ssd) - wall_clock();

    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&changed, &attributes);
    prctl(PR_SET_TIMERSLACK, 1); /* Linux would let each wait run 50 us over */
    return 0;
}

static int watch_lifeline(void) {
    pthread_t thread;
    return pthread_create(&thread, NULL, finish_when_lifeline_closes, NULL) == 0 ? 0 : -1;
}

static void* open_connection(int is_read_only) {
    (void)is_read_only;
    return NBDKIT_HANDLE_NOT_NEEDED;
}

static int64_t image_size(void* handle) {
    (void)handle;
    return lseek(image, 0, SEEK_END);
}

static int takes_fua(void* handle) {
    (void)handle;
    return NBDKIT_FUA_NATIVE;
}

static int takes_many_connections(void* handle) {
    (void)handle;
    return 1;
}

static struct nbdkit_plugin plugin = {
    .name = "kilnsim",
    .longname = "Kilnsim's simulated SSD",
    .config = configure,
    .get_ready = open_device,
    .after_fork = watch_lifeline,
    .cleanup = finish,
    .open = open_connection,
    .get_size = image_size,
    .can_fua = takes_fua,
    .can_multi_conn = takes_many_connections,
    .pread = read_bytes,
    .pwrite = write_bytes,
    .zero = zero_bytes,
    .trim = trim_bytes,
    .flush = flush_cache,
};

NBDKIT_REGISTER_PLUGIN(plugin)
