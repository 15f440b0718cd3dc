#pragma once

#include "device/device.h"

namespace kilnsim {

// What a lifetime run goes on until: "N heatings", "retired-block" or "death".
class Goal {
public:
    Goal(std::string_view text, const Device& device);

    void start();  // what happened before does not count
    bool is_reached() const {
        return kind_ == Kind::Heatings     ? device_->heatings().size() >= heatings_
               : kind_ == Kind::Retirement ? device_->array().retired_blocks() > retired_before_
                                           : device_->is_worn_out();
    }
    double share_done() const;  // a rough one

private:
    enum class Kind : uint8_t { Heatings, Retirement, Death };

    const Device* device_;
    Kind kind_ = Kind::Death;
    uint64_t heatings_ = 0, retired_before_ = 0;
};

}  // namespace kilnsim
