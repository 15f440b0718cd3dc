/* Runs the apps of a workload in the current folder, each in a process of its own, and reports their times.
 */

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "app.h"
#include "support.h"

/* The arguments of one app. DETAIL is SQLite's journal mode, or the lines of the model `shell`. */
enum { NAME, UID, MODEL, COUNT, SIZE, PAUSE_NS, DETAIL, ARGUMENTS_PER_APP };

struct process {
    char** arguments;
    pid_t pid;
    uint64_t start_ns, end_ns, paused_ns;
};

static uint64_t pause_for(uint64_t ns) {
    uint64_t start = now_ns();
    nanosleep(&(struct timespec){.tv_sec = (time_t)(ns / 1000000000), .tv_nsec = (long)(ns % 1000000000)},
              NULL);
    return now_ns() - start;
}

static void run_model(struct process* process, uint64_t seed) {
    char** arguments = process->arguments;
    const struct model* model = find_model(arguments[MODEL]);
    struct app app = {
        .uid = getuid(), .size = parse_amount(arguments[SIZE]), .journal_mode = arguments[DETAIL]};
    app.random = next_random(&seed) + app.uid;
    uint64_t mean_pause_ns = parse_amount(arguments[PAUSE_NS]);
    int64_t item = open_database(&app, model->schema);
    for (uint64_t left = parse_amount(arguments[COUNT]); left > 0; left--) {
        /* Drawn in any case, so that a pause changes when things happen and not what happens. */
        uint64_t pause_ns = draw_around(&app, mean_pause_ns);
        if (pause_ns > 0) process->paused_ns += pause_for(pause_ns);
        model->step(&app, ++item);
    }
    close_database(&app);
}

static void become_app(char** arguments) {
    char* name = arguments[NAME];
    uid_t uid = (uid_t)parse_amount(arguments[UID]);
    program_invocation_short_name = name;
    if (mkdir(name, 0700) == 0) {
        must(chown(name, uid, uid), "its folder");
    } else if (errno != EEXIST) {
        err(1, "its folder");
    }
    must(setgid(uid), "setgid");
    must(setuid(uid), "setuid");
    must(chdir(name), "its folder, which an earlier run may have made under another UID");
}

static void start(struct process* process, uint64_t seed) {
    process->start_ns = now_ns();
    pid_t pid = (pid_t)must(fork(), "fork");
    if (pid != 0) {
        process->pid = pid;
        return;
    }
    become_app(process->arguments);
    if (strcmp(process->arguments[MODEL], "shell") == 0) {
        must(execl("/bin/sh", "sh", "-ec", process->arguments[DETAIL], NULL), "/bin/sh");
    }
    run_model(process, seed);
    exit(0);
}

static void await_one(struct process* processes) {
    int status = 0;
    pid_t pid = (pid_t)must(wait(&status), "wait");
    struct process* process = processes;
    while (process->pid != pid) process++;
    process->end_ns = now_ns();
    process->pid = 0;
    if (status == 0) return;
    printf("@kilnsim error the app %s %s %d\n", process->arguments[NAME],
           WIFEXITED(status) ? "failed with status" : "was ended by signal",
           WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    exit(1);
}

int main(int argc, char** argv) {
    if (argc < 3 + ARGUMENTS_PER_APP || (argc - 3) % ARGUMENTS_PER_APP != 0) {
        errx(2, "usage: run-apps concurrent|in-turn SEED {NAME UID MODEL COUNT SIZE PAUSE_NS DETAIL}...");
    }
    bool concurrent = strcmp(argv[1], "concurrent") == 0;
    uint64_t seed = parse_amount(argv[2]);
    size_t count = (size_t)(argc - 3) / ARGUMENTS_PER_APP;
    struct process* processes = shared_memory(count * sizeof *processes);

    for (size_t index = 0; index < count; index++) {
        processes[index].arguments = argv + 3 + index * ARGUMENTS_PER_APP;
        start(&processes[index], seed);
        if (!concurrent) await_one(processes);
    }
    for (size_t index = 0; concurrent && index < count; index++) await_one(processes);
    uint64_t apps_end_ns = now_ns();
    sync();
    uint64_t end_ns = now_ns();

    /* The console is slow, so nothing is printed while the clock runs. */
    for (const struct process* process = processes; process < processes + count; process++) {
        printf("@kilnsim app %s %s %" PRIu64 " %" PRIu64 "\n", process->arguments[NAME],
               process->arguments[UID], process->end_ns - process->start_ns, process->paused_ns);
    }
    printf("@kilnsim total %" PRIu64 " %" PRIu64 "\n", end_ns - processes->start_ns, end_ns - apps_end_ns);
    return 0;
}
