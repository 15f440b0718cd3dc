#include "workload/request_sizes.h"

#include "device/device.h"
#include "workload/synthetic_keys.h"

namespace kilnsim {
namespace {

const ListParam<uint64_t, Dimension::Size> sizes{
    synthetic_key({.key = "size",
                   .fallback = "4KiB",
                   .min = "1B",
                   .max = "4GiB",
                   .help = "The request size, or a list of sizes to choose from at random.",
                   .only_with = with_own_mix})};
const ListParam<double, Dimension::Number> size_weights{synthetic_key(
    {.key = "size_weights",
     .help = "The relative weight of each request size. If this is empty, all are equally likely.",
     .only_with = with_own_mix})};
const ListParam<uint64_t, Dimension::Size> write_sizes{
    synthetic_key({.key = "write_size",
                   .min = "1B",
                   .max = "4GiB",
                   .help = "The sizes of writes. If this is empty, they are those of `size`.",
                   .only_with = with_own_mix})};
const ListParam<double, Dimension::Number> write_size_weights{synthetic_key(
    {.key = "write_size_weights",
     .help = "The relative weight of each write size. If this is empty, all are equally likely.",
     .only_with = {"write_size", "", true}})};
const SizeParam size_deviation{synthetic_key(
    {.key = "size_deviation",
     .fallback = "0B",
     .max = "1GiB",
     .help = "The standard deviation of request sizes around `size`. The sizes are rounded up to 512B.",
     .only_with = with_own_mix})};
const SizeParam start_alignment{synthetic_key(
    {.key = "alignment",
     .fallback = "0B",
     .help = "Requests start at multiples of this. 0B means the largest value that divides every size.",
     .only_with = with_own_mix})};

constexpr uint64_t sector = 512;

}  // namespace

std::vector<RequestSizes> RequestSizes::of_flow(const Config& config, uint64_t room) {
    if (config[sizes].empty()) refuse("size is empty: give a size such as 4KiB");
    std::vector<RequestSizes> all{RequestSizes(config, "size", config[sizes], config[size_weights], room)};
    if (!config[write_sizes].empty())
        all.push_back({config, "write_size", config[write_sizes], config[write_size_weights], room});
    return all;
}

RequestSizes::RequestSizes(const Config& config, std::string_view key, std::vector<uint64_t> listed,
                           std::vector<double> weights, uint64_t room)
    : listed_(std::move(listed)),
      weights_(std::move(weights), listed_.size(), concat(key, "_weights"), key),
      deviation_(static_cast<double>(config[size_deviation])),
      room_(room),
      alignment_(config[start_alignment]) {
    if (most() > room) refuse(key, " is larger than the flow's addresses: lower it");
    if (alignment_ > 0) return;
    alignment_ = std::reduce(listed_.begin(), listed_.end(), deviates() ? sector : 0,
                             [](uint64_t left, uint64_t right) { return std::gcd(left, right); });
}

uint64_t RequestSizes::draw(Random& random) const {
    const uint64_t size = listed_[weights_.draw(random)];
    if (!deviates()) return size;
    const double drawn = std::max(1.0, static_cast<double>(size) + deviation_ * random.normal());
    return std::min({round_up(nearest(drawn), sector), room_, max_request_bytes});
}

double RequestSizes::mean() const {
    double total = 0;
    for (size_t index = 0; index < listed_.size(); ++index)
        total += static_cast<double>(listed_[index]) * weights_.share(index);
    return total;
}

}  // namespace kilnsim
