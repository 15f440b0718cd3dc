#include "traces/blkparse_text.h"

namespace kilnsim::traces {
namespace {

std::optional<Stage> stage_of(Text action) {
    switch (action.size() == 1 ? lower(action[0]) : 0) {
        case 'q':
            return Stage::Queue;
        case 'i':
            return Stage::Insert;
        case 'd':
            return Stage::Issue;
        case 'r':
            return Stage::Requeue;
        case 'c':
            return Stage::Complete;
        default:
            return {};
    }
}

bool is_other_action(Text action) {
    if (action.size() == 1) return Text("abfgmpstux").find(lower(action[0])) != Text::npos;
    return same(action, "ut") || same(action, "zp") || same(action, "zu");
}

bool is_summary(Text line) {
    const Text word = take_word(line);
    if (starts(word, "cpu")) return is_number(word.substr(3));
    const auto openings = {"total", "read", "reads", "pc", "throughput", "events", "skips:"};
    return std::ranges::any_of(openings, [&](Text opening) { return same(word, opening); }) ||
           (same(word, "io") && starts(line, "unplugs")) || (same(word, "input") && starts(line, "file"));
}

// "#N/A" and "#REF!" are a spreadsheet's errors, and so damage.
bool is_comment(Text word) {
    return word.starts_with('#') && word != "#N/A" && !word.ends_with('!') && !word.ends_with('?');
}

}  // namespace

ParsedLines BlkparseText::parse(Text lines, int64_t first_line, Events& into) {
    ParsedLines parsed(lines, into);
    int64_t& other_events = parsed.passed_over["other_events"];
    for_each_line(lines, first_line, [&](int64_t number, Text line) {
        if (is_blank(line)) return;
        take_last_while<is_space>(line);
        Words words(line);
        const Text first = words.take();
        const uint32_t device = known_.device(first);
        bool is_event =
            device != 0 && are_digits(words.take()) && are_digits(words.take());  // CPU and sequence
        const Text time = words.take();
        is_event = is_event && are_digits(words.take());  // the process
        const Text action = words.take();
        const std::optional<Stage> stage = is_event ? stage_of(action) : std::nullopt;
        if (is_event && !stage && is_other_action(action)) {
            ++other_events;
            return;
        }
        if (!is_event && (is_comment(first) || is_summary(trimmed(line)))) {
            ++parsed.passed_over[is_comment(first) ? "comment_lines" : "summary_lines"];
            return;
        }
        EventFields fields = parsed.begin(number);
        if (stage) {
            fields.event.stage = *stage;
            fields.event.device = device;
            fields.set_time(time);
            fields.set_rwbs(words.take(), known_);
        }
        if (!stage || !read_rest(words, fields))
            fields.expected("major,minor cpu sequence seconds pid action RWBS sector + sectors [thread]");
        parsed.finish(fields);
    });
    return parsed;
}

[[gnu::always_inline]] inline bool BlkparseText::read_rest(Words& words, EventFields& fields) {
    BlockEvent& event = fields.event;
    const bool submits = is_submission(event.stage);
    bool has_range = false, is_pass_through = false;
    if (!words.rest().empty() && !words.are_at('(') && !words.are_at('[')) {
        const Text number = words.take();
        has_range = words.are_at('+');
        if (has_range) {
            if (words.take() != "+") return false;
            fields.set_range(number, words.take());
        } else {
            // Alone, it is the bytes of a pass-through command, or the sector at which an empty request ends.
            if (!is_number(number)) return false;
            is_pass_through = submits && number != "0" && !event.is_on_zone();
            if (event.is_on_zone()) fields.set_start(number);
        }
    } else if (event.is_on_zone() && event.action() != Action::ResetAll) {
        event.flags |= flag::no_sector;
    }
    // These hold a command's bytes, or the time since the stage before.
    const Text aside = words.take_parentheses(), rest = words.rest();
    if (!aside.empty() && !has_range)
        is_pass_through |= !is_number(trimmed(aside.substr(1, aside.size() - 2)));
    if (rest.empty()) {
        const bool needs_range = event.action() != Action::None && event.action() <= Action::Append &&
                                 (is_pass_through || !event.has(flag::any_flush));
        if (has_brackets_[submits] || (submits && needs_range && !has_range && aside.empty())) return false;
    } else {
        if (!rest.starts_with('[') || !rest.ends_with(']')) return false;
        has_brackets_[submits] = true;
        // On the others the brackets hold an error code.
        if (submits) event.app = known_.name(rest.substr(1, rest.size() - 2));
    }
    if (is_pass_through) event.flags = 0;
    return true;
}

bool may_have_wrapped_time(Text text) {
    constexpr size_t point = 10;
    const auto starts_at = [&](size_t at) {
        return text.substr(at).starts_with("126687") && is_number(text.substr(at + 6, 4)) &&
               (text[at + point] == '.' || text[at + point] == ',');
    };
    size_t at = 0;
    for (; at + point + sizeof(Bytes) <= text.size(); at += sizeof(Bytes)) {
        const auto bytes = [&](size_t further) { return load<Bytes>(text.data() + at + further); };
        // A comma differs from a point in that one bit.
        uint64_t hits = bits_of((bytes(0) == '1') & (bytes(5) == '7') & ((bytes(point) | 2) == '.'));
        for (; hits != 0; hits &= hits - 1) {
            if (starts_at(at + std::countr_zero(hits))) return true;
        }
    }
    for (; at + point < text.size(); ++at) {
        if (starts_at(at)) return true;
    }
    return false;
}

}  // namespace kilnsim::traces
