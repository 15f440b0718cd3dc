/* Tells the kernel that it has entropy. A simulator has none, and the first random number would spin for it.
 */

#include <fcntl.h>
#include <linux/random.h>
#include <sys/ioctl.h>

#include "support.h"

int main(void) {
    int bits = 256;
    int device = (int)must(open("/dev/urandom", O_WRONLY), "/dev/urandom");
    must(ioctl(device, RNDADDTOENTCNT, &bits), "crediting entropy");
    return 0;
}
