#include "host/firmware.h"

namespace kilnsim {
namespace {

ParamSpec firmware_time(std::string_view key, std::string_view help, Condition only_with = {}) {
    return {.key = key, .fallback = "0ns", .max = "100s", .help = help, .only_with = only_with};
}

const TimeParam read_command{
    firmware_time("firmware.read_command", "The firmware's time for each read command.")};
const TimeParam read_page{
    firmware_time("firmware.read_page", "The firmware's further time for each page that a read spans.")};
const TimeParam write_command{
    firmware_time("firmware.write_command", "The firmware's time for each write command.")};
const TimeParam write_page{
    firmware_time("firmware.write_page", "The firmware's further time for each page that a write spans.")};
const TimeParam other_command{firmware_time(
    "firmware.other_command", "The firmware's time for a TRIM (discard), a flush or a zone operation.")};
const SizeParam stream_after{
    {.key = "firmware.stream_after",
     .fallback = "4GiB",
     .min = "1B",
     .max = "4GiB",
     .help = "The part of a write beyond this length is streamed, and costs no firmware.write_page."}};
const SizeParam buffer_line{{.key = "firmware.buffer_line",
                             .fallback = "0B",
                             .max = "1MiB",
                             .help = "The size of the lines in which the write buffer is kept (see "
                                     "firmware.merge_time). 0B means no lines."}};
const TimeParam merge_time{
    firmware_time("firmware.merge_time",
                  "The firmware's further time for a write that starts or ends inside a buffer line.",
                  {"firmware.buffer_line", "0", true})};
const TimeParam long_read_delay{firmware_time("firmware.long_read_delay",
                                              "The further latency of a long read, which misses the "
                                              "controller's fast path. It holds up no other request.")};
const SizeParam long_read{
    {.key = "firmware.long_read",
     .fallback = "8KiB",
     .max = "4GiB",
     .help = "A read of at least this size is long, unless it begins where the last read ended.",
     .only_with = {"firmware.long_read_delay", "0", true}}};

}  // namespace

FirmwareCosts::FirmwareCosts(const Config& config, uint32_t page_size)
    : costs_{{{config[read_command], config[read_page]},
              {config[write_command], config[write_page], config[stream_after]},
              {config[other_command]},
              {config[other_command]},
              {config[other_command]}}},
      by_page_(page_size),
      line_(config[buffer_line]),
      merge_time_(config[merge_time]),
      long_read_(config[long_read]),
      long_read_delay_(config[long_read_delay]) {}

}  // namespace kilnsim
