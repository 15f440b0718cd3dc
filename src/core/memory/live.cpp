#include "memory/live.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <span>
#include <utility>

#include "memory/adapter_protocol.h"

namespace kilnsim {
namespace {

using kilnsim_memory::Order;
using kilnsim_memory::Reply;

// The other simulator cannot go back, so an access that comes while it is ahead starts up to this much late.
constexpr Time lead = 100;

class Live : public Memory {
public:
    Live(std::string program, std::string configuration, Events& events, const FlatTiming& flat,
         bool gives_energy)
        : events_(events),
          flat_(flat),
          gives_energy_(gives_energy),
          configuration_(std::move(configuration)),
          timer_(events.add_timer(Handler::to<&Live::catch_up>(this))) {
        std::array<int, 2> ends{};
        ensure(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0,
               "no socket is left for a memory simulator");
        socket_ = ends[0];
        posix_spawn_file_actions_t files;
        posix_spawn_file_actions_init(&files);
        posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
        posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
        const std::array<char*, 3> arguments{program.data(), configuration_.data(), nullptr};
        const int failure =
            posix_spawn(&process_, program.c_str(), &files, nullptr, arguments.data(), environ);
        posix_spawn_file_actions_destroy(&files);
        close(ends[1]);
        if (failure == 0) return;
        close(socket_);
        refuse("the memory simulator's adapter \"", program,
               "\" does not start: let Kilnsim's Python side compile it");
    }

    ~Live() override {
        close(socket_);
        waitpid(process_, nullptr, 0);
    }

    Time submit(uint32_t id, const MemoryAccess& access) override {
        orders_.push_back(
            {access.is_write ? Order::Write : Order::Read, id, access.address, access.bytes, events_.now()});
        ++outstanding_;
        if (!gives_energy_) energy += flat_.energy_of(access);
        if (!events_.is_set(timer_)) events_.set(timer_, events_.now());
        return never;
    }

    void count_untimed(const MemoryAccess& access) override { energy += flat_.energy_of(access); }

private:
    void catch_up(uint32_t /*tag*/) {
        if (const uint64_t ended = std::exchange(reply_.ended, 0); ended > 0) {
            --outstanding_;
            on_done(static_cast<uint32_t>(ended - 1));
        }
        if (outstanding_ == 0) return;
        orders_.push_back({Order::Run, 0, 0, 0, events_.now() + lead});
        const double energy_before = reply_.energy_j;
        transfer(std::as_writable_bytes(std::span(orders_)), [this](std::span<std::byte> rest) {
            return send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
        });
        transfer(std::as_writable_bytes(std::span(&reply_, 1)),
                 [this](std::span<std::byte> rest) { return recv(socket_, rest.data(), rest.size(), 0); });
        orders_.clear();
        energy += reply_.energy_j - energy_before;
        events_.set(timer_, std::max(events_.now(), reply_.time_ns));
    }

    void transfer(std::span<std::byte> bytes, const auto& move_some) const {
        while (!bytes.empty()) {
            const ssize_t moved = move_some(bytes);
            if (moved < 0 && errno == EINTR) continue;
            if (moved <= 0)
                refuse("the memory simulator stopped: check that it runs ", configuration_, " on its own");
            bytes = bytes.subspan(moved);
        }
    }

    Events& events_;
    FlatTiming flat_;
    bool gives_energy_;
    std::string configuration_;
    TimerId timer_;
    int socket_ = -1;
    pid_t process_ = 0;
    std::vector<Order> orders_;
    Reply reply_{};
    uint64_t outstanding_ = 0;
};

}  // namespace

std::unique_ptr<Memory> make_live(const LiveKeys& keys, const Config& config, Events& events,
                                  const FlatTiming& flat, bool gives_energy) {
    return std::make_unique<Live>(std::string(config[keys.adapter]), std::string(config[keys.config]), events,
                                  flat, gives_energy);
}

}  // namespace kilnsim
