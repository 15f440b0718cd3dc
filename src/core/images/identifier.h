#pragma once

#include "images/ext_layout.h"

namespace kilnsim {

// Knows where the metadata is on a disk that is in use. It reads the disk again once a superblock or a
// partition table has been written; until that makes sense as ext, nothing is metadata.
class MetadataIdentifier {
public:
    explicit MetadataIdentifier(DiskBytes disk) : disk_(std::move(disk)) {}

    void note_write(uint64_t offset, uint64_t size);
    bool is_metadata(uint64_t offset);

private:
    void read_again();

    DiskBytes disk_;
    std::vector<ByteRun> watched_, metadata_;
    bool is_stale_ = true;
};

}  // namespace kilnsim
