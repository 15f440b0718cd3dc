/* The ways in which five kinds of phone app use storage. docs/guest.md describes each. */

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app.h"
#include "support.h"

enum { CONVERSATIONS = 16, MESSAGES_PER_VIEW = 10 };

static void receive_message(struct app* app, int64_t message) {
    int64_t conversation = (int64_t)(next_random(&app->random) % CONVERSATIONS);
    run_sql(app, "BEGIN; REPLACE INTO conversation VALUES (?2, ?1)", message, conversation);
    run_sql(app, "INSERT INTO item SELECT ?1, id, zeroblob(?2) FROM conversation WHERE latest = ?1; COMMIT",
            message, (int64_t)app->size);
    if (message % MESSAGES_PER_VIEW == 0) {
        run_sql(app, "SELECT body FROM item WHERE conversation = ?1 ORDER BY id DESC LIMIT 20", conversation,
                0);
    }
}

enum { FILES_PER_PAGE = 8, CACHED_PAGES = 32, PAGES_PER_REVISIT = 4 };

static struct path cache_file(int64_t page, int file) {
    return numbered("cache", page * FILES_PER_PAGE + file);
}

static void load_page(struct app* app, int64_t page) {
    for (int file = 0; file < FILES_PER_PAGE; file++) {
        write_file(app, CACHED, cache_file(page, file).text, 1 + draw_around(app, app->size));
        if (page > CACHED_PAGES) must(unlink(cache_file(page - CACHED_PAGES, file).text), "evicting a page");
    }
    run_sql(app, "INSERT INTO item VALUES (?1, printf('site-%d/page-%d', ?2, ?1))", page,
            (int64_t)(next_random(&app->random) % 1000));
    if (page % PAGES_PER_REVISIT == 0) {
        uint64_t earlier_pages = (uint64_t)(page < CACHED_PAGES ? page : CACHED_PAGES) - 1;
        int64_t revisited = page - 1 - (int64_t)(next_random(&app->random) % earlier_pages);
        for (int file = 0; file < FILES_PER_PAGE; file++) read_cold(cache_file(revisited, file).text);
    }
}

static const char FILE_INDEX[] = "CREATE TABLE IF NOT EXISTS item (id INTEGER PRIMARY KEY, bytes)";

static void index_file(struct app* app, int64_t item) {
    run_sql(app, "INSERT INTO item VALUES (?1, ?2)", item, (int64_t)app->size);
}

enum { PHOTO_TO_THUMBNAIL = 64 };

/* The number under which a step stores its files. */
static int64_t place_for(struct app* app, int64_t item) {
    return app->kept == 0 ? item : (int64_t)(next_random(&app->random) % app->kept);
}

static void write_thumbnail(struct app* app, int64_t place) {
    write_file(app, CACHED, numbered("thumbnail", place).text, app->size / PHOTO_TO_THUMBNAIL);
}

static void take_photo(struct app* app, int64_t photo) {
    int64_t place = place_for(app, photo);
    write_file(app, SYNCED, "pending", app->size);
    rename_durably("pending", numbered("photo", place).text);
    write_thumbnail(app, place);
    index_file(app, photo);
}

static void store_kept_photos(struct app* app) {
    for (int64_t place = 0; place < (int64_t)app->kept; place++) {
        write_file(app, CACHED, numbered("photo", place).text, app->size);
        write_thumbnail(app, place);
    }
}

enum { LIBRARIES = 8, PACKAGE_TO_LIBRARY = 16 };

static void stage_package(struct app* app, enum durability durability) {
    must(mkdir("staging", 0700), "staging");
    write_file(app, durability, "staging/package", app->size);
    for (int library = 0; library < LIBRARIES; library++) {
        write_file(app, durability, numbered("staging/library", library).text,
                   app->size / PACKAGE_TO_LIBRARY);
    }
}

static void remove_package(const char* path) {
    int folder = (int)must(open(path, O_RDONLY | O_DIRECTORY), path);
    must(unlinkat(folder, "package", 0), path);
    for (int library = 0; library < LIBRARIES; library++)
        must(unlinkat(folder, numbered("library", library).text, 0), path);
    close(folder);
    must(rmdir(path), path);
}

static void install_package(struct app* app, int64_t package) {
    struct path place = numbered("package", place_for(app, package));
    write_file(app, SYNCED, "download", app->size);
    read_cold("download");
    stage_package(app, SYNCED);
    if (app->kept > 0) remove_package(place.text);
    rename_durably("staging", place.text);
    index_file(app, package);
    must(unlink("download"), "download");
}

static void store_kept_packages(struct app* app) {
    for (int64_t place = 0; place < (int64_t)app->kept; place++) {
        struct path path = numbered("package", place);
        if (access(path.text, F_OK) == 0) continue; /* from an earlier run on this disk */
        stage_package(app, CACHED);
        must(rename("staging", path.text), path.text);
    }
}

static const struct model models[] = {
    {"messaging",
     "CREATE TABLE IF NOT EXISTS item (id INTEGER PRIMARY KEY, conversation, body);"
     "CREATE INDEX IF NOT EXISTS by_conversation ON item (conversation);"
     "CREATE TABLE IF NOT EXISTS conversation (id INTEGER PRIMARY KEY, latest)",
     receive_message, NULL, NULL},
    {"browser", "CREATE TABLE IF NOT EXISTS item (id INTEGER PRIMARY KEY, address UNIQUE)", load_page, NULL,
     NULL},
    {"camera", FILE_INDEX, take_photo, store_kept_photos, NULL},
    {"install", FILE_INDEX, install_package, store_kept_packages, NULL},
    {"launch", FILE_INDEX, launch_app, install_launched_app, stop_launched_app},
};

const struct model* find_model(const char* name) {
    for (size_t index = 0; index < sizeof models / sizeof *models; index++) {
        if (strcmp(models[index].name, name) == 0) return &models[index];
    }
    errx(2, "there is no model '%s'", name);
}
