#pragma once

#include <deque>

#include "bus/image.h"
#include "device/device.h"

namespace kilnsim {

// A device as another simulator holds it: the model, and the disk's bytes beside it. Completions wait in a
// queue, so that the host's code never runs inside the model's.
class Drive : Pinned {
public:
    Drive(Settings settings, uint64_t seed) : model(std::move(settings), {.seed = seed}) {
        model.on_completion = Callback<const Completion&>::to<&Drive::keep>(this);
    }

    void submit(Request request) {
        request.arrival = model.now();
        model.submit(request);
        if (on_submit) on_submit(request);
    }

    Device model;
    Image image;
    std::deque<Completion> completions;
    std::function<void(const Request&)> on_submit;

private:
    void keep(const Completion& completion) { completions.push_back(completion); }
};

}  // namespace kilnsim
