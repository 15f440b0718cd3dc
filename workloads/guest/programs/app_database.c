#include <err.h>
#include <sqlite3.h>
#include <stddef.h>

#include "app.h"

static void expect(const struct app* app, int status, int wanted) {
    if (status != wanted) errx(1, "SQLite: %s", sqlite3_errmsg(app->database));
}

int64_t run_sql(struct app* app, const char* statements, int64_t item, int64_t value) {
    int64_t answer = 0;
    while (*statements != '\0') {
        sqlite3_stmt* statement = NULL;
        expect(app, sqlite3_prepare_v2(app->database, statements, -1, &statement, &statements), SQLITE_OK);
        int parameters = sqlite3_bind_parameter_count(statement);
        if (parameters >= 1) sqlite3_bind_int64(statement, 1, item);
        if (parameters >= 2) sqlite3_bind_int64(statement, 2, value);
        int status = sqlite3_step(statement);
        for (; status == SQLITE_ROW; status = sqlite3_step(statement))
            answer = sqlite3_column_int64(statement, 0);
        expect(app, status, SQLITE_DONE);
        sqlite3_finalize(statement);
    }
    return answer;
}

int64_t open_database(struct app* app, const char* schema) {
    expect(app, sqlite3_open("app.db", &app->database), SQLITE_OK);
    char* setup = sqlite3_mprintf("PRAGMA journal_mode = %s; PRAGMA synchronous = FULL; BEGIN; %s; COMMIT",
                                  app->journal_mode, schema);
    run_sql(app, setup, 0, 0);
    sqlite3_free(setup);
    return run_sql(app, "SELECT max(id) FROM item", 0, 0);
}

void close_database(struct app* app) { expect(app, sqlite3_close(app->database), SQLITE_OK); }
