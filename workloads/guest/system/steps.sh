# The steps of which a job is made. A step that fails ends the job.

export SSD=/dev/nvme0n1 DISK=/dev/tagged

# Starts on a fresh line, since the output before it may not have ended one.
report() { printf '\n@kilnsim %s\n' "$*"; }
stage() { report stage "$@"; }
fail() { report error "$@"; exit 1; }

# The files' names start with their place in the order.
load_modules() {
    for module in "$1"/*.ko; do insmod "$module"; done
}

# No driver may know the SSD at the boot checkpoint, so that it can be another one afterwards.
forget_ssd() {
    for function in /sys/bus/pci/devices/*; do
        [ -e "$function/class" ] || continue
        read -r class < "$function/class"
        case $class in 0x01*) echo 1 > "$function/remove" ;; esac
    done
}

# Before attach: leaves NVMe's driver only the interrupt line. It would take the SSD before that could be said.
forbid_messages() {
    rmmod nvme
    echo 1 > /sys/bus/pci/rescan
    for function in /sys/bus/pci/devices/*; do echo 0 > "$function/msi_bus"; done
    insmod /lib/modules/boot/*-nvme.ko
}

# Before attach: the SSD is behind a UFS controller.
expect_ufs() { SSD=/dev/sda; }

# Before attach: the SSD has so many logical units or namespaces.
expect_units() { units=$1; }

# Linux names disks in the order in which they answer, so each gets a link by its number: /dev/unit0 and so on.
link_units() {
    linked=0
    for disk in /sys/block/sd* /sys/block/nvme*; do
        node=/dev/${disk##*/}
        if ! { [ -b "$node" ] && [ -e "$disk/size" ] && read -r sectors < "$disk/size" && [ "$sectors" -gt 0 ]; }; then continue; fi
        if [ -e "$disk/nsid" ]; then
            number=$(($(cat "$disk/nsid") - 1))
        else
            number=$(readlink "$disk/device" | sed 's/.*://')
        fi
        ln -sf "$node" "/dev/unit$number"
        chmod 666 "$node"
        linked=$((linked + 1))
    done
    [ $linked -eq "$units" ] && SSD=$(readlink /dev/unit0)
}

# A disk's size appears a moment after its node.
has_ssd() {
    { [ -z "$units" ] || link_units; } && size_file=/sys/class/block/${SSD#/dev/}/size &&
        [ -b $SSD ] && [ -e "$size_file" ] && read -r sectors < "$size_file" && [ "$sectors" -gt 0 ]
}

find_ssd() {
    stage attaching
    echo 1 > /sys/bus/pci/rescan
    delay_us=1000
    until has_ssd; do
        [ $delay_us -lt 20000000 ] || fail "Linux found no disk at $SSD"
        usleep $delay_us
        delay_us=$((delay_us * 3 / 2))
    done
}

# attach BYTES: finds the SSD, and makes DISK of its first BYTES, or of all of it for 0.
attach() {
    find_ssd
    [ "$1" -le $((sectors * 512)) ] ||
        fail "the workload's size is $1 bytes and the device has $((sectors * 512)); lower the size"
    insmod /lib/modules/kilnsim.ko device=$SSD bytes="$1"
    chmod 666 $DISK
}

# attach_zones BYTES CONVENTIONAL_BYTES: makes ZONES of the SSD's first BYTES, and DISK of the first
# CONVENTIONAL_BYTES of its second unit. Without any of those, DISK is ZONES.
attach_zones() {
    if [ "$2" = 0 ]; then
        attach "$1"
        export ZONES=$DISK
        return
    fi
    find_ssd
    export ZONES=/dev/tagged_zones
    insmod /lib/modules/kilnsim.ko device=/dev/unit1 bytes="$2" zoned_device="$SSD" zoned_bytes="$1"
    chmod 666 $DISK $ZONES
}

# set_ufs_sleep MICROSECONDS [MILLISECONDS]: after how long Linux has the link hibernate, and the device sleep.
set_ufs_sleep() {
    for host in /sys/bus/pci/drivers/ufshcd/0*; do echo "$1" > "$host/auto_hibern8"; done
    [ $# -gt 1 ] || return 0
    for unit in /sys/bus/scsi/devices/*:*; do
        echo "$2" > "$unit/power/autosuspend_delay_ms" 2> /dev/null || true
        echo auto > "$unit/power/control"  # which Linux does by itself only for Intel's controllers
    done
}

# Nothing is discarded or zeroed that need not be. The full paths keep BusyBox from running its own mke2fs.
format_ext4() {
    stage formatting
    /bin/mke2fs -q -F -t ext4 -b 4096 -E nodiscard,lazy_itable_init=1,lazy_journal_init=1 "$@" $DISK ||
        fail "mke2fs failed; raise the workload's size, or mend its format_options"
}

format_f2fs() {
    stage formatting
    /bin/mkfs.f2fs -q -f -t 0 "$@" $DISK ||
        fail "mkfs.f2fs failed; raise the workload's size, or mend its format_options"
}

# Only so many zones may be active, so those that an aged device has left partly written are reset.
format_zoned_f2fs() {
    stage formatting
    for start in $(blkzone report "$SSD" | grep -e '(oi)' -e '(oe)' -e '(cl)' | tr -d , | awk '{ print $2 }'); do
        blkzone reset --offset $((start)) --count 1 "$SSD"
    done
    [ "$ZONES" = $DISK ] || set -- -c "$ZONES" "$@"
    /bin/mkfs.f2fs -q -f -m "$@" $DISK || fail "mkfs.f2fs failed on the zones; mend the workload's format_options"
}

# mount_data TYPE OPTIONS
mount_data() {
    stage mounting
    mount -t "$1" -o "$2" $DISK /data ||
        fail "cannot mount $1 with the options $2: the disk has no such file system, or an option is wrong"
}

# mount_system FIRST_SECTOR [UNIT]: the system partition as Android has it, which is EROFS on dm-verity on dm-linear.
mount_system() {
    stage verifying
    load_modules /lib/modules/android
    read -r sectors data_blocks root_hash < /lib/kilnsim/system.verity
    dm-create system "$sectors" linear "${2:-$SSD} $1"
    dm-create system-verity $((data_blocks * 8)) verity \
        "1 /dev/dm-0 /dev/dm-0 4096 4096 $data_blocks $data_blocks sha256 $root_hash - 1 panic_on_corruption"
    mkdir /system
    mount -t erofs -o ro /dev/dm-1 /system
}

# After mount_data: swap on zram, and Android's settings for memory and checkpoints.
tune_like_android() {
    read -r _ kib _ < /proc/meminfo
    echo "$((kib / 2))K" > /sys/block/zram0/disksize
    mkswap /dev/zram0 > /dev/null
    swapon /dev/zram0
    echo 100 > /proc/sys/vm/swappiness
    echo 0 > /proc/sys/vm/page-cluster
    echo madvise > /sys/kernel/mm/transparent_hugepage/enabled
    echo 200 > /sys/fs/f2fs/tagged/cp_interval
}

# leave_memory KIB: what Linux has available beyond that goes into huge pages, which nothing uses.
leave_memory() {
    available=$(awk '/^MemAvailable/ { print $2 }' /proc/meminfo)
    [ "$available" -ge "$1" ] ||
        fail "the workload's memory is $(($1 / 1024)) MiB and Linux has $((available / 1024)) free; raise --memory-mib"
    echo $(((available - $1) / 2048)) > /proc/sys/vm/nr_hugepages
}

# install_apps ARGUMENTS...: those of run-apps. Writes the files that apps have before their first step.
install_apps() {
    stage installing
    (cd /data && exec run-apps "$@")
}

# run_lines NAME LINES: the user's own shell lines, as root.
run_lines() {
    stage "$1"
    (cd /data && exec sh -ec "$2") || fail "the workload's '$1' lines failed with status $?"
}

# warm_up ARGUMENTS...: those of run-apps, which reports nothing.
warm_up() {
    stage warming
    (cd /data && exec run-apps --quiet "$@")
}

# measure ARGUMENTS...: those of run-apps.
measure() {
    stage running
    sync
    begin_measuring
    (cd /data && exec run-apps "$@")
    end_measuring
}

unmount_data() {
    stage unmounting
    umount /data
}
