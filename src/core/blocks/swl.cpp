// Static wear levelling with a block erasing table (Chang, Hsieh and Kuo, 2007), one for each domain.

#include "blocks/free_order.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{WearLeveller::key, "swl"};

const NumberParam threshold{{.key = "swl.threshold",
                             .fallback = "100",
                             .min = "2",
                             .help = "SWL's threshold T. SWL moves the data of blocks that have not been "
                                     "erased while the erases divided by the set flags are at least T. "
                                     "Unless it is given, it is at most a quarter of nand.endurance.",
                             .only_with = chosen}};
const CountParam blocks_per_flag{{.key = "swl.blocks_per_flag",
                                  .fallback = "1",
                                  .min = "1",
                                  .max = "1024",
                                  .help = "The number of neighbouring blocks that share one flag of SWL's "
                                          "block erasing table (2^k in the paper).",
                                  .only_with = chosen,
                                  .shapes_state = true}};

const Counter moves{
    {.key = "schemes.swl.actions", .help = "Blocks whose data SWL moved.", .only_with = chosen}};
const Counter resets{{.key = "schemes.swl.table_resets",
                      .help = "Times that a block erasing table had all its flags set, and was cleared.",
                      .only_with = chosen}};

class Swl : public FreeOrder {
public:
    explicit Swl(const Context& context)
        : FreeOrder(context),
          threshold_(context.config[threshold]),
          set_size_(context.config[blocks_per_flag]),
          sets_(static_cast<uint32_t>(divide_up(pool.segments_per_domain, set_size_))),
          random_(context.seed, RandomUse::Levelling),
          tables_(pool.domains) {
        for (Table& table : tables_) clear(table);
    }

    void erased(SegmentId id) override {
        Table& table = tables_[pool.domain_of(id)];
        ++table.erases;
        flag(table, pool.index_of(id) / set_size_);
    }

    SegmentId nominate(DomainId domain) override {
        Table& table = tables_[domain];
        while (true) {
            while (table.next_block < table.end_block) {
                const SegmentId id = pool.segment_at(domain, table.next_block++);
                if (!pool[id].is_at_rest()) continue;
                ++moves_;
                return id;
            }
            if (table.flags == 0 || static_cast<double>(table.erases) < threshold_ * table.flags) return none;
            if (table.flags == sets_) {
                clear(table);
                ++resets_;
                return none;
            }
            table.cursor = static_cast<uint32_t>(table.unflagged.next(table.cursor, sets_));
            if (table.cursor == sets_) table.cursor = static_cast<uint32_t>(table.unflagged.next(0, sets_));
            flag(table, table.cursor);  // now, since its blocks may be free or open and not be erased
            table.next_block = table.cursor * set_size_;
            table.end_block = std::min(table.next_block + set_size_, pool.segments_per_domain);
        }
    }

    void serialize(Archive& archive) override {
        FreeOrder::serialize(archive);
        archive("random", random_, "tables", fixed_size(tables_));
        archive.check("a table", [this] {
            return std::ranges::all_of(tables_, [this](const Table& table) {
                return table.cursor < sets_ && table.end_block <= pool.segments_per_domain &&
                       table.flags + table.unflagged.count(0, sets_) == sets_;
            });
        });
    }
    // A table that each power cut cleared might never fill, and cold blocks would never move.
    void serialize_lasting(Archive& archive) override {
        archive("random", random_, "tables", fixed_size(tables_));
    }

private:
    struct Table {
        Bitmap unflagged;
        uint64_t erases = 0;
        uint32_t flags = 0, cursor = 0;
        uint32_t next_block = 0, end_block = 0;  // of the set that is being cleaned

        void serialize(Archive& archive) {
            archive("unflagged", unflagged, "erases", erases, "flags", flags, "cursor", cursor, "next_block",
                    next_block, "end_block", end_block);
        }
    };

    static void flag(Table& table, uint32_t set) {
        table.flags += table.unflagged[set] ? 1 : 0;
        table.unflagged.clear(set);
    }

    void clear(Table& table) {
        table = {.unflagged = Bitmap(sets_), .cursor = static_cast<uint32_t>(random_.below(sets_))};
        table.unflagged.assign(0, sets_, true);
    }

    double threshold_;
    uint32_t set_size_, sets_;
    Random random_;
    std::vector<Table> tables_;
    uint64_t& moves_ = counter(moves);
    uint64_t& resets_ = counter(resets);
};

const Register<WearLeveller, Swl> registered{"swl",
                                             "As dynamic, and a block erasing table also finds blocks that "
                                             "have not been erased, whose data is then moved."};

}  // namespace
}  // namespace kilnsim
