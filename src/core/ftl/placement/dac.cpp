// Dynamic data clustering (Chiang, Lee and Chang, 1999).

#include "ftl/placement/clustering.h"

namespace kilnsim {
namespace {

const CountParam regions{
    {.key = "dac.regions",
     .fallback = "4",
     .min = "2",
     .max = "8",
     .help = "The number of regions in flash, from cold to hot, that DAC sorts data into.",
     .only_with = {Placement::key, "dac"},
     .shapes_state = true}};

class Dac : public Clustering {
public:
    explicit Dac(const Context& context) : Clustering(context, context.config[regions], false) {}

    StreamId choose(const UnitWrite& /*write*/, StreamId from) override {
        return from == unwritten ? 0 : from == ram ? hottest : hotter_than(from);
    }
    void placed(const UnitWrite& /*write*/, StreamId from, StreamId to) override { count_move(from, to); }
    void report(Report& report) const override { report_as("dac", report); }
};

const Register<Placement, Dac> registered{"dac",
                                          "Dynamic data clustering: each update moves data one region "
                                          "hotter, and each copy by garbage collection one region colder."};

}  // namespace
}  // namespace kilnsim
