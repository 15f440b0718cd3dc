// The boot loader, for CPUs that start at EL1. gem5 gives the device tree's address in x0, the kernel's in x3,
// and in x5 the place where Linux will write the other CPUs' entry.

    .globl _start
_start:
    mrs  x4, mpidr_el1
    tst  x4, #0xffffff
    b.ne wait
    mov  x4, x3
enter:
    mov  x1, xzr
    mov  x2, xzr
    mov  x3, xzr
    br   x4
wait:
    wfe
    ldr  x4, [x5]
    cbz  x4, wait
    b    enter
