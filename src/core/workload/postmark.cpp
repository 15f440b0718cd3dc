#include "workload/postmark.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr uint64_t block_size = 4096;

}  // namespace

Postmark::Postmark(Plan plan, ByteRange range, Random random)
    : plan_(plan),
      range_(range),
      random_(random),
      files_left_(plan.files),
      transactions_left_(plan.transactions) {
    if (plan.smallest > plan.largest) refuse("smallest_file is larger than largest_file: swap them");
    if (round_up(plan.largest, block_size) > range.size)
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
