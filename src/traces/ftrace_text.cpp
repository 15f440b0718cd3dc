#include "traces/ftrace_text.h"

#include <utility>

namespace kilnsim::traces {
namespace {

constexpr Text block_shape = "seconds: event: major,minor RWBS bytes () sector + sectors [thread]";

struct Line {
    Text context, time, name, body;
};

// The event's name follows the line's first time, so an app's message that quotes one is not taken for it.
[[gnu::always_inline]] inline std::optional<Line> split_line(Text line) {
    for (size_t colon = line.find(':', 1); colon != Text::npos; colon = line.find(':', colon + 1)) {
        Text before = line.substr(0, colon), rest = line.substr(colon + 1);
        if (!is_digit(before.back()) || take_while<is_space>(rest).empty()) continue;
        if (!rest.empty() && is_digit(rest[0])) take_word(rest);  // perf's sampling period
        Text name = take_name(rest);
        if (rest.size() > 1 && rest[0] == ':' && is_in_word(rest[1])) {  // perf's "block:block_rq_issue"
            rest.remove_prefix(1);
            name = take_name(rest);
        }
        if (name.empty() || !(rest.empty() || rest[0] == ':')) continue;
        const Text time = take_last_while<is_not_space>(before);
        return Line{before, time, name, trimmed(rest.substr(rest.empty() ? 0 : 1))};
    }
    return {};
}

struct Task {
    Text name;
    std::optional<uint64_t> thread, process;
    bool has_process_column = false;
};

// "name-thread (process) [cpu] flags", or perf's "name process/thread [cpu]". The process is optional.
Task task_of(Text context) {
    Task task;
    if (const size_t cpu = context.rfind('['); cpu != Text::npos) context = context.substr(0, cpu);
    take_last_while<is_space>(context);
    if (const size_t open = context.ends_with(')') ? context.rfind('(') : Text::npos; open != Text::npos) {
        task.has_process_column = true;
        task.process = whole_number(trimmed(context.substr(open + 1, context.size() - open - 2)));
        context = trimmed(context.substr(0, open));
    }
    task.thread = whole_number(take_last_while<is_digit>(context));
    if (context.ends_with('/')) {
        context.remove_suffix(1);
        task.has_process_column = true;
        task.process = whole_number(take_last_while<is_digit>(context));
    } else if (context.ends_with('-')) {
        context.remove_suffix(1);
    }
    task.name = trimmed(context);
    if (task.name == "<...>" || task.name == "<idle>") task.name = {};
    return task;
}

[[gnu::always_inline]] inline std::optional<Stage> stage_of_event(Text name) {
#pragma GCC unroll 16
    for (const Tracepoint& tracepoint : tracepoints) {
        if (name == tracepoint.name) return tracepoint.stage;
    }
#pragma GCC unroll 16
    for (const Tracepoint& tracepoint : tracepoints) {
        if (same(name, tracepoint.name)) return tracepoint.stage;
    }
    return {};
}

// The word after "key=", "key = ", "key: " or "key ".
Text value_of(Text body, Text key) {
    for (size_t at = place_of(body, key); at != Text::npos; at = place_of(body, key, at + 1)) {
        Text rest = body.substr(at + key.size());
        if ((at > 0 && is_in_word(body[at - 1])) || rest.empty() || is_in_word(rest[0])) continue;
        const bool is_tight = rest[0] == '=';  // then a space ends an empty value
        take_while<is_space>(rest);
        if (rest.starts_with('=') || rest.starts_with(':')) rest.remove_prefix(1);
        if (!is_tight) take_while<is_space>(rest);
        Text value = take_word(rest);
        if (value.ends_with(',')) value.remove_suffix(1);
        return value;
    }
    return {};
}

Text value_of(Text body, Text key, Text other_key) {
    const Text value = value_of(body, key);
    return value.empty() ? value_of(body, other_key) : value;
}

// Old systrace pages hold the lines in a JavaScript string.
Text without_ending(Text line) {
    take_last_while<is_space>(line);
    if (line.ends_with(']')) return line;
    constexpr std::array<Text, 2> endings{R"(\n\)", R"(\n";)"};
    for (const Text ending : endings) {
        if (line.size() >= ending.size() && same(line.substr(line.size() - ending.size()), ending))
            return line.substr(0, line.size() - ending.size());
    }
    return line;
}

bool tells_of_lost_events(Text line) {
    return (starts(trimmed(line), "cpu:") && holds(line, "events")) || holds(line, "perf_record_lost");
}

// Of a line that has no time and name in their place.
bool is_a_garbled_event(Text line) {
    const size_t plus = line.find(" + ", 1);
    if (plus != Text::npos && is_digit(line[plus - 1]) && trimmed(line).ends_with(']')) return true;
    if (line.find(" nr_sector=") != Text::npos) return true;
    for (size_t at = place_of(line, "block_"); at != Text::npos; at = place_of(line, "block_", at + 1)) {
        if (at > 0 && is_in_word(line[at - 1])) continue;
        Text rest = line.substr(at);
        if (stage_of_event(take_while<is_in_word>(rest)) && rest.starts_with(':')) return true;
    }
    return false;
}

bool is_keyed(Text body) { return !take_while<is_in_word>(body).empty() && body.starts_with('='); }

void read_file_event(Text body, EventFields& fields) {
    fields.event.tag = fields.whole("ino", value_of(body, "ino"));
    if (fields.event.stage != Stage::FileWrite) return;
    fields.event.offset = fields.whole("pos", value_of(body, "pos"));
    fields.event.size = fields.whole("len", value_of(body, "len"));
}

// A pass-through command has bytes but no sectors.
void mark_pass_through(Text bytes, BlockEvent& event) {
    if (event.size == 0 && !bytes.empty() && bytes != "0" && event.stage != Stage::Done) event.flags = 0;
}

}  // namespace

bool FtraceText::learn_processes(Text lines) {
    bool has_column = false, lacks_column = false;
    for_each_line(lines, 0, [&](int64_t /*number*/, Text text) {
        const std::optional<Line> line = text.starts_with('#') ? std::nullopt : split_line(text);
        const Task task = line ? task_of(line->context) : Task();
        if (!task.thread) return;
        (task.has_process_column ? has_column : lacks_column) = true;
        if (task.process == task.thread && !task.name.empty())
            name_of_process_[*task.thread] = names_.number(task.name);
    });
    return has_column || !lacks_column;
}

ParsedLines FtraceText::parse(Text lines, int64_t first_line, Events& into) {
    ParsedLines parsed(lines, into);
    int64_t& other_lines = parsed.passed_over["other_lines"];
    for_each_line(lines, first_line, [&](int64_t number, Text text) {
        if (is_blank(text)) return;
        // An event's line is indented, and its thread's name may start with the same sign.
        if (text.starts_with('#')) {
            ++parsed.passed_over["comment_lines"];
            return;
        }
        const std::optional<Line> line = split_line(without_ending(text));
        const std::optional<Stage> stage = line ? stage_of_event(line->name) : std::nullopt;
        if (!line || !stage) {
            if (line ? line->body.empty() && starts(line->name, "block") : is_a_garbled_event(text)) {
                EventFields fields = parsed.begin(number);
                fields.expected(block_shape);
                parsed.finish(fields);
            } else {
                ++(!line && tells_of_lost_events(text) ? parsed.passed_over["lost_event_gaps"] : other_lines);
            }
            return;
        }
        EventFields fields = parsed.begin(number);
        BlockEvent& event = fields.event;
        event.stage = *stage;
        const bool has_point = fields.set_time(line->time);
        Text thread_name;
        if (*stage >= Stage::FileWrite) {
            read_file_event(line->body, fields);
        } else if (*stage == Stage::UfsCommand) {
            read_ufs_command(line->body, fields);
        } else {
            thread_name = is_keyed(line->body) ? read_keyed_block_event(line->body, fields)
                                               : read_block_event(line->body, fields);
        }
        // Without a point, it is a count of cycles or events.
        if (fields.fault.empty() && !has_point)
            fields.fault =
                "the time is not in seconds: record with a trace_clock such as local, mono or boot";
        if (is_submission(event.stage) || *stage >= Stage::FileWrite)
            name_app(line->context, thread_name, event);
        parsed.finish(fields);
    });
    return parsed;
}

[[gnu::always_inline]] inline void FtraceText::name_app(Text context, Text thread_name, BlockEvent& event) {
    // Of the block layer's events, only a bio is followed by its thread's number.
    const bool is_of_request = event.stage != Stage::Queue && !thread_name.empty();
    const Task task = is_of_request && name_of_process_.empty() ? Task() : task_of(context);
    const auto process = task.process ? name_of_process_.find(*task.process) : name_of_process_.end();
    event.thread = static_cast<uint32_t>(task.thread.value_or(0));
    event.app = process != name_of_process_.end()
                    ? process->second
                    : known_.name(thread_name.empty() ? task.name : thread_name);
}

[[gnu::always_inline]] inline Text FtraceText::read_block_event(Text body, EventFields& fields) {
    Words words(body);
    const uint32_t device = known_.device(words.take());
    const Text rwbs = words.take();
    Text bytes, sector = words.are_at('(') ? Text() : words.take();
    if (!words.are_at('+')) {
        words.take_parentheses();
        bytes = std::exchange(sector, words.take());
    }
    const Text plus = words.take(), sectors = words.take();
    const Text priority = words.are_at('[') ? Text() : words.take();
    if (device == 0 || plus != "+" || !(bytes.empty() || are_digits(bytes)) ||
        !(priority.empty() || std::ranges::count(priority, ',') == 2) || !words.are_at('[') ||
        !body.ends_with(']')) {
        fields.expected(block_shape);
        return {};
    }
    fields.event.device = device;
    fields.set_rwbs(rwbs, known_);
    fields.set_range(sector, sectors);
    mark_pass_through(bytes, fields.event);
    return words.rest().substr(1, words.rest().size() - 2);
}

Text FtraceText::read_keyed_block_event(Text body, EventFields& fields) {
    fields.event.device = names_.number(device_name(fields.whole("dev", value_of(body, "dev"))));
    fields.set_range(value_of(body, "sector"), value_of(body, "nr_sector"));
    fields.set_rwbs(value_of(body, "rwbs"), known_);
    mark_pass_through(value_of(body, "bytes"), fields.event);
    const size_t name = place_of(body, "comm=");
    if (name == Text::npos) return {};
    // It may have spaces, and ends where the next key starts.
    body.remove_prefix(name + Text("comm=").size());
    if (const size_t next = body.find('='); next != Text::npos) {
        body = body.substr(0, next);
        take_last_while<is_in_word>(body);
    }
    return trimmed(body);
}

void FtraceText::read_ufs_command(Text body, EventFields& fields) {
    BlockEvent& event = fields.event;
    Text direction = value_of(body, "str"), device = value_of(body, "dev_name");
    if (body.find('=') == Text::npos) {
        // "send_req: 1d84000.ufshc: tag: 3, ...", in which the device is optional.
        Text rest = body;
        direction = take_word(rest);
        device = take_word(rest);
        for (Text* word : {&direction, &device}) word->remove_suffix(word->ends_with(':') ? 1 : 0);
        if (same(device, "tag")) device = {};
    } else if (direction.empty()) {
        const Text code = value_of(body, "str_t");
        direction = code == "0" ? "send_req" : code == "1" ? "complete_rsp" : code;
    }
    const bool is_sent = starts(direction, "send");
    if (!is_sent) event.stage = Stage::UfsResponse;
    event.device = names_.number(device.empty() ? "ufs" : device);
    event.tag = fields.whole("tag", value_of(body, "tag"));
    const Text rwbs = rwbs_of_scsi(fields.whole("opcode", value_of(body, "opcode")));
    event.flags = flags_of_rwbs(is_sent || starts(direction, "complete") ? rwbs : "N").value_or(0);
    if (same(direction, "send")) event.flags |= flag::old_ufs_driver;
    if (event.action() == Action::None) return;
    if (const Text group = value_of(body, "group_id"); event.action() == Action::Write && !group.empty())
        event.stream = static_cast<uint8_t>(fields.whole("group_id", group) & ufs_group_bits);
    const Text size = value_of(body, "size", "transfer_len");
    event.size = size == "-1" || size == "4294967295" ? -1 : fields.whole("size", size);
    if (event.size > 0)
        event.offset = fields.whole("LBA", value_of(body, "lba"), ufs_block_bytes) / ufs_block_bytes;
}

}  // namespace kilnsim::traces
