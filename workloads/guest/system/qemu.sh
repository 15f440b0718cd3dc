# What the guest asks of QEMU. A second archive, behind the initramfs, has brought /job and the port's modules.

CAPTURING=/sys/module/kilnsim/parameters/capturing

fetch_job() { load_modules /lib/modules/qemu; }

begin_measuring() {
    [ -c /dev/vport0p1 ] || fail "the port for the capture is missing"
    echo 1 > $CAPTURING
    dd if=/proc/kilnsim_capture of=/dev/vport0p1 bs=32k status=none &
    reader=$!
}

end_measuring() {
    echo 0 > $CAPTURING
    wait $reader
}

stop_machine() { poweroff -f; }
