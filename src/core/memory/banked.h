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
                                .help = "The frequency of the memory's command clock."})};
    CountParam channels{count("channels", "1", "256", "The number of independent memory channels.")};
    CountParam banks{count("banks", "4", "1024", "The number of banks on a channel, over all its ranks.")};
    CountParam bank_groups{count("bank_groups", "1", "64", "The number of bank groups on a channel.")};
    CountParam sub_arrays{count("sub_arrays", "1", "1024",
                                "The number of sub-arrays in a bank, each with its own row buffer.")};
    CountParam rows{count("rows", "16384", "4_000_000_000", "The number of rows in a sub-array.")};
    CountParam row_words{count("row_words", "1024", "1_000_000", "The number of words in a row.")};
    CountParam buffer_words{count("buffer_words", "32", "1_000_000",
                                  "The number of words that one activation brings into the row buffer.")};
    CountParam word_bytes{count("word_bytes", "64", "4096", "The bytes in a word, which is one burst.")};
    CountParam queue{
        count("queue", "32", "1024", "The number of queued words that a channel's scheduler chooses among.")};
    CountParam t_burst{
        count("t_burst", "4", "1_000_000", "The clock cycles that a word takes on the bus (tBURST).")};
    CountParam t_rcd{
        cycles("t_rcd", "48", "The clock cycles from an activation to its first access (tRCD).")};
    CountParam t_cas{cycles("t_cas", "1", "The clock cycles from a read command to its data (tCAS).")};
    CountParam t_cwd{cycles("t_cwd", "4", "The clock cycles from a write command to its data (tCWD).")};
    CountParam t_ccd{cycles(
        "t_ccd", "0",
        "The clock cycles between accesses in one bank group, where that is longer than a burst (tCCD).")};
    CountParam t_wp{cycles(
        "t_wp", "60", "The clock cycles to write a word's cells, during which its sub-array is busy (tWP).")};
    CountParam t_wr{
        cycles("t_wr", "0", "The clock cycles from the end of a write to closing its row (tWR).")};
    CountParam t_rtp{cycles("t_rtp", "3", "The clock cycles from a read to closing its row (tRTP).")};
    CountParam t_ras{cycles("t_ras", "0", "The clock cycles from an activation to closing its row (tRAS).")};
    CountParam t_rp{cycles("t_rp", "1", "The clock cycles to close a row (tRP).")};
    CountParam t_wtr{
        cycles("t_wtr", "3", "The clock cycles from a write's data to a read on the same channel (tWTR).")};
    CountParam t_rrd{cycles("t_rrd", "4", "The clock cycles between activations on a channel (tRRD).")};
    CountParam t_faw{
        cycles("t_faw", "20",
               "The clock cycles of the window in which a channel has at most four activations (tFAW).")};
    CountParam t_return{
        cycles("t_return", "0", "The clock cycles that are added to each access, for the way off the chip.")};
    CountParam t_refi{
        cycles("t_refi", "0", "The clock cycles between refreshes (tREFI). 0 means no refresh.")};
    CountParam t_rfc{cycles("t_rfc", "0", "The clock cycles that a refresh takes (tRFC).")};
    TextParam address_order{
        plain({.key = "address_order",
               .fallback = "row,bank,channel,column,sub-array",
               .help = "The order of the five parts of a memory address, the most significant first."})};
    CountParam hit_limit{cycles(
        "hit_limit", "0",
        "The number of row hits after which a row is closed for a word that waits. 0 means no limit.")};
    SwitchParam closes_rows{plain({.key = "closes_rows",
                                   .fallback = "false",
                                   .help = "Whether a row is closed once no queued word wants it."})};
    CountParam write_queue{plain({.key = "write_queue",
                                  .fallback = "0",
                                  .max = "1024",
                                  .help = "The size, in words, of a separate queue in which writes wait "
                                          "while there are reads. With 0, they share the reads' queue."})};
    CountParam drain_from{
        count("drain_from", "32", "1024", "Writes go before reads once this many wait in the write queue.")};
    CountParam drain_to{cycles(
        "drain_to", "16", "Writes that have begun to go before reads continue until this many are left.")};
    SwitchParam batches_writes{plain({.key = "batches_writes",
                                      .fallback = "false",
                                      .help = "Whether writes also wait for drain_from while more words are "
                                              "coming, and none enters during a drain, as in NVMain."})};
    EnergyParam activate_energy{
        plain({.key = "activate_energy", .fallback = "0J", .help = "The energy of one activation."})};
    EnergyParam word_read_energy{
        plain({.key = "word_read_energy",
               .fallback = "0J",
               .help = "The energy to read a word from a row buffer. If the NVM is given none of its three "
                       "energies, this is nvm.read_energy for each byte."})};
    EnergyParam word_write_energy{
        plain({.key = "word_write_energy",
               .fallback = "0J",
               .help = "The energy to write a word, its cells included. If the NVM is given none of its "
                       "three energies, this is nvm.write_energy for each byte."})};
};

std::unique_ptr<Memory> make_banked(const BankedKeys& keys, const Config& config, Events& events);

}  // namespace kilnsim
