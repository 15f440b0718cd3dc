// Wraps a raw arm64 Image as the ELF file that gem5 wants. gem5 insists on three symbols, and would act if two
// of them were reached, so they lie in the Image's header.

    .globl _start, unflatten_device_tree, __udelay, __const_udelay
    .type unflatten_device_tree, %function
    .type __udelay, %function
    .type __const_udelay, %function
_start:
    .incbin "Image"
    .set unflatten_device_tree, _start + 0x20
    .set __udelay, _start + 0x24
    .set __const_udelay, _start + 0x28
