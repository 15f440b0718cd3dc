#pragma once

namespace kilnsim {

// A member function bound to its object: two words, and no allocation.
template <typename... Args>
class Callback {
public:
    Callback() = default;

    template <auto Method, typename Owner>
    static Callback to(Owner* owner) {
        return {owner, [](void* self, Args... args) { (static_cast<Owner*>(self)->*Method)(args...); }};
    }

    void operator()(Args... args) const { function_(owner_, args...); }
    explicit operator bool() const { return function_ != nullptr; }

private:
    using Function = void (*)(void*, Args...);
    Callback(void* owner, Function function) : owner_(owner), function_(function) {}

    void* owner_ = nullptr;
    Function function_ = nullptr;
};

}  // namespace kilnsim
