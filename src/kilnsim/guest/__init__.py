"""The ARM Linux guest: building it, giving it work, reading what it reports, and running it in QEMU."""
