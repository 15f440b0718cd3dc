/* /proc/kilnsim_capture: the commands that the SSD is sent while the parameter `capturing` is set. */

#include <linux/delay.h>
#include <linux/kfifo.h>
#include <linux/module.h>
#include <linux/proc_fs.h>

#include "kilnsim.h"

/* kilnsim/guest/capture.py reads these. */
enum { OP_READ, OP_WRITE, OP_DISCARD, OP_FLUSH };
struct record {
    u64 time_ns, offset, size;
    u32 tag;
    u16 op, fua;
};

#define BUFFERED_RECORDS 65536
#define POLL_MS 20

static bool capturing;
module_param(capturing, bool, 0644);
MODULE_PARM_DESC(capturing, "record commands; clearing it ends the file");

static DECLARE_KFIFO_PTR(records, struct record);
static DEFINE_SPINLOCK(records_lock);

static void append(struct record record) {
    unsigned long flags;
    bool stored;

    spin_lock_irqsave(&records_lock, flags);
    record.time_ns = ktime_get_ns();
    stored = kfifo_put(&records, record);
    spin_unlock_irqrestore(&records_lock, flags);
    if (!stored) pr_crit_once("@kilnsim error the capture lost requests; run it on a less busy machine\n");
}

void capture_request(struct request* request, u32 tag) {
    struct bio* range;

    if (!READ_ONCE(capturing)) return;
    if (req_op(request) == REQ_OP_FLUSH) {
        append((struct record){.op = OP_FLUSH});
    } else if (req_op(request) == REQ_OP_DISCARD) {
        /* The ranges of one discard need not touch. */
        __rq_for_each_bio(range, request) {
            append((struct record){.op = OP_DISCARD,
                                   .offset = range->bi_iter.bi_sector << SECTOR_SHIFT,
                                   .size = range->bi_iter.bi_size});
        }
    } else {
        append((struct record){.op = op_is_write(req_op(request)) ? OP_WRITE : OP_READ,
                               .offset = blk_rq_pos(request) << SECTOR_SHIFT,
                               .size = blk_rq_bytes(request),
                               .tag = tag,
                               .fua = !!(request->cmd_flags & REQ_FUA)});
    }
}

/* The reader polls, so that a request costs no wake-up. */
static ssize_t read_records(struct file* file, char __user* buffer, size_t length, loff_t* position) {
    unsigned copied;

    while (kfifo_is_empty(&records) && READ_ONCE(capturing)) {
        if (msleep_interruptible(POLL_MS)) return -ERESTARTSYS;
    }
    return kfifo_to_user(&records, buffer, length, &copied) ?: copied;
}

static const struct proc_ops operations = {.proc_read = read_records};

int capture_init(void) {
    if (kfifo_alloc(&records, BUFFERED_RECORDS, GFP_KERNEL)) return -ENOMEM;
    return proc_create("kilnsim_capture", 0400, NULL, &operations) ? 0 : -ENOMEM;
}
