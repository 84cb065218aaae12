#include <string.h>
#include <unistd.h>

#include "agent/check/process.h"
#include "agent/node/flavor.h"
#include "common/random.h"
#include "common/signature.h"
#include "unit.h"

#define PG "2027-01-03 02:29:27.595 GMT [5804] "
#define MY "2027-01-03T02:29:30.021164Z 9 "

/* What a log says: its crash and its other findings as signatures, or the verdict `error`. */
struct reading {
    struct arena *arena;
    struct death death;
    bool crashed;
    GString *said;
};

static void say(struct reading *reading, const Finding *finding)
{
    g_string_append_printf(reading->said, "%s\n", signature_of(finding, reading->arena).text);
    for (size_t i = 0; i < finding->n_frames; i++)
        g_string_append_printf(reading->said, "<%s", finding->frames[i]);
}

static void take_record(const Record *record, void *reading)
{
    if (record->finding)
        say(reading, record->finding);
}

static void hear(const struct log_line *line, void *data)
{
    struct reading *reading = data;
    if (line->sign == LOG_READY)
        g_string_append(reading->said, "ready");
    reading->crashed |= death_note(&reading->death, line);
}

/* `rng`, if given, cuts the text into pieces as a pipe may. */
static const char *read_log(const struct flavor *flavor, const char *text, struct rng *rng, struct arena *arena)
{
    bool aborts = strstr(text, "Aborting");
    g_autoptr(GString) said = g_string_new(NULL);
    struct reading reading = {.arena = arena, .said = said, .death.starting = true};
    const struct trial_host host = {.sink = take_record, .sink_data = &reading};
    struct recorder *recorder = recorder_new(&host);
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    struct error err;
    struct server_log *log = server_log_open(
        &(struct server_log_setup){path, "primary", flavor->log_rules, NULL, recorder, hear, &reading}, &err);
    assert_non_null(log);
    unlink(path);

    for (size_t left = strlen(text), piece = 0; left > 0; text += piece, left -= piece) {
        piece = rng ? 1 + rng_below(rng, MIN(left, 90)) : left;
        server_log_feed(log, text, piece);
    }
    server_log_report(log);
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    const struct death_scene scene = {"primary", "", "/nonexistent", NULL, log};
    if (recorder_fault(recorder) || (reading.crashed && death_outside_cause(&reading.death)))
        g_string_append(said, "error");
    else if (reading.crashed)
        say(&reading, death_finding(&reading.death, &scene, modules, arena));
    else if (aborts)
        g_string_append(said, reading.death.error);
    if (reading.death.pid)
        g_string_append_printf(said, " in session %d", reading.death.pid);
    death_clear(&reading.death);
    server_log_close(log);
    recorder_free(recorder);
    return arena_strdup(arena, said->str);
}

static const struct sample {
    const struct flavor *flavor;
    const char *log;
    const char *said[3]; /* parts of what it says; none for a harmless log */
} samples[] = {
    {&postgres_flavor,
     "TRAP: failed Assert(\"a > 0\"), File: \"heapam.c\", Line: 12, PID: 7\n"
     "postgres: postgres squall [local] SELECT(ExceptionalCondition+0x52)[0x55d0]\n"
     "postgres: postgres squall [local] SELECT(heap_insert+0x1f)[0x55d1]\n"
     "postgres: postgres squall [local] SELECT(+0x2a3f)[0x55d2]\n" PG
     "00000 LOG:  server process (PID 7) was terminated by signal 6: Aborted\n",
     {"crash", "a > ", "<ExceptionalCondition<heap_insert<??"}},
    {&postgres_flavor,
     "==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x60 at pc 0x55\n"
     "READ of size 4 at 0x60 thread T0\n"
     "    #0 0x55d0 in list_length ../pg_list.h:154\n"
     "    #1 0x55d1 in ExecInitAgg /src/nodeAgg.c:3\n"
     "    #2 0x55d2  (/bin/postgres+0x2a)\n\nfreed by thread T0 here:\n"
     "    #0 0x55d3 in free asan.cpp:5\n" PG "00000 LOG:  client backend (PID 7) was terminated by signal 6: Aborted\n",
     {"crash", "heap-use-after-free", "<list_length<ExecInitAgg<??"}},
    {&postgres_flavor,
     "numeric.c:12:3: runtime error: signed integer overflow: 1 + 2\n    #0 0x55d0 in add_var numeric.c:12\n",
     {"server-log", "signed integer overflow", "<add_var"}},
    {&postgres_flavor,
     "==7== Invalid read of size 8\n==7==    at 0x55D0: pfree (mcxt.c:1)\n==7==    by 0x55D1: ??? (in /bin/postgres)\n"
     "==7==  Address 0x60 is 0 bytes after a block\n==7==    at 0x48: malloc (vg.c:3)\n",
     {"server-log", "Invalid read", "<pfree<??"}},
    {&postgres_flavor,
     PG "01000 postgres WARNING:  relcache reference leak: relation \"t1\" not closed\n",
     {"server-log", "relcache reference leak"}},
    {&postgres_flavor, PG "XX001 ERROR:  found xmin 7 from before relfrozenxid 9\n", {"server-log", "found xmin"}},
    {&postgres_flavor,
     PG "XX000 PANIC:  invalid max offset number\n" PG
        "XX000 CONTEXT:  WAL redo at 0/1A2B for Heap/INSERT+INIT: off 1\n",
     {"crash", "invalid max offset number, in the redo of Heap/INSERT"}},
    {&postgres_flavor, PG "00000 LOG:  server process (PID 7) exited with exit code 2\n", {"crash"}},
    {&postgres_flavor, PG "00000 LOG:  server process (PID 7) was terminated by signal 9: Killed\n", {"error"}},
    {&postgres_flavor, PG "53100 PANIC:  could not write to file \"x\": No space left on device\n", {"error"}},
    {&postgres_flavor,
     PG "00000 LOG:  background worker \"logical replication launcher\" (PID 7) exited with exit code 1\n" PG
        "XX001 postgres ERROR:  the client is told of this one\n" PG
        "22P02 postgres ERROR:  invalid input \"PANIC:  (PID 7) was terminated by signal 11\"\n" PG
        "22P02 postgres STATEMENT:  SELECT '\n\tTRAP: x\n\ta.c:1:2: runtime error: x\n\tx: a.c:1: f: Assertion `x' "
        "failed.\n",
     {NULL}},
    {&mysql_flavor,
     MY "[ERROR] [MY-013183] [InnoDB] Assertion failure: row0sel.cc:2796:len != 0 thread 140\n"
        "2027-01-03T02:29:30Z UTC - mysqld got signal 6 ;\n"
        "/bin/mysqld(handle_fatal_signal+0x2f) [0x55d0]\n/lib/libc.so.6(+0x3c050) [0x7f00]\n"
        "/lib/libc.so.6(abort+0xd3) [0x7f01]\n/bin/mysqld(_Z15row_search_mvccPh+0x1) [0x55d1]\n",
     {"crash", "len != ", "<abort<row_search_mvcc(unsigned char*)"}},
    {&mysql_flavor,
     "2027-01-03 02:29:28 0x7f00  InnoDB: Assertion failure in file ./row0ins.cc line 220\n"
     "InnoDB: Failing assertion: !cursor->index()->is_committed()\n"
     "270103  2:29:28 [ERROR] /usr/sbin/mariadbd got signal 6 ;\n",
     {"crash", "is_committed"}},
    {&mysql_flavor,
     "270103  2:29:28 [ERROR] /usr/sbin/mariadbd got signal 11 ;\nConnection ID (thread ID): 12\n",
     {"crash", "SIGSEGV", "in session 12"}},
    {&mysql_flavor,
     MY "[ERROR] [MY-012869] [InnoDB] Record in index `i` of table `t` was not found on update: TUPLE\n",
     {"server-log", "was not found on update"}},
    {&mysql_flavor,
     "InnoDB: Progress in percents: 1 2" MY "[ERROR] [MY-012869] [InnoDB] Flagged corruption of `i`\n"
     " 99 100" MY "[System] [MY-010931] [Server] /bin/mysqld: ready for connections.\n",
     {"Flagged corruption", "ready"}},
    {&mysql_flavor,
     MY "[ERROR] [MY-000035] [Server] Disk is full writing './binlog' (OS errno 28 - No space left on device).\n",
     {"error"}},
    {&mysql_flavor,
     MY "[ERROR] [MY-010338] [Server] Can't find error-message file\n" MY
        "[ERROR] [MY-010584] [Repl] Replica SQL: Error 'x' on query. Query: 'Disk is full'\n",
     {NULL}},
};

static void logs_say_what_happened(void **state)
{
    for (const struct sample *sample = samples; sample < samples + G_N_ELEMENTS(samples); sample++) {
        const char *said = read_log(sample->flavor, sample->log, NULL, *state);
        if (!sample->said[0])
            assert_string_equal(said, "");
        for (size_t i = 0; i < G_N_ELEMENTS(sample->said) && sample->said[i]; i++)
            if (!strstr(said, sample->said[i]))
                fail_msg("\"%s\" is not in \"%s\", for:\n%s", sample->said[i], said, sample->log);
    }
}

static void pieces_read_as_the_whole_does(void **state)
{
    struct rng rng = rng_stream(1, "pieces");
    for (const struct sample *sample = samples; sample < samples + G_N_ELEMENTS(samples); sample++)
        assert_string_equal(read_log(sample->flavor, sample->log, &rng, *state),
                            read_log(sample->flavor, sample->log, NULL, *state));
}

static void a_failed_start_is_explained_by_its_first_real_error(void **state)
{
    const char *log =
        MY "[ERROR] [MY-010338] [Server] Can't find error-message file\n" MY
           "[ERROR] [MY-000067] [Server] unknown variable 'x=1'.\n" MY "[ERROR] [MY-010119] [Server] Aborting\n";
    assert_non_null(strstr(read_log(&mysql_flavor, log, NULL, *state), "unknown variable"));
}

static void a_huge_line_hides_nothing_after_it(void **state)
{
    g_autofree char *filler = g_strnfill(4 << 20, 'x');
    const char *text = arena_printf(*state, "%s\n%s", filler, samples[0].log);
    assert_string_equal(read_log(&postgres_flavor, text, NULL, *state),
                        read_log(&postgres_flavor, samples[0].log, NULL, *state));
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(logs_say_what_happened), ARENA_TEST(pieces_read_as_the_whole_does),
                                       ARENA_TEST(a_failed_start_is_explained_by_its_first_real_error),
                                       ARENA_TEST(a_huge_line_hides_nothing_after_it)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
