/* The report for scripts. */
#include "common/words.h"
#include "coordinator/report/formats.h"
#include "coordinator/triage/results.h"

enum { JSON_FORMAT = 1 };

static json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)count);
}

static json_t *text_or_null(const char *text)
{
    return text && *text ? json_text(text) : json_null();
}

static json_t *numbers_json(const uint64_t *numbers, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_count(numbers[i]));
    return array;
}

static json_t *suspects_json(const struct failure *failure)
{
    json_t *array = json_array();
    for (size_t i = 0; i < failure->n_suspects; i++) {
        const struct suspect *s = &failure->suspects[i];
        json_array_append_new(array,
                              json_pack("{sososfsf}", "name", json_text(s->setting->name), "value",
                                        json_text(s->setting->value), "share", (double)s->with / (double)s->among,
                                        "share_of_all", (double)s->all_with / (double)s->all_among));
    }
    return array;
}

static json_t *reduction_json(const Reduction *reduction)
{
    if (!reduction || !reduction->finding)
        return json_null();
    return json_pack("{sososbsbso}", "statements", json_count(reduction->statements), "settings",
                     json_count(reduction->settings), "stock_client", reduction->stock_client, "finished",
                     reduction->finished, "wall_s", json_seconds((double)reduction->spent_ms / 1000));
}

static void put_example(json_t *json, const struct failure *failure)
{
    const Finding *finding = failure->finding, *gist = failure->gist;
    const Finding *reduced = reduction_tells(failure->reduction) ? failure->reduction->finding : gist;
    json_put(json, "trial", json_count(failure->place->trial));
    json_put(json, "check", json_text(finding->check));
    json_put(json, "node", json_text(finding->node));
    json_put(json, "code", json_text(finding->code));
    json_put(json, "message", json_text(finding->message));
    json_put(json, "frames", json_texts((const char *const *)finding->frames, finding->n_frames));
    json_put(json, "features", json_texts((const char *const *)reduced->features, reduced->n_features));
    json_put(json, "settings", json_settings(reduced->culprits, reduced->n_culprits));
    json_put(json, "excuse", text_or_null(finding->excuse));
    json_t *evidence = json_object();
    for (size_t i = 0; i < finding->n_evidence; i++)
        json_put(evidence, finding->evidence[i]->name, json_text(finding->evidence[i]->value));
    json_put(json, "evidence", evidence);
}

json_t *failure_json(const struct report *report, const struct failure *failure)
{
    const Replay *replay = failure->reduction ? failure->reduction->replay : NULL;
    json_t *json = json_pack("{sssssoss}", "id", failure->signature.id, "kind", ENUM_WORD(finding_kind, failure->kind),
                             "title", json_text(failure->signature.title), "state", state_word(failure->state));
    json_put(json, "count", json_count(failure->count));
    json_put(json, "trials", json_count(failure->n_trials));
    json_put(json, "seeds", numbers_json(failure->seeds, failure->n_seeds));
    json_put(json, "bundle", text_or_null(failure->bundle));
    json_put(json, "signature", json_text(failure->signature.text));
    json_put(json, "weak", json_boolean(failure->signature.weak || failure->signature.coarse));
    json_put(json, "first_seen", json_boolean(failure->first_seen));
    json_put(json, "came_back", json_boolean(failure->came_back));
    json_put(json, "first_at_s", json_seconds(((double)failure->first_ms - (double)report->started_ms) / 1000));
    json_put(json, "hosts", json_texts(failure->hosts.items, failure->hosts.n_items));
    json_put(json, "versions", json_texts(failure->versions.items, failure->versions.n_items));
    json_put(json, "ticket", text_or_null(failure->rule ? failure->rule->ticket : NULL));
    json_put(json, "baseline", text_or_null(failure->baseline));
    json_put(json, "clean_baseline", text_or_null(failure->clean_baseline));
    json_put(json, "suspects", suspects_json(failure));
    json_put(json, "reduction", reduction_json(failure->reduction));
    json_put(json, "replay",
             replay ? json_pack("{soso}", "runs", json_count(replay->runs), "shown", json_count(replay->shown))
                    : json_null());
    json_put(json, "repro", text_or_null(failure->repro));
    json_put(json, "left_behind", text_or_null(failure->left_behind));
    put_example(json, failure);
    return json;
}

static json_t *stats_json(const ActionStats *stats)
{
    return json_pack("{sosososososososo}", "worker", json_text(stats->worker), "action", json_text(stats->action),
                     "total", json_count(stats->total), "ok", json_count(stats->ok), "errors",
                     json_counts(stats->errors, stats->n_errors), "rows", json_count(stats->rows), "with_rows",
                     json_count(stats->with_rows), "latency", numbers_json(stats->latency, stats->n_latency));
}

static json_t *sweep_json(const struct report *report)
{
    json_t *json = json_pack("{sososs}", "id", json_count(report->sweep), "scenario", json_text(report->scenario),
                             "state", report->state);
    json_put(json, "note", json_text(report->note));
    json_put(json, "planned", json_count(report->planned));
    json_put(json, "wall_s", json_seconds((double)report->elapsed_ms / 1000));
    json_t *verdicts = json_object();
    for (size_t verdict = VERDICT__PASS; verdict <= VERDICT__ERROR; verdict++)
        json_put(verdicts, ENUM_WORD(verdict, verdict), json_count(report->summary->verdicts[verdict]));
    json_put(json, "verdicts", verdicts);
    json_put(json, "statements",
             json_pack("{soso}", "total", json_count(report->total->total), "ok", json_count(report->total->ok)));
    json_put(json, "checks", json_counts(report->summary->checks, report->summary->n_checks));
    return json;
}

/* Takes over `value`. */
static void write_value(const char *before, json_t *value, FILE *out)
{
    fputs(before, out);
    json_dumpf(value, out, JSON_COMPACT | JSON_REPORT_FLAGS);
    json_decref(value);
}

/* The frame is written by hand, an item a line, since the trials are stored as JSON and may be millions. */
void write_json(const struct report *report, FILE *out)
{
    const struct coverage *coverage = &report->coverage;
    fprintf(out, "{\"format\": %d", JSON_FORMAT);
    write_value(",\n\"sweep\": ", sweep_json(report), out);
    write_value(",\n\"coverage\": ",
                json_pack("{sosososo}", "variables", json_count(coverage->variables), "values",
                          json_count(coverage->values), "pairs", json_count(coverage->pairs), "possible_pairs",
                          json_count(coverage->possible_pairs)),
                out);
    fputs(",\n\"failures\": [", out);
    for (size_t i = 0; i < report->n_failures; i++)
        write_value(i ? ",\n" : "\n", failure_json(report, &report->failures[i]), out);
    fputs("],\n\"stats\": [", out);
    for (size_t i = 0; i < report->summary->n_actions; i++)
        write_value(i ? ",\n" : "\n", stats_json(report->summary->actions[i]), out);
    fputs("],\n\"trials\": [\n", out);
    results_print(report->store, report->sweep, out);
    fputs("]}\n", out);
}
