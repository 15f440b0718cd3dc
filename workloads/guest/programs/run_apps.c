/* Runs the apps of a workload in the current folder, each in a process of its own, and reports their times.
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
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
#include "counters.h"
#include "support.h"

/*
 * The arguments of one app. MODEL may go on with options, as in launch,heap=4096,evict. DETAIL is SQLite's
 * journal mode, or the lines of the model `shell`.
 */
enum { NAME, UID, MODEL, COUNT, SIZE, PAUSE_NS, DETAIL, ARGUMENTS_PER_APP };
enum { CORES, BESIDE, HEAP, EVICT, KEEP, HINT, OPTIONS };
static char* const option_names[] = {"cores", "beside", "heap", "evict", "keep", "hint", NULL};
enum { MOST_TIMED_STEPS = 1 << 20 };

struct process {
    char** arguments;
    const char* options[OPTIONS];
    const struct process* leader; /* the app that it runs beside */
    int cue[2];                   /* a pipe, with a byte for each step that the leader starts */
    struct launch* launches;
    uint64_t *steps_ns, timed_steps; /* the last so many */
    pid_t pid;
    uint64_t start_ns, end_ns, paused_ns;
};

static struct process *processes, *processes_end;

static void read_options(struct process* process) {
    char* rest = process->arguments[MODEL];
    strsep(&rest, ",");
    while (rest != NULL && *rest != '\0') {
        char* value = NULL;
        int option = getsubopt(&rest, option_names, &value);
        if (option < 0) errx(2, "there is no option '%s'", value);
        process->options[option] = value == NULL ? "" : value;
    }
    if (process->options[BESIDE]) process->leader = &processes[parse_amount(process->options[BESIDE])];
    uint64_t count = parse_amount(process->arguments[COUNT]);
    if (strcmp(process->arguments[MODEL], "launch") == 0)
        process->launches = shared_memory(count * sizeof *process->launches);
    process->timed_steps = count < MOST_TIMED_STEPS ? count : MOST_TIMED_STEPS;
    if (count > 0) process->steps_ns = shared_memory(process->timed_steps * sizeof *process->steps_ns);
}

static struct app app_of(const struct process* process, uint64_t seed) {
    struct app app = {.uid = getuid(),
                      .size = parse_amount(process->arguments[SIZE]),
                      .journal_mode = process->arguments[DETAIL],
                      .hint = process->options[HINT],
                      .kept = process->options[KEEP] ? parse_amount(process->options[KEEP]) : 0,
                      .heap_bytes = process->options[HEAP] ? parse_amount(process->options[HEAP]) : 0,
                      .evicts = process->options[EVICT] != NULL,
                      .next_launch = process->launches};
    app.random = next_random(&seed) + app.uid;
    return app;
}

/* All that an app's time leaves out. */
static void rest(struct process* process, const struct model* model, struct app* app, uint64_t ns,
                 bool awaits_cue) {
    if (model->tidy == NULL && ns == 0 && !awaits_cue) return;
    uint64_t start = now_ns();
    if (awaits_cue) must(read(process->cue[0], &(char){0}, 1), "its cue");
    if (ns > 0)
        nanosleep(&(struct timespec){.tv_sec = (time_t)(ns / 1000000000), .tv_nsec = (long)(ns % 1000000000)},
                  NULL);
    if (model->tidy) model->tidy(app);
    process->paused_ns += now_ns() - start;
}

static void run_model(struct process* process, uint64_t seed) {
    const struct model* model = find_model(process->arguments[MODEL]);
    struct app app = app_of(process, seed);
    uint64_t mean_pause_ns = parse_amount(process->arguments[PAUSE_NS]);
    bool leads = false;
    for (const struct process* other = processes; other < processes_end; other++)
        leads |= other->leader == process;
    int64_t item = open_database(&app, model->schema);
    app.random += (uint64_t)item << 16; /* so that it does not repeat its earlier steps */
    for (uint64_t left = parse_amount(process->arguments[COUNT]); left > 0; left--) {
        /* Drawn in any case, so that a pause changes when things happen and not what happens. */
        uint64_t pause_ns = draw_around(&app, mean_pause_ns);
        rest(process, model, &app, pause_ns, process->leader != NULL);
        for (const struct process* other = processes; leads && other < processes_end; other++) {
            if (other->leader == process) must(write(other->cue[1], "", 1), "a cue");
        }
        uint64_t start_ns = now_ns();
        model->step(&app, ++item);
        process->steps_ns[left % process->timed_steps] = now_ns() - start_ns;
    }
    rest(process, model, &app, 0, false);
    close_database(&app);
}

static void become_app(const struct process* process) {
    char* name = process->arguments[NAME];
    uid_t uid = (uid_t)parse_amount(process->arguments[UID]);
    program_invocation_short_name = name;
    if (process->options[CORES]) pin_to_cores(process->options[CORES]);
    if (mkdir(name, 0700) == 0) {
        must(chown(name, uid, uid), "its folder");
    } else if (errno != EEXIST) {
        err(1, "its folder");
    }
    must(setgid(uid), "setgid");
    must(setuid(uid), "setuid");
    must(chdir(name), "its folder, which an earlier run may have made under another UID");
}

static void run(struct process* process, uint64_t seed) {
    if (strcmp(process->arguments[MODEL], "shell") == 0) {
        must(execl("/bin/sh", "sh", "-ec", process->arguments[DETAIL], NULL), "/bin/sh");
    }
    run_model(process, seed);
}

static void install(struct process* process, uint64_t seed) {
    struct app app = app_of(process, seed);
    find_model(process->arguments[MODEL])->install(&app);
}

static void start(struct process* process, uint64_t seed, void (*work)(struct process*, uint64_t)) {
    process->start_ns = now_ns();
    pid_t pid = (pid_t)must(fork(), "fork");
    if (pid != 0) {
        process->pid = pid;
        return;
    }
    become_app(process);
    work(process, seed);
    exit(0);
}

static void await_all(void) {
    int status = 0;
    for (pid_t pid = 0; (pid = wait(&status)) > 0;) {
        struct process* process = processes;
        while (process->pid != pid) process++;
        process->end_ns = now_ns();
        process->pid = 0;
        if (status == 0) continue;
        printf("@kilnsim error the app %s %s %d\n", process->arguments[NAME],
               WIFEXITED(status) ? "failed with status" : "was ended by signal",
               WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
        exit(1);
    }
}

static void start_with_companions(struct process* leader, uint64_t seed) {
    for (struct process* process = processes; process < processes_end; process++) {
        if (process->leader != leader) continue;
        must(pipe2(process->cue, O_CLOEXEC), "pipe");
        start(process, seed, run);
        close(process->cue[0]);
    }
    start(leader, seed, run);
}

static int ascending(const void* first, const void* second) {
    uint64_t one = *(const uint64_t*)first, other = *(const uint64_t*)second;
    return (one > other) - (one < other);
}

static void print_steps(const struct process* process) {
    uint64_t *times = process->steps_ns, count = process->timed_steps;
    qsort(times, count, sizeof *times, ascending);
    printf("@kilnsim steps %s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", process->arguments[NAME],
           times[(count - 1) / 2], times[(99 * count - 1) / 100], times[count - 1]);
}

static void print_times(const struct process* process) {
    char** arguments = process->arguments;
    printf("@kilnsim app %s %s %" PRIu64 " %" PRIu64 "\n", arguments[NAME], arguments[UID],
           process->end_ns - process->start_ns, process->paused_ns);
    if (process->timed_steps > 0) print_steps(process);
    for (uint64_t index = 0; process->launches && index < parse_amount(arguments[COUNT]); index++) {
        const struct launch* launch = &process->launches[index];
        printf("@kilnsim launch %s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", arguments[NAME], launch->ns,
               launch->bytes_read, launch->major_faults);
    }
}

static void run_all(bool concurrent, uint64_t seed) {
    for (struct process* process = processes; process < processes_end; process++) {
        if (process->leader == NULL) start_with_companions(process, seed);
        if (!concurrent) await_all();
    }
    await_all();
}

static void measure(bool concurrent, uint64_t seed) {
    struct counters before = read_counters();
    uint64_t start_ns = now_ns();
    run_all(concurrent, seed);
    uint64_t apps_end_ns = now_ns();
    sync();
    uint64_t end_ns = now_ns();
    struct counters after = read_counters();

    /* The console is slow, so nothing is printed while the clock runs. */
    for (const struct process* process = processes; process < processes_end; process++) print_times(process);
    printf("@kilnsim total %" PRIu64 " %" PRIu64 "\n", end_ns - start_ns, end_ns - apps_end_ns);
    print_changes(&before, &after);
}

int main(int argc, char** argv) {
    bool is_quiet = argc > 1 && strcmp(argv[1], "--quiet") == 0;
    argc -= is_quiet;
    argv += is_quiet;
    if (argc < 3 + ARGUMENTS_PER_APP || (argc - 3) % ARGUMENTS_PER_APP != 0) {
        errx(2,
             "usage: run-apps [--quiet] concurrent|in-turn|install SEED "
             "{NAME UID MODEL COUNT SIZE PAUSE_NS DETAIL}...");
    }
    uint64_t seed = parse_amount(argv[2]);
    size_t count = (size_t)(argc - 3) / ARGUMENTS_PER_APP;
    processes = shared_memory(count * sizeof *processes);
    processes_end = processes + count;
    for (size_t index = 0; index < count; index++) {
        processes[index].arguments = argv + 3 + index * ARGUMENTS_PER_APP;
        read_options(&processes[index]);
    }
    if (strcmp(argv[1], "install") != 0) {
        (is_quiet ? run_all : measure)(strcmp(argv[1], "concurrent") == 0, seed);
        return 0;
    }
    for (struct process* process = processes; process < processes_end; process++) {
        start(process, seed, install);
        await_all();
    }
    return 0;
}
