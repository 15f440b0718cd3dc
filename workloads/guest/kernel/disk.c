/*
 * /dev/tagged: a window on the SSD that tags what passes through it.
 *
 * It is a disk of its own, and no mere hook, because F2FS gathers the pages of several apps in one bio. A
 * command has one tag, so such a bio has to be split, which a tracepoint may not do.
 *
 * A file system that lies on a conventional and a zoned logical unit has /dev/tagged_zones as well.
 */

#include <linux/module.h>
#include <linux/nvme.h>
#include <linux/tracepoint.h>
#include <linux/unaligned.h>
#include <linux/version.h>
#include <scsi/scsi_cmnd.h>

#include "kilnsim.h"

static char* device;
module_param(device, charp, 0444);
MODULE_PARM_DESC(device, "the SSD, such as /dev/nvme0n1 or /dev/sda");

static unsigned long long bytes;
module_param(bytes, ullong, 0444);
MODULE_PARM_DESC(bytes, "how much of the SSD to show; 0 for all");

static char* zoned_device;
module_param(zoned_device, charp, 0444);
MODULE_PARM_DESC(zoned_device, "the SSD's zoned unit, if `device` is its conventional one");

static unsigned long long zoned_bytes;
module_param(zoned_bytes, ullong, 0444);
MODULE_PARM_DESC(zoned_bytes, "how much of the zoned unit to show; 0 for all");

static atomic_t splits;
module_param_named(splits, splits.counter, int, 0444);
MODULE_PARM_DESC(splits, "how often a bio was split between two tags");

/* Each one's private data is the unit under it. A file system is mounted from the first. */
static struct gendisk *tagged, *tagged_zones;
static bool ssd_is_nvme, ssd_is_scsi;
static struct bio_set split_bios;

/* The tag that `bio` starts with, and for how many sectors it holds. */
static u32 leading_tag(struct bio* bio, unsigned* sectors) {
    struct bio_vec segment;
    struct bvec_iter position;
    unsigned length = 0;
    u32 tag = 0;

    bio_for_each_segment(segment, bio, position) {
        u32 next = tag_of_segment(&segment, tagged->part0);

        if (length && next != tag) break;
        tag = next;
        length += segment.bv_len;
    }
    *sectors = length >> SECTOR_SHIFT;
    return tag;
}

static struct block_device* unit_under(const struct gendisk* disk) { return disk->private_data; }

static void submit_tagged(struct bio* bio) {
    if (bio_has_data(bio)) {
        unsigned sectors;
        u32 tag = leading_tag(bio, &sectors);

        if (sectors < bio_sectors(bio) && bio_op(bio) != REQ_OP_ZONE_APPEND) {
            struct bio* head = bio_split(bio, sectors, GFP_NOIO, &split_bios);

            bio_chain(head, bio);
            submit_bio_noacct(bio); /* The rest comes back here, after the head has gone down. */
            bio = head;
            atomic_inc(&splits);
        }
        tag_attach(bio, tag);
    }
    bio_set_dev(bio, unit_under(bio->bi_bdev->bd_disk));
    submit_bio_noacct(bio);
}

static bool is_nvme(const struct gendisk* disk) { return str_has_prefix(disk->disk_name, "nvme"); }

static bool is_under(const struct gendisk* disk, const struct request* request) {
    return disk && request->q == bdev_get_queue(unit_under(disk));
}

/* The driver's private part of a request starts with a pointer to the command. */
static struct nvme_command* nvme_command_of(struct request* request) {
    return *(struct nvme_command**)blk_mq_rq_to_pdu(request);
}

/* Linux sends a zoned disk commands of 16 bytes, which leave no room for a tag. */
static void shorten(u8* command) {
    u64 block = get_unaligned_be64(&command[2]);
    u32 blocks = get_unaligned_be32(&command[10]);

    if (block > U32_MAX || blocks > U16_MAX) return;
    command[0] = command[0] == READ_16 ? READ_10 : WRITE_10;
    put_unaligned_be32(block, &command[2]);
    command[6] = command[14]; /* the group number */
    put_unaligned_be16(blocks, &command[7]);
    command[9] = command[15];
}

/*
 * Before 6.16, NVMe's driver drops write hints. Here a hint's number becomes the placement handle, as it
 * becomes the group number on UFS, so that one kernel serves a device with FDP and its baseline. Without FDP,
 * a controller ignores both fields.
 */
static void pass_hint(struct request* request) {
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 16, 0)
    enum { PLACEMENT_DIRECTIVE = 2 << 4, HANDLE_SHIFT = 16 };
    u32 hint = request->bio->bi_write_hint;

    if (hint == WRITE_LIFE_NOT_SET) return;
    nvme_command_of(request)->rw.control |= cpu_to_le16(PLACEMENT_DIRECTIVE);
    nvme_command_of(request)->rw.dsmgmt |= cpu_to_le32(hint << HANDLE_SHIFT);
#endif
}

/* Runs after the driver has built its command, and before it copies that into the submission queue. */
static void on_issue(void* unused, struct request* request) {
    enum req_op op = req_op(request);
    u32 tag = 0;

    if (op == REQ_OP_WRITE && request->bio && is_nvme(request->q->disk)) pass_hint(request);
    if (!(is_under(tagged, request) || is_under(tagged_zones, request)) || blk_rq_is_passthrough(request))
        return;
    if (op == REQ_OP_READ || op == REQ_OP_WRITE || op == REQ_OP_ZONE_APPEND) tag = tag_of_request(request);
    if (ssd_is_nvme) {
        nvme_command_of(request)->common.cdw2[0] = cpu_to_le32(tag);
    } else if (ssd_is_scsi) {
        struct scsi_cmnd* command = blk_mq_rq_to_pdu(request);

        if (tag && (command->cmnd[0] == READ_16 || command->cmnd[0] == WRITE_16)) shorten(command->cmnd);
        /* UFS carries 16 bytes of every command, and these two have no use for the last six. */
        if (command->cmnd[0] == READ_10 || command->cmnd[0] == WRITE_10) {
            put_unaligned_be16(0, &command->cmnd[10]);
            put_unaligned_be32(tag, &command->cmnd[12]);
            command->cmd_len = 16;
        }
    }
    capture_request(request, tag);
}

static void hook_issue(struct tracepoint* point, void* status) {
    if (!strcmp(point->name, "block_rq_issue"))
        *(int*)status = tracepoint_probe_register(point, on_issue, NULL);
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 19, 0)
static int report_zones(struct gendisk* disk, sector_t sector, unsigned count, report_zones_cb tell,
                        void* data) {
    count = min(count, disk->nr_zones - disk_zone_no(disk, sector));
    return blkdev_report_zones(unit_under(disk), sector, count, tell, data);
}
#else
struct listener {
    struct gendisk* disk;
    struct blk_report_zones_args* arguments;
};

static int tell_of_zone(struct blk_zone* zone, unsigned index, void* data) {
    struct listener* listener = data;

    return disk_report_zone(listener->disk, zone, index, listener->arguments);
}

static int report_zones(struct gendisk* disk, sector_t sector, unsigned count,
                        struct blk_report_zones_args* arguments) {
    count = min(count, disk->nr_zones - disk_zone_no(disk, sector));
    return blkdev_report_zones(unit_under(disk), sector, count, tell_of_zone,
                               &(struct listener){disk, arguments});
}
#endif

static const struct block_device_operations operations = {
    .owner = THIS_MODULE, .submit_bio = submit_tagged, .report_zones = report_zones};

static struct queue_limits __init limits_over(struct block_device* unit, const char* name) {
    const struct queue_limits* below = &bdev_get_queue(unit)->limits;
    struct queue_limits limits;

    blk_set_stacking_limits(&limits);
    queue_limits_stack_bdev(&limits, unit, 0, name);
    /* The SSD's queue drops what it has no use for. */
    limits.features |= BLK_FEAT_WRITE_CACHE | BLK_FEAT_FUA;
    /* Stacking leaves these out. */
    limits.max_open_zones = below->max_open_zones;
    limits.max_active_zones = below->max_active_zones;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0)
    limits.max_write_streams = below->max_write_streams;
    limits.write_stream_granularity = below->write_stream_granularity;
#endif
    return limits;
}

static int __init add_window(struct gendisk** window, const char* name, const char* path, u64 shown) {
    struct file* opened = bdev_file_open_by_path(path, BLK_OPEN_READ | BLK_OPEN_WRITE, NULL, NULL);
    struct block_device* unit;
    struct queue_limits limits;
    struct gendisk* disk;

    if (IS_ERR(opened)) return PTR_ERR(opened);
    unit = file_bdev(opened);
    if (shown > bdev_nr_bytes(unit)) return -ENOSPC;
    limits = limits_over(unit, name);
    disk = blk_alloc_disk(&limits, NUMA_NO_NODE);
    if (IS_ERR(disk)) return PTR_ERR(disk);
    strscpy(disk->disk_name, name, sizeof(disk->disk_name));
    disk->fops = &operations;
    disk->flags |= GENHD_FL_NO_PART;
    disk->private_data = unit;
    set_capacity(disk, (shown ?: bdev_nr_bytes(unit)) >> SECTOR_SHIFT);
    if (bdev_is_zoned(unit)) disk->nr_zones = disk_zone_no(disk, get_capacity(disk));
    *window = disk;
    return add_disk(disk);
}

/* Nothing is undone on failure, and there is no unloading: either way the guest's next step is to stop. */
static int __init kilnsim_init(void) {
    int status = bioset_init(&split_bios, BIO_POOL_SIZE, 0, 0) ?: capture_init();

    if (!status) status = add_window(&tagged, "tagged", device, bytes);
    if (!status && zoned_device)
        status = add_window(&tagged_zones, "tagged_zones", zoned_device, zoned_bytes);
    if (status) return status;
    ssd_is_nvme = is_nvme(unit_under(tagged)->bd_disk);
    ssd_is_scsi = str_has_prefix(unit_under(tagged)->bd_disk->disk_name, "sd");
    status = -ENOENT;
    for_each_kernel_tracepoint(hook_issue, &status);
    return status;
}

module_init(kilnsim_init);
MODULE_DESCRIPTION("Carries the app and the kind of each block to the SSD");
MODULE_LICENSE("Dual BSD/GPL");
