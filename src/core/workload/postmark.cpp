#include "workload/postmark.h"

#include "sim/error.h"
#include "workload/synthetic_keys.h"

namespace kilnsim {
namespace {

const LongCountParam files{
    synthetic_key({.key = "files",
                   .fallback = "500",
                   .max = "1_000_000_000",
                   .help = "The number of files that PostMark creates first, with one request each.",
                   .only_with = with_postmark})};
const LongCountParam transactions{
    synthetic_key({.key = "transactions",
                   .fallback = "500",
                   .help = "The flow ends after this many PostMark transactions.",
                   .only_with = with_postmark})};
const SizeParam smallest_file{synthetic_key({.key = "smallest_file",
                                             .fallback = "500B",
                                             .min = "1B",
                                             .help = "The least size of a new file.",
                                             .only_with = with_postmark})};
const SizeParam largest_file{
    synthetic_key({.key = "largest_file",
                   .fallback = "10000B",
                   .min = "1B",
                   .max = "4GiB",
                   .help = "The largest size that a file is created with, or grows to.",
                   .only_with = with_postmark})};

constexpr uint64_t block_size = 4096;

}  // namespace

Postmark::Postmark(const Config& config, ByteRange range, Random random)
    : plan_{config[files], config[transactions], config[smallest_file], config[largest_file]},
      range_(range),
      random_(random),
      files_left_(plan_.files),
      transactions_left_(plan_.transactions) {
    if (plan_.smallest > plan_.largest) refuse("smallest_file is larger than largest_file: swap them");
    if (round_up(plan_.largest, block_size) > range.size)
        refuse("largest_file is larger than the flow's addresses: lower it");
}

bool Postmark::next(Request& request) {
    while (steps_.empty()) {
        if (files_left_ > 0) {
            --files_left_;
            create();
        } else if (transactions_left_ > 0) {
            --transactions_left_;
            transact();
        } else {
            return false;
        }
    }
    const Step step = steps_.front();
    steps_.pop_front();
    request.operation = step.operation;
    request.offset = range_.offset + step.offset;
    request.size = step.size;
    request.tags.file = step.file;
    return true;
}

void Postmark::transact() {
    if (!files_.empty()) {
        File& file = files_[random_.below(files_.size())];
        if (random_.chance(0.5)) {
            emit(Operation::Read, file, 0, file.size);
        } else if (file.size < plan_.largest) {
            extend(file, 1 + random_.below(plan_.largest - file.size));
        }
    }
    if (random_.chance(0.5)) {
        create();
    } else if (!files_.empty()) {
        remove(random_.below(files_.size()));
    }
}

// What does not fit fails, as on a full disk.
bool Postmark::has_room(const File& file, uint64_t more) const {
    return divide_up(file.size + more, block_size) - file.blocks.size() <=
           range_.size / block_size - never_used_ + freed_.size();
}

void Postmark::create() {
    const uint64_t size = plan_.smallest + random_.below(plan_.largest - plan_.smallest + 1);
    if (!has_room({}, size)) return;
    last_number_ = last_number_ % none + 1;
    files_.push_back({last_number_, 0, {}});
    extend(files_.back(), size);
}

void Postmark::extend(File& file, uint64_t bytes) {
    if (!has_room(file, bytes)) return;
    file.size += bytes;
    while (file.blocks.size() * block_size < file.size) {
        file.blocks.push_back(freed_.empty() ? never_used_++ : freed_.back());
        if (!freed_.empty()) freed_.pop_back();
    }
    emit(Operation::Write, file, file.size - bytes, file.size);
}

void Postmark::remove(size_t index) {
    std::swap(files_[index], files_.back());
    const File file = std::move(files_.back());
    files_.pop_back();
    emit(Operation::Discard, file, 0, file.size);
    freed_.insert(freed_.end(), file.blocks.rbegin(), file.blocks.rend());
}

// In whole blocks, with one request for each run of neighbours.
void Postmark::emit(Operation operation, const File& file, uint64_t from, uint64_t to) {
    for (uint64_t index = from / block_size; index * block_size < to; ++index) {
        if (index > from / block_size && file.blocks[index] == file.blocks[index - 1] + 1) {
            steps_.back().size += block_size;
        } else {
            steps_.push_back({operation, file.blocks[index] * block_size, block_size, file.number});
        }
    }
}

}  // namespace kilnsim
