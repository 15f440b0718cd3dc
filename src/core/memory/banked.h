#pragma once

#include "memory/key_group.h"
#include "memory/memory.h"

namespace kilnsim {

// The defaults are those of a phase-change memory on a DDR bus.
class BankedKeys {
    KeyGroup& group_;

    ParamSpec plain(ParamSpec spec) { return group_.under("banked", spec); }
    ParamSpec count(std::string_view leaf, std::string_view fallback, std::string_view max,
                    std::string_view help) {
        return plain({.key = leaf, .fallback = fallback, .min = "1", .max = max, .help = help});
    }
    ParamSpec cycles(std::string_view leaf, std::string_view fallback, std::string_view help) {
        return plain({.key = leaf, .fallback = fallback, .max = "1_000_000_000", .help = help});
    }

public:
    explicit BankedKeys(KeyGroup& group) : group_(group) {}

    FrequencyParam clock{plain({.key = "clock",
                                .fallback = "400MHz",
                                .min = "1MHz",
                                .max = "100GHz",
                                .help = "The command clock."})};
    CountParam channels{count("channels", "1", "256", "Independent buses.")};
    CountParam banks{count("banks", "4", "1024", "Banks on a channel, those of all its ranks.")};
    CountParam bank_groups{count("bank_groups", "1", "64", "Groups that a channel's banks are in.")};
    CountParam sub_arrays{count("sub_arrays", "1", "1024", "Row buffers in a bank.")};
    CountParam rows{count("rows", "16384", "4_000_000_000", "Rows in a sub-array.")};
    CountParam row_words{count("row_words", "1024", "1_000_000", "Words in a row.")};
    CountParam buffer_words{
        count("buffer_words", "32", "1_000_000", "Words that one activation brings into the row buffer.")};
    CountParam word_bytes{count("word_bytes", "64", "4096", "Bytes in a burst.")};
    CountParam queue{count("queue", "32", "1024", "Words that a channel's scheduler chooses among.")};
    CountParam t_burst{count("t_burst", "4", "1_000_000", "Cycles of a word on the bus.")};
    CountParam t_rcd{cycles("t_rcd", "48", "From an activation to its first access. In cycles.")};
    CountParam t_cas{cycles("t_cas", "1", "From a read command to its data. In cycles.")};
    CountParam t_cwd{cycles("t_cwd", "4", "From a write command to its data. In cycles.")};
    CountParam t_ccd{cycles(
        "t_ccd", "0", "Between accesses in one bank group, where that is longer than a burst. In cycles.")};
    CountParam t_wp{
        cycles("t_wp", "60", "Writing a word's cells, during which its sub-array is busy. In cycles.")};
    CountParam t_wr{cycles("t_wr", "0", "From the end of a write to closing its row. In cycles.")};
    CountParam t_rtp{cycles("t_rtp", "3", "From a read to closing its row. In cycles.")};
    CountParam t_ras{cycles("t_ras", "0", "From an activation to closing its row. In cycles.")};
    CountParam t_rp{cycles("t_rp", "1", "Closing a row. In cycles.")};
    CountParam t_wtr{cycles("t_wtr", "3", "From a write's data to a read on the channel. In cycles.")};
    CountParam t_rrd{cycles("t_rrd", "4", "Between activations on a channel. In cycles.")};
    CountParam t_faw{
        cycles("t_faw", "20", "The window in which a channel has at most four activations. In cycles.")};
    CountParam t_return{
        cycles("t_return", "0", "Added to each access, for the way off the chip. In cycles.")};
    CountParam t_refi{cycles("t_refi", "0", "Between refreshes. 0: none. In cycles.")};
    CountParam t_rfc{cycles("t_rfc", "0", "A refresh. In cycles.")};
    TextParam address_order{plain({.key = "address_order",
                                   .fallback = "row,bank,channel,column,sub-array",
                                   .help = "The five parts of an address, the most significant first."})};
    CountParam hit_limit{
        cycles("hit_limit", "0", "Hits after which a row is closed for a word that waits. 0: no limit.")};
    SwitchParam closes_rows{plain({.key = "closes_rows",
                                   .fallback = "false",
                                   .help = "Whether a row is closed once no queued word wants it."})};
    CountParam write_queue{plain(
        {.key = "write_queue",
         .fallback = "0",
         .max = "1024",
         .help =
             "Writes wait in a queue of this many words while there are reads. 0: they share the reads'."})};
    CountParam drain_from{
        count("drain_from", "32", "1024", "With this many in their own queue, writes go before reads.")};
    CountParam drain_to{cycles("drain_to", "16", "They then go on until this many are left.")};
    SwitchParam batches_writes{plain({.key = "batches_writes",
                                      .fallback = "false",
                                      .help = "Whether writes also wait for drain_from while more words are "
                                              "coming, and none enters during a drain, as in NVMain."})};
    EnergyParam activate_energy{
        plain({.key = "activate_energy", .fallback = "0J", .help = "An activation."})};
    EnergyParam word_read_energy{
        plain({.key = "word_read_energy", .fallback = "0J", .help = "Reading a word from a row buffer."})};
    EnergyParam word_write_energy{
        plain({.key = "word_write_energy", .fallback = "0J", .help = "Writing a word, its cells included."})};
};

std::unique_ptr<Memory> make_banked(const BankedKeys& keys, const Config& config, Events& events);

}  // namespace kilnsim
