#pragma once

// What the SCSI commands report. A page that does not exist is empty.

#include "ufs/model.h"

namespace kilnsim::ufs {

inline constexpr uint8_t caching_page = 0x08, all_pages = 0x3f;

Structure standard_inquiry(const Device& model, uint8_t unit);
Structure vital_product_data(const Device& model, uint8_t unit, uint8_t page, uint32_t streams);
Structure unit_list(const Device& model, uint8_t selection);
Structure capacity_data(const Disk& disk, bool is_long);

enum class ModeValues : uint8_t { Current, Changeable, Default, Saved };
// Without the header.
Structure mode_pages(uint8_t page, uint8_t subpage, ModeValues values, bool caches_writes, uint32_t streams);
Structure log_page(const Device& model, uint8_t page);

}  // namespace kilnsim::ufs
