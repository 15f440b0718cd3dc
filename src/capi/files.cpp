#include "capi/files.h"

#include <cstring>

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
    if (settings.empty()) refuse("the settings are empty: `kilnsim embed settings DEVICE` prints some");
    return settings;
}

Replacement::Replacement(const std::string& path) : path_(path), scratch_(path + ".partial") {
    open_for_writing(stream, scratch_);
    check_written(stream, path_);
}

Replacement::~Replacement() { std::remove(scratch_.c_str()); }

void Replacement::finish() {
    stream.close();
    if (stream && std::rename(scratch_.c_str(), path_.c_str()) != 0) stream.setstate(std::ios::failbit);
    check_written(stream, path_);
}

TraceWriter::TraceWriter(const std::string& path, Time start) : path_(path), start_(start) {
    open_for_writing(stream_, path);
    check_written(stream_, path_);
    stream_ << "time_ns,op,offset,size,kind,fua,preflush,app,file\n";
}

void TraceWriter::add(const Request& request) {
    constexpr std::array operations{"read", "write", "discard", "flush"};
    constexpr std::array kinds{"data", "metadata", "journal"};
    stream_ << request.arrival - start_ << ',' << operations[static_cast<size_t>(request.operation)] << ','
            << request.offset << ',' << request.size << ',' << kinds[static_cast<size_t>(request.tags.kind)]
            << ',' << request.fua << ',' << request.preflush;
    for (const uint32_t tag : {request.tags.app, request.tags.file}) {
        stream_ << ',';
        if (tag != 0) stream_ << tag;
    }
    stream_ << '\n';
}

void TraceWriter::finish() {
    stream_.close();
    check_written(stream_, path_);
}

}  // namespace kilnsim
