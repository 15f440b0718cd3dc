#include "workload/goal.h"

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {

Goal::Goal(std::string_view text, const Device& device) : device_(&device) {
    const std::vector<std::string_view> words = split(text, ' ');
    if (text == "retired-block") {
        kind_ = Kind::Retirement;
    } else if (words.size() == 2 && (words[1] == "heatings" || words[1] == "heating")) {
        kind_ = Kind::Heatings;
        heatings_ = parse_quantity(words[0], Dimension::Count).whole();
        if (heatings_ == 0) refuse("give at least 1 heating");
        if (!device.array().healing.is_on)
            refuse("this device is never heated: set ", with_healing.key, " = true");
    } else if (text != "death") {
        refuse("write \"200 heatings\", \"retired-block\" or \"death\"");
    }
}

void Goal::start() { retired_before_ = device_->array().retired_blocks(); }

double Goal::share_done() const {
    if (kind_ == Kind::Heatings) return ratio(device_->heatings().size(), heatings_);
    const Array& array = device_->array();
    return std::min(1.0, ratio(array.most_erases(), array.healing.erases_left(array.endurance(), 0, 0)));
}

}  // namespace kilnsim
