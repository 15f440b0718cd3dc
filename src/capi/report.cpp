// A report is JSON with all that kilnsim.simulation.collect asks of a device.

#include <cmath>
#include <iomanip>

#include "capi/files.h"
#include "device/tables.h"

namespace kilnsim {
namespace {

constexpr uint64_t report_version = 2;

class Json {
public:
    explicit Json(std::ostream& out) : out_(out) { out_ << std::boolalpha << std::setprecision(17); }

    void put(uint64_t value) { out_ << value; }
    void put(int64_t value) { out_ << value; }
    void put(bool value) { out_ << value; }
    void put(double value) { std::isfinite(value) ? out_ << std::scientific << value : out_ << "null"; }
    void put(const std::string& text) { out_ << std::quoted(text); }
    void put(std::string_view text) { out_ << std::quoted(text); }
    template <typename... Kinds>
    void put(const std::variant<Kinds...>& one) {
        std::visit([this](const auto& value) { this->put(value); }, one);
    }
    void put(const Series::Column& column) { put(std::pair(column.name, column.values)); }

    template <typename First, typename Second>
    void put(const std::pair<First, Second>& pair) {
        out_ << '[';
        put(pair.first);
        out_ << ',';
        put(pair.second);
        out_ << ']';
    }

    // A map becomes a list of pairs, so that its keys need not be text.
    template <std::ranges::range Items>
    void put(const Items& items) {
        const char* separator = "";
        out_ << '[';
        for (const auto& item : items) {
            out_ << std::exchange(separator, ",");
            put(item);
        }
        out_ << ']';
    }

    void member(const char* name, const auto& value) {
        out_ << std::exchange(before_member_, ",\n") << std::quoted(name) << ':';
        put(value);
    }
    void close() { out_ << "}\n"; }

private:
    std::ostream& out_;
    const char* before_member_ = "{";
};

}  // namespace

void write_report(const std::string& path, const Device& device, const Report& figures) {
    std::vector<Report> flows;
    flows.reserve(device.flows().size());
    for (size_t flow = 0; flow < device.flows().size(); ++flow) flows.push_back(device.flow_report(flow));

    Replacement file(path, report_output);
    Json json(file.stream);
    json.member("format_version", report_version);
    json.member("seed", device.seed());
    json.member("config", device.config().resolved());
    json.member("figures", figures);
    json.member("flows", flows);
    json.member("apps", app_reports(device));
    json.member("series", device.series());
    json.member("latencies", latency_buckets(device.all_flows()));
    json.member("flow_latencies", flow_latencies(device));
    json.member("app_latencies", app_latencies(device));
    json.member("erases", erase_counts(device));
    json.member("tables", result_tables(device));
    json.member("parts", device.breakdown().names());
    json.member("slowest", slowest_requests(device));
    json.close();
    file.finish();
}

}  // namespace kilnsim
