#include "capi/files.h"

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "sim/error.h"

namespace kilnsim {
namespace {

void check_written(const std::ofstream& stream, const std::string& path) {
    if (!stream) refuse("cannot write ", path, ": ", std::strerror(errno));
}

void open_for_writing(std::ofstream& stream, const std::string& path) {
    stream.imbue(std::locale::classic());  // the host program may have chosen another
    stream.open(path, std::ios::binary);
}

// Settings often come from a file, so the one program that they may name is an adapter in the user's own
// cache, where src/kilnsim/config/memory/adapters.py compiles them.
void check_adapter(std::string_view key, const std::filesystem::path& program) {
    const auto variable = [](const char* name) {
        const char* value = std::getenv(name);
        return std::filesystem::path(value == nullptr ? "" : value);
    };
    const std::filesystem::path chosen = variable("XDG_CACHE_HOME");
    const std::filesystem::path cache = chosen.is_absolute() ? chosen : variable("HOME") / ".cache";
    std::error_code missing;
    const std::filesystem::path real = std::filesystem::canonical(program, missing);
    if (real.filename() != "adapter" ||
        !std::filesystem::equivalent(real.parent_path().parent_path(), cache / "kilnsim/memory", missing)) {
        refuse(key, " names a program that Kilnsim did not compile for this user: ",
               "make the settings again with `kilnsim embed settings DEVICE`");
    }
}

}  // namespace

Settings parse_settings(std::string_view text) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    Settings settings;
    std::istringstream lines{std::string(text)};
    std::string whole;
    for (size_t number = 1; std::getline(lines, whole); ++number) {
        const std::string_view line = trimmed(std::string_view(whole).substr(0, whole.find_first_of("#\r")));
        if (line.empty()) continue;
        const size_t equals = line.find('=');
        if (equals == std::string_view::npos || line.find('"') != std::string_view::npos) {
            refuse("line ", number, " of the settings is not a plain key = value: ",
                   "`kilnsim embed settings DEVICE` makes such text from a preset or a TOML file");
        }
        const std::string_view key = trimmed(line.substr(0, equals));
        if (!settings.emplace(key, trimmed(line.substr(equals + 1))).second)
            refuse("line ", number, " of the settings gives ", key, " again: keep one");
    }
    for (const auto& [key, value] : settings)
        if (key.ends_with(".adapter")) check_adapter(key, value);
    if (settings.empty()) refuse("the settings are empty: `kilnsim embed settings DEVICE` prints some");
    return settings;
}

Replacement::Replacement(const std::string& path, const OutputKind& kind)
    : path_(path), place_(place_of_output(path, kind)), scratch_(place_ + ".kilnsim-unfinished") {
    std::remove(scratch_.c_str());  // what a killed program left
    open_for_writing(stream, scratch_);
    check_written(stream, path_);
}

Replacement::~Replacement() { std::remove(scratch_.c_str()); }

void Replacement::finish() {
    stream.close();
    if (stream && std::rename(scratch_.c_str(), place_.c_str()) != 0) stream.setstate(std::ios::failbit);
    check_written(stream, path_);
}

void write_snapshot(const std::string& path, const SnapshotParts& parts) {
    Replacement file(path, snapshot_output);
    save_snapshot(parts, [&](std::span<const std::byte> bytes) {
        file.stream.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    });
    file.finish();
}

TraceWriter::TraceWriter(const std::string& path, Time start, uint64_t zone_bytes)
    : path_(path), start_(start), last_arrival_(start), zone_bytes_(zone_bytes) {
    open_for_writing(stream_, place_of_output(path, trace_output));
    check_written(stream_, path_);
    stream_ << trace_output.start << ",complete_ns,stream\n";
}

void TraceWriter::add(const Request& request, Time waking) {
    last_arrival_ = request.arrival - std::min(waking, request.arrival - last_arrival_);
    outstanding_.emplace(request.id, &rows_.emplace_back(Row{request, last_arrival_}));
}

void TraceWriter::complete(const Completion& completion) {
    const Request& done = completion.request;
    const auto [first, last] = outstanding_.equal_range(done.id);
    const auto found = std::find_if(first, last, [&](const auto& entry) {
        const Request& request = entry.second->request;
        return request.arrival == done.arrival && request.operation == done.operation &&
               (request.offset == done.offset || done.zone_action == ZoneAction::Append);
    });
    if (found == last) return;  // it is from before the recording
    Row& row = *outstanding_.extract(found).mapped();
    row.completed = completion.timeline.mark;
    row.request.zone_error = done.zone_error;
    for (; !rows_.empty() && rows_.front().completed != never; rows_.pop_front()) write(rows_.front());
}

void TraceWriter::write(const Row& row) {
    const Request& request = row.request;
    if (request.zone_error != ZoneError::None || request.zone_action == ZoneAction::List) return;
    if (zone_bytes_ > 0 && !std::exchange(has_named_zones_, true))
        stream_ << row.arrived - start_ << ",report,0," << zone_bytes_ << ",data,0,0,,,,\n";
    constexpr std::array<std::string_view, 4> operations{"read", "write", "discard", "flush"};
    const bool is_for_zone = request.zone_action != ZoneAction::None;
    const std::string_view operation = is_for_zone
                                           ? zone_action_names[static_cast<size_t>(request.zone_action)]
                                           : operations[static_cast<size_t>(request.operation)];
    constexpr std::array kinds{"data", "metadata", "journal"};
    stream_ << row.arrived - start_ << ',' << operation << ',' << request.offset << ','
            << (request.operation == Operation::Zone ? zone_bytes_ : request.size) << ','
            << kinds[static_cast<size_t>(request.tags.kind)] << ',' << request.fua << ',' << request.preflush;
    for (const uint32_t tag : {request.tags.app, request.tags.file}) {
        stream_ << ',';
        if (tag != 0) stream_ << tag;
    }
    stream_ << ',';
    if (row.completed != never) stream_ << row.completed - start_;
    stream_ << ',';
    if (request.tags.stream != 0) stream_ << uint32_t{request.tags.stream};
    stream_ << '\n';
}

void TraceWriter::finish() {
    for (const Row& row : rows_) write(row);
    stream_.close();
    check_written(stream_, path_);
}

}  // namespace kilnsim
