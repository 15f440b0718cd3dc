#pragma once

#include <functional>

#include "ftl/recovery/checkpoint_image.h"

namespace kilnsim {

class Flash;
class Log;
class PageTable;

// Lets time pass until no more than so many flash operations are unfinished.
using Wait = std::function<void(size_t)>;

struct Mounted {
    bool used_checkpoint = false;
    std::vector<uint32_t> checkpoint_segments;  // in order
};

// Fills a new table and log from the flash alone, reading every page that it looks at. `image` may be null.
Mounted mount_from_flash(Flash& flash, Log& log, PageTable& table, uint64_t units,
                         const CheckpointImage* image, const Wait& wait);

}  // namespace kilnsim
