// What the readers of events in text share: an event's fields, and the outcome of reading some lines.

#pragma once

#include <map>

#include "traces/block_event.h"
#include "traces/scanning.h"

namespace kilnsim::traces {

// A spreadsheet saves an empty row as its separators.
inline bool is_blank(Text line) {
    const auto is_filler = [](char c) { return is_space(c) || c == ',' || c == ';' || c == '"'; };
    return line.empty() || (is_filler(line.back()) && std::ranges::all_of(line, is_filler));
}

// The words that recur from one event to the next.
class Vocabulary {
public:
    explicit Vocabulary(Names& names) : names_(names) {}

    [[gnu::always_inline]] uint32_t name(Text word) {
        return named_.get(word, [&](Text name) { return names_.number(name); });
    }
    // 0 unless it is major,minor.
    [[gnu::always_inline]] uint32_t device(Text word) {
        return devices_.get(word, [&](Text name) { return is_device(name) ? names_.number(name) : 0; });
    }
    [[gnu::always_inline]] std::optional<uint16_t> flags(Text rwbs) {
        return flags_.get(rwbs, flags_of_rwbs);
    }

private:
    Names& names_;
    WordMemo<uint32_t> named_, devices_;
    WordMemo<std::optional<uint16_t>> flags_;
};

// The fields of one event. The first bad one is kept as the line's fault.
class EventFields {
public:
    BlockEvent& event;
    std::string fault;

    explicit EventFields(BlockEvent& filled) : event(filled) {}

    // False if it has no decimal point.
    [[gnu::always_inline]] bool set_time(Text seconds) {
        Text rest = seconds;
        const Digits whole = take_digits(rest);
        if (whole.count == 0 || whole.value >= latest_second || !rest.starts_with('.'))
            return set_any_time(seconds);
        rest.remove_prefix(1);
        const Digits fraction = take_digits(rest);
        if (!rest.empty() || fraction.count > 9) return set_any_time(seconds);
        event.time_ns = static_cast<int64_t>(whole.value * second_ns +
                                             fraction.value * powers_of_ten[9 - fraction.count]);
        return true;
    }
    [[gnu::always_inline]] void set_rwbs(Text rwbs, Vocabulary& known) {
        const std::optional<uint16_t> flags = known.flags(rwbs);
        if (!flags) reject("RWBS", rwbs, "flags such as R, WS or FWFS");
        event.flags = flags.value_or(0);
    }
    [[gnu::always_inline]] void set_range(Text sector, Text sectors) {
        event.size = whole("sectors", sectors, sector_bytes);
        if (event.size != 0 || !is_nowhere(sector)) event.offset = whole("sector", sector, sector_bytes);
    }
    void set_start(Text sector) {  // of a range without a length
        if (!is_nowhere(sector)) event.offset = whole("sector", sector, sector_bytes);
    }
    [[gnu::always_inline]] int64_t whole(Text title, Text text, int64_t unit = 1) {
        Text rest = text;
        const auto value = static_cast<int64_t>(take_digits(rest).value);
        return rest.empty() && !text.empty() && value <= max_byte / unit ? value * unit
                                                                         : any_whole(title, text, unit);
    }
    void expected(Text shape);

private:
    static constexpr uint64_t latest_second = std::numeric_limits<int64_t>::max() / second_ns;

    static bool is_nowhere(Text sector);
    bool set_any_time(Text seconds);
    int64_t any_whole(Text title, Text text, int64_t unit);
    void reject(Text title, Text text, Text should_be);
};

// The events go to `into`, and what else the lines hold is kept here.
class ParsedLines {
public:
    struct Fault {
        int64_t line;
        Stage stage;
        std::string message;
    };

    std::vector<Fault> faults;
    std::map<Text, int64_t> passed_over;  // by the name of its note

    ParsedLines(Text lines, Events& into) : events_(into.rows) {
        if (events_.empty()) events_.reserve(lines.size() / 16);  // for the next few calls too
    }

    // The event is filled in where it is to stay, and is taken out again if it has a fault.
    [[gnu::always_inline]] EventFields begin(int64_t line) {
        events_.emplace_back().line = line;
        return EventFields(events_.back());
    }
    [[gnu::always_inline]] void finish(EventFields& fields) {
        if (fields.fault.empty()) return;
        faults.push_back({fields.event.line, fields.event.stage, std::move(fields.fault)});
        events_.pop_back();
    }

private:
    std::vector<BlockEvent>& events_;
};

}  // namespace kilnsim::traces
