#include "memory/banked.h"

#include <algorithm>
#include <cmath>

#include "memory/channel.h"
#include "sim/pool.h"

namespace kilnsim {
namespace {

enum Part : uint8_t { Row, Bank, Bus, Column, SubArray };
constexpr std::array<std::string_view, 5> part_names{"row", "bank", "channel", "column", "sub-array"};

ChannelRules rules_of(const BankedKeys& keys, const Config& config) {
    const ChannelRules rules{
        .banks = config[keys.banks],
        .bank_groups = config[keys.bank_groups],
        .sub_arrays = config[keys.sub_arrays],
        .rcd = config[keys.t_rcd],
        .cas = config[keys.t_cas],
        .cwd = config[keys.t_cwd],
        .burst = config[keys.t_burst],
        .ccd = config[keys.t_ccd],
        .wp = config[keys.t_wp],
        .wr = config[keys.t_wr],
        .rtp = config[keys.t_rtp],
        .ras = config[keys.t_ras],
        .rp = config[keys.t_rp],
        .wtr = config[keys.t_wtr],
        .rrd = config[keys.t_rrd],
        .faw = config[keys.t_faw],
        .refi = config[keys.t_refi],
        .rfc = config[keys.t_rfc],
        .queue = config[keys.queue],
        .write_queue = config[keys.write_queue],
        .drain_from = std::min(config[keys.drain_from], std::max(1U, config[keys.write_queue])),
        .drain_to = config[keys.drain_to],
        .hit_limit = config[keys.hit_limit],
        .closes_rows = config[keys.closes_rows],
        .batches_writes = config[keys.batches_writes]};
    const Cycle longest = rules.rfc + rules.rp + rules.rcd + rules.ras + rules.faw + rules.rrd + rules.cwd +
                          rules.burst + rules.wp + rules.wr + rules.rtp;
    if (rules.refi > 0 && rules.refi <= 2 * longest)
        refuse(keys.t_refi.spec.key, " leaves no time between refreshes: make it more than ", 2 * longest);
    return rules;
}

// The least significant first.
std::vector<Part> address_order(const BankedKeys& keys, const Config& config) {
    const std::vector<std::string_view> names = split(config[keys.address_order], ',');
    if (!std::ranges::is_permutation(names, part_names))
        refuse(keys.address_order.spec.key,
               " must name each of row, bank, channel, column and sub-array once");
    std::vector<Part> order;
    for (const std::string_view name : names)
        order.insert(order.begin(),
                     static_cast<Part>(std::ranges::find(part_names, name) - part_names.begin()));
    return order;
}

class Banked : public Memory {
public:
    Banked(const BankedKeys& keys, const Config& config, Events& events)
        : events_(events),
          cycle_time_(1e9L / config[keys.clock]),
          word_bytes_(config[keys.word_bytes]),
          buffer_words_(config[keys.buffer_words]),
          return_cycles_(config[keys.t_return]),
          order_(address_order(keys, config)),
          sizes_{config[keys.rows], config[keys.banks], config[keys.channels], config[keys.row_words],
                 config[keys.sub_arrays]},
          activate_energy_(config[keys.activate_energy]),
          word_energy_{config[keys.word_read_energy], config[keys.word_write_energy]},
          channels_(config[keys.channels], MemoryChannel(rules_of(keys, config))),
          timer_(events.add_timer(Handler::to<&Banked::work>(this))),
          ending_(events, Handler::to<&Banked::end>(this)) {}

    Time submit(uint32_t id, const MemoryAccess& access) override {
        const uint32_t index = accesses_.take();
        const uint64_t first = access.address / word_bytes_;
        const uint64_t end = divide_up(access.address + std::max(access.bytes, 1U), word_bytes_);
        // It takes a cycle to enter a queue.
        const Cycle enters = static_cast<Cycle>(std::ceil(events_.now() / cycle_time_ - 1e-6L)) + 1;
        accesses_[index] = {id, access.is_write, first, end, end - first, enters, 0, {}};
        backlog_.push_back(accesses_, index);
        if (enters < due_) wake_at(enters);
        return never;
    }

    void count_untimed(const MemoryAccess& access) override {
        const uint64_t words = divide_up(access.bytes, word_bytes_);
        const uint64_t opened = divide_up(words, buffer_words_);
        activations += opened;
        energy += static_cast<double>(opened) * activate_energy_ +
                  static_cast<double>(words) * word_energy_[access.is_write ? 1 : 0];
    }

    uint32_t wear_granule() const override { return word_bytes_; }

private:
    struct Pending {
        uint32_t id = 0;
        bool is_write = false;
        uint64_t next_word = 0, end_word = 0, unserved = 0;
        Cycle enters = 0, ends = 0;
        Links links;
    };

    Time time_of(Cycle cycle) const {
        return std::max(events_.now(), static_cast<Time>(std::llround(cycle * cycle_time_)));
    }
    void wake_at(Cycle cycle) {
        due_ = cycle;
        events_.set(timer_, cycle == never ? never : time_of(cycle));
    }

    // Words enter in order, so a full queue holds up those for other channels too.
    bool admit_word(Cycle now) {
        if (backlog_.empty() || accesses_[backlog_.front].enters > now) return false;
        Pending& access = accesses_[backlog_.front];
        std::array<uint64_t, 5> parts{};
        uint64_t rest = access.next_word;
        for (const Part part : order_) parts[part] = std::exchange(rest, rest / sizes_[part]) % sizes_[part];
        MemoryChannel& channel = channels_[parts[Bus]];
        if (!channel.has_room(access.is_write)) return false;
        channel.add({backlog_.front, static_cast<uint32_t>(parts[Bank]),
                     static_cast<uint32_t>(parts[SubArray]),
                     parts[Row] * sizes_[Column] + parts[Column] / buffer_words_, access.is_write});
        if (++access.next_word == access.end_word) backlog_.pop_front(accesses_);
        return true;
    }

    void work(uint32_t /*tag*/) {
        const Cycle now = due_;
        while (admit_word(now)) {
        }
        Cycle next = never;
        for (MemoryChannel& channel : channels_) {
            Cycle ready = channel.plan(now, !backlog_.empty());
            if (ready == now) {
                const uint64_t before = activations;
                if (const auto served = channel.issue(now, activations)) count(*served);
                energy += static_cast<double>(activations - before) * activate_energy_;
                ready = now + 1;
            }
            next = std::min(next, ready);
        }
        // Room may have come free, or an access be about to enter.
        if (!backlog_.empty() && (admit_word(now) || accesses_[backlog_.front].enters > now)) next = now + 1;
        wake_at(next);
    }

    void count(const MemoryChannel::Served& served) {
        Pending& access = accesses_[served.word.access];
        energy += word_energy_[access.is_write ? 1 : 0];
        access.ends = std::max(access.ends, served.ends + return_cycles_);
        if (--access.unserved > 0) return;
        ending_.push(time_of(access.ends), access.id);
        accesses_.give_back(served.word.access);
    }
    void end(uint32_t id) { on_done(id); }

    Events& events_;
    long double cycle_time_;
    uint32_t word_bytes_, buffer_words_;
    Cycle return_cycles_, due_ = never;
    std::vector<Part> order_;
    std::array<uint64_t, 5> sizes_;  // by Part
    double activate_energy_;
    std::array<double, 2> word_energy_;
    std::vector<MemoryChannel> channels_;
    Pool<Pending> accesses_;
    IndexList backlog_;
    TimerId timer_;
    DelayLine ending_;
};

}  // namespace

std::unique_ptr<Memory> make_banked(const BankedKeys& keys, const Config& config, Events& events) {
    return std::make_unique<Banked>(keys, config, events);
}

}  // namespace kilnsim
