#pragma once

// Containers that work by index, so that nothing is allocated per request and state can be saved as it is.

#include <utility>
#include <vector>

#include "sim/archive.h"
#include "sim/types.h"

namespace kilnsim {

// Reusable items. `take` may move them all, and hands an item back as it was left.
template <typename Item>
class Pool {
public:
    uint32_t take() {
        if (spares_ == 0) [[unlikely]] {
            return add_item();
        }
        return spare_[--spares_];
    }
    void give_back(uint32_t index) { spare_[spares_++] = index; }

    Item& operator[](uint32_t index) { return items_[index]; }
    const Item& operator[](uint32_t index) const { return items_[index]; }
    size_t in_use() const { return spare_.size() - spares_; }
    void serialize(Archive& archive) { archive(items_, spare_, spares_); }

private:
    [[gnu::noinline]] uint32_t add_item() {
        items_.emplace_back();
        spare_.emplace_back();
        return static_cast<uint32_t>(items_.size() - 1);
    }

    std::vector<Item> items_;
    std::vector<uint32_t> spare_;  // with room for all, so that giving back needs no check
    uint64_t spares_ = 0;
};

struct Links {
    uint32_t previous = none, next = none;
};

// A doubly linked list through the `links` member of items that are stored elsewhere.
struct IndexList {
    uint32_t front = none, back = none;

    bool empty() const { return front == none; }

    void push_back(auto& items, uint32_t index) {
        items[index].links = {back, none};
        (back == none ? front : items[back].links.next) = index;
        back = index;
    }
    void insert_before(auto& items, uint32_t next, uint32_t index) {
        const uint32_t previous = std::exchange(items[next].links.previous, index);
        items[index].links = {previous, next};
        (previous == none ? front : items[previous].links.next) = index;
    }
    void remove(auto& items, uint32_t index) {
        const Links links = items[index].links;
        (links.previous == none ? front : items[links.previous].links.next) = links.next;
        (links.next == none ? back : items[links.next].links.previous) = links.previous;
    }
    uint32_t pop_front(auto& items) {
        const uint32_t index = front;
        remove(items, index);
        return index;
    }
};

}  // namespace kilnsim
