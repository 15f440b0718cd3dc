#include "wear_budget.h"

#include <numeric>

namespace kilnsim {
namespace {

const TimeParam lifetime{
    {.key = "flexfs.lifetime",
     .fallback = "1095d",
     .max = "36500d",
     .help = "How long the flash has to last, from time 0 (L_min in the paper). 0s means no wear budget.",
     .only_with = {"flexfs.variant", "da or la"}}};
const TimeParam budget_window{
    {.key = "flexfs.budget_window",
     .fallback = "600s",
     .min = "1us",
     .max = "36500d",
     .help = "The wear budget shares out the remaining P/E cycles again this often (T_s in the paper).",
     .only_with = {"flexfs.lifetime", "0", true}}};

constexpr size_t windows_remembered = 3;

}  // namespace

WearBudget::WearBudget(const Placement::Context& context)
    : flash_(context.flash),
      lifetime_(context.config.applies(lifetime) ? context.config[lifetime] : 0),
      window_(context.config[budget_window]),
      block_bytes_(static_cast<double>(flash_.geometry.pages_per_block) * flash_.geometry.page_size),
      left_(static_cast<double>(flash_.erases_left()) * block_bytes_) {}

void WearBudget::begin_window(Time now) {
    const Time start = now / window_ * window_;
    if (window_ends_ > 0) {
        if (arrived_ > 0) last_arrival_ = arrived_;
        arrivals_.push_back(std::exchange(arrived_, 0));
        const uint64_t without_writes = (start - std::min(start, window_ends_)) / window_;
        arrivals_.insert(arrivals_.end(), std::min<uint64_t>(without_writes, windows_remembered), 0);
        while (arrivals_.size() > windows_remembered) arrivals_.pop_front();
    }
    window_ends_ = start + window_;

    const uint64_t arrived = std::reduce(arrivals_.begin(), arrivals_.end());
    index_ = 1;
    if (start >= lifetime_ || last_arrival_ == 0) return;
    const double expected =
        arrived > 0 ? ratio(arrived, arrivals_.size()) : static_cast<double>(last_arrival_);
    const double budget = left_ / static_cast<double>(divide_up(lifetime_ - start, window_));  // Equation 7
    // Equation 9, whose 2 is what a byte costs in SLC mode on MLC cells that wear alike in both modes.
    index_ = std::clamp((budget - expected) / (flash_.array.slc_page_wear() * expected), 0.0, 1.0);
}

void WearBudget::serialize(Archive& archive) {
    archive("window_ends", window_ends_, "left", left_, "index", index_, "arrived", arrived_, "last_arrival",
            last_arrival_, "arrivals", arrivals_);
}

}  // namespace kilnsim
