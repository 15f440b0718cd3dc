/* Kilnsim's C interface: one simulated SSD inside another program. docs/embedding.md is its manual.
 *
 * Later versions only add to it. Times are nanoseconds on the device's clock, and places and sizes are bytes.
 * A device is for one thread at a time; several devices share nothing. */

#ifndef KILNSIM_H
#define KILNSIM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KILNSIM_API __attribute__((visibility("default")))
#define KILNSIM_INTERFACE_VERSION 4
#define KILNSIM_NEVER UINT64_MAX

/* The library suits a program if this is at least the KILNSIM_INTERFACE_VERSION that it was compiled with. */
KILNSIM_API uint32_t kilnsim_interface_version(void);

/* One of the three values below, which are the command line's exit statuses. */
typedef int kilnsim_status;
#define KILNSIM_OK 0
#define KILNSIM_FAILED 1    /* the model broke a rule of its own, or was half loaded: close the device */
#define KILNSIM_BAD_INPUT 2 /* the call was refused, and the device is as it was */

/* Why this thread's last call failed, and the mend. */
KILNSIM_API const char* kilnsim_error(void);

/* ---- A device's life ---- */

typedef struct kilnsim_device kilnsim_device;

/* `settings` has a "key = value" on each line, as `kilnsim embed settings` prints them. */
KILNSIM_API kilnsim_status kilnsim_open(const char* settings, uint64_t seed, kilnsim_device** device);
/* The same with the policies of `count` plug-ins, as `kilnsim plugin build` compiles them. This runs their
 * code. Since version 2. */
KILNSIM_API kilnsim_status kilnsim_open_with_plugins(const char* settings, uint64_t seed,
                                                     const char* const* plugins, size_t count,
                                                     kilnsim_device** device);
KILNSIM_API void kilnsim_close(kilnsim_device* device);
KILNSIM_API uint64_t kilnsim_capacity(const kilnsim_device* device);
/* The logical units lie side by side in that capacity, and a request stays within one. Since version 3. */
KILNSIM_API uint32_t kilnsim_logical_units(const kilnsim_device* device);
KILNSIM_API kilnsim_status kilnsim_logical_unit(kilnsim_device* device, uint32_t number, uint64_t* offset,
                                                uint64_t* size);

/* A new device is empty. It may take one of these two, and then start checking, before its first request.
 * `state` is "full", "steady" or "used", and `fill` the share of its addresses that hold data. */
KILNSIM_API kilnsim_status kilnsim_precondition(kilnsim_device* device, const char* state, double fill);
KILNSIM_API kilnsim_status kilnsim_load(kilnsim_device* device, const char* snapshot_path);
KILNSIM_API kilnsim_status kilnsim_start_checking(kilnsim_device* device);

/* Drains, and writes the model's state, the disk's contents and the controller's, which must be quiet. */
KILNSIM_API kilnsim_status kilnsim_save(kilnsim_device* device, const char* snapshot_path);

/* ---- Time, which passes only in kilnsim_advance, kilnsim_drain, kilnsim_end_measurement and kilnsim_save */

/* 0 on a new device; a loaded one goes on from where it was saved. */
KILNSIM_API uint64_t kilnsim_now(const kilnsim_device* device);
/* When the device next has something to do, or KILNSIM_NEVER. Any call that is not const may change it. */
KILNSIM_API uint64_t kilnsim_next_event(const kilnsim_device* device);
/* Does all that is due up to and at `time`. A time that has passed does nothing. */
KILNSIM_API kilnsim_status kilnsim_advance(kilnsim_device* device, uint64_t time);
/* Advances until every request is complete, the cache is flushed and the flash is at rest. */
KILNSIM_API kilnsim_status kilnsim_drain(kilnsim_device* device);

/* ---- Requests, for a host without a driver. They have times, and carry no data. ---- */

#define KILNSIM_READ 0
#define KILNSIM_WRITE 1
#define KILNSIM_DISCARD 2
#define KILNSIM_FLUSH 3
/* On a zoned device, since version 4. The offset is a zone's first byte, and only an append has a size. */
#define KILNSIM_ZONE_APPEND 4
#define KILNSIM_ZONE_OPEN 5
#define KILNSIM_ZONE_CLOSE 6
#define KILNSIM_ZONE_FINISH 7
#define KILNSIM_ZONE_RESET 8

#define KILNSIM_FUA 1      /* the write completes only once it is on flash */
#define KILNSIM_PREFLUSH 2 /* the cache is flushed first */

#define KILNSIM_DATA 0
#define KILNSIM_METADATA 1
#define KILNSIM_JOURNAL 2

/* Fields that are not needed are 0. */
typedef struct kilnsim_request {
    uint64_t id; /* the caller's own */
    uint64_t offset, size;
    uint32_t operation, flags;
    uint32_t queue; /* below 65536; each is a flow in the results */
    uint32_t app;   /* below 2^20; 0 is none */
    uint32_t file;  /* 0 is none */
    uint32_t kind;
    uint32_t stream; /* the placement hint, below 256; 0 is none. Since version 4 */
    uint32_t reserved[3];
} kilnsim_request;

#define KILNSIM_WORN_OUT 1 /* the device takes no more writes */
#define KILNSIM_DATA_LOST \
    2 /* a read met data that cannot be recovered; the device goes on. Since version 3 */
/* The request broke a rule of zones, and changed nothing. Since version 4. */
#define KILNSIM_ZONE_INVALID_WRITE 3 /* not at the write pointer */
#define KILNSIM_ZONE_BOUNDARY 4      /* it would cross the zone's end */
#define KILNSIM_ZONE_IS_FULL 5
#define KILNSIM_ZONE_TOO_MANY_OPEN 6
#define KILNSIM_ZONE_TOO_MANY_ACTIVE 7
#define KILNSIM_ZONE_INVALID_TRANSITION 8
#define KILNSIM_ZONE_INVALID_FIELD 9 /* not a zone's first byte, or not for this type of zone */

typedef struct kilnsim_completion {
    uint64_t id;
    uint64_t submitted, completed;
    uint32_t failed; /* 0, or one of those above */
    uint32_t reserved;
} kilnsim_completion;

/* The request arrives now. */
KILNSIM_API kilnsim_status kilnsim_submit(kilnsim_device* device, const kilnsim_request* request);
/* Takes the oldest completion and returns 1, or returns 0. */
KILNSIM_API int kilnsim_take_completion(kilnsim_device* device, kilnsim_completion* completion);

/* ---- Zones, since version 4. They lie side by side from offset 0, each as long as its capacity. ---- */

#define KILNSIM_ZONE_CONVENTIONAL 0
#define KILNSIM_ZONE_EMPTY 1
#define KILNSIM_ZONE_IMPLICITLY_OPEN 2
#define KILNSIM_ZONE_EXPLICITLY_OPEN 3
#define KILNSIM_ZONE_CLOSED 4
#define KILNSIM_ZONE_FULL 5

typedef struct kilnsim_zone {
    uint64_t offset, capacity;
    uint64_t written; /* the write pointer, from the zone's first byte */
    uint32_t state;
    uint32_t reserved;
} kilnsim_zone;

/* 0 on a device without zones, and under its host layer. */
KILNSIM_API uint32_t kilnsim_zones(const kilnsim_device* device);
/* As all the requests that have been submitted leave it. This takes no time. */
KILNSIM_API kilnsim_status kilnsim_zone_state(kilnsim_device* device, uint32_t number, kilnsim_zone* zone);
/* Of the completion that was taken last: its offset, which for an append is where the data went. */
KILNSIM_API uint64_t kilnsim_completed_offset(const kilnsim_device* device);

/* ---- A controller on PCI, for a host with a driver. It takes the place of kilnsim_submit. ---- */

/* The callbacks may call kilnsim_transfer_done, and nothing else of the device's. */
typedef struct kilnsim_bus {
    void* context;
    /* Each starts a transfer, which the host ends with kilnsim_transfer_done. `data` lasts until then. */
    void (*read_memory)(void* context, uint64_t transfer, uint64_t address, void* data, size_t size);
    void (*write_memory)(void* context, uint64_t transfer, uint64_t address, const void* data, size_t size);
    void (*set_interrupt_line)(void* context, int high);
    void (*send_message)(void* context, uint64_t address, uint32_t data); /* MSI-X: a write of 4 bytes */
} kilnsim_bus;

#define KILNSIM_CONFIG 0    /* the configuration space */
#define KILNSIM_REGISTERS 1 /* BAR 0 */

/* `controller` is "nvme" or "ufs". Attach it before the device is loaded or used. */
KILNSIM_API kilnsim_status kilnsim_attach(kilnsim_device* device, const char* controller,
                                          const kilnsim_bus* bus);
/* Accesses of 1, 2, 4 or 8 bytes. */
KILNSIM_API kilnsim_status kilnsim_bus_read(kilnsim_device* device, uint32_t space, uint64_t offset,
                                            uint32_t size, uint64_t* value);
KILNSIM_API kilnsim_status kilnsim_bus_write(kilnsim_device* device, uint32_t space, uint64_t offset,
                                             uint32_t size, uint64_t value);
KILNSIM_API kilnsim_status kilnsim_transfer_done(kilnsim_device* device, uint64_t transfer, int succeeded);
/* As the computer's own reset does. Commands under way are dropped. Since version 2. */
KILNSIM_API kilnsim_status kilnsim_reset_controller(kilnsim_device* device);
/* As kilnsim_next_event, without what the host cannot notice, such as idle work. A host may sleep until then.
 * Since version 2. */
KILNSIM_API uint64_t kilnsim_next_bus_event(const kilnsim_device* device);
/* Paused, the controller takes no new command, and so becomes quiet: no transfer or request is under way. */
KILNSIM_API kilnsim_status kilnsim_set_paused(kilnsim_device* device, int paused);
KILNSIM_API int kilnsim_is_quiet(const kilnsim_device* device);

/* The disk's bytes as the controller serves them. These take no time, and the model does not see them. */
KILNSIM_API kilnsim_status kilnsim_read_contents(kilnsim_device* device, uint64_t offset, void* data,
                                                 size_t size);
KILNSIM_API kilnsim_status kilnsim_write_contents(kilnsim_device* device, uint64_t offset, const void* data,
                                                  size_t size);

/* Before the first request: the disk's bytes are those of a raw image, and not in memory or in snapshots.
 * Keep `file` open. Flush and FUA sync it. A change that it cannot take fails its command, and
 * kilnsim_image_error gives the first such errno, or 0. Since version 2. */
KILNSIM_API kilnsim_status kilnsim_use_image(kilnsim_device* device, int file);
KILNSIM_API int kilnsim_image_error(const kilnsim_device* device);

/* For a host that keeps the bytes itself. With nvm.metadata the device reads them through `read`, which must
 * fill all of `data`, to find the file system's metadata. Tell it of each change once that can be read. */
typedef void (*kilnsim_contents_reader)(void* context, uint64_t offset, void* data, size_t size);
KILNSIM_API kilnsim_status kilnsim_lend_contents(kilnsim_device* device, kilnsim_contents_reader read,
                                                 void* context);
KILNSIM_API kilnsim_status kilnsim_contents_changed(kilnsim_device* device, uint64_t offset, uint64_t size);

/* ---- Results, since the last reset ---- */

KILNSIM_API kilnsim_status kilnsim_reset_statistics(kilnsim_device* device);
/* Advances until every request is complete, and the device has done the write-back, migration and garbage
 * collection that the requests since the reset have left owing, as `kilnsim run` does at its end. Read the
 * results next, and reset them before measuring more. Since version 4. */
KILNSIM_API kilnsim_status kilnsim_end_measurement(kilnsim_device* device);
/* By its name in result.json, such as "latency.read.mean_us". The mean of nothing is not a number. */
KILNSIM_API kilnsim_status kilnsim_figure(kilnsim_device* device, const char* name, double* value);
KILNSIM_API kilnsim_status kilnsim_each_figure(kilnsim_device* device,
                                               void (*visit)(void* context, const char* name, double value),
                                               void* context);
/* All that `kilnsim embed result` needs to make the usual results. End the measurement first. */
KILNSIM_API kilnsim_status kilnsim_write_report(kilnsim_device* device, const char* path);
/* Writes the requests from now on to a trace in the `csv` format, with their completions. A null path ends
 * that. */
KILNSIM_API kilnsim_status kilnsim_record(kilnsim_device* device, const char* path);

#ifdef __cplusplus
}
#endif

#endif
