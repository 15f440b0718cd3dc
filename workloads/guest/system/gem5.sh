# What the guest asks of gem5.

fetch_job() {
    m5op checkpoint
    m5op readfile > /job
    [ -s /job ] || fail "gem5 gave no job: set the system's readfile to a job script"
}

begin_measuring() { m5op work-begin; }
end_measuring() { m5op work-end; }
stop_machine() { m5op exit; }
