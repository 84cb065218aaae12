#include "coordinator/report/facts.h"

#include <string.h>

#include "common/duration.h"
#include "common/words.h"

enum { LISTED = 8 };

const char *number_text(uint64_t number, struct arena *arena)
{
    return number < 1000 ? arena_printf(arena, "%u", (unsigned)number)
                         : arena_printf(arena, "%s,%03u", number_text(number / 1000, arena), (unsigned)(number % 1000));
}

const char *count_text(uint64_t count, const char *noun, struct arena *arena)
{
    return arena_printf(arena, "%s %s%s", number_text(count, arena), noun, count == 1 ? "" : "s");
}

/* Only all is 100%, and only none is 0%. */
const char *percent_text(uint64_t part, uint64_t whole, struct arena *arena)
{
    if (part == 0 || part >= whole)
        return whole == 0 ? "-" : part == 0 ? "0%" : "100%";
    double percent = 100.0 * (double)part / (double)whole;
    return percent < 0.05 ? "<0.1%" : arena_printf(arena, "%.1f%%", MIN(percent, 99.9));
}

char *printable(const char *text, struct arena *arena)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    char *shown = arena_alloc(arena, strlen(valid) + 1), *end = shown;
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        bool barred = (g_unichar_iscntrl(c) && c != '\n' && c != '\t') || c == 0xFFFE || c == 0xFFFF;
        if (c != '\r')
            end += g_unichar_to_utf8(barred ? '?' : c, end);
    }
    return shown;
}

G_GNUC_PRINTF(4, 5)
static void add(struct facts *facts, struct arena *arena, const char *label, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = g_strchomp(printable(arena_vprintf(arena, format, args), arena));
    va_end(args);
    if (*text)
        ARENA_PUSH(arena, facts, items, ((struct fact){printable(label, arena), text}));
}

static void append_item(GString *list, const char *item)
{
    g_string_append_printf(list, "%s%s", list->len ? ", " : "", item);
}

/* `items` holds at least the first LISTED of `count`. */
static const char *short_list(const char *const *items, size_t count, struct arena *arena)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < MIN(count, LISTED); i++)
        append_item(list, items[i]);
    if (count > LISTED)
        g_string_append_printf(list, " and %s more", number_text(count - LISTED, arena));
    return arena_strdup(arena, list->str);
}

const char *sweep_headline(const struct report *report)
{
    const uint64_t *counts = report->by_state, *verdicts = report->summary->verdicts;
    g_autoptr(GString) line = g_string_new(NULL);
    if (counts[STATE_NEW])
        append_item(line, count_text(counts[STATE_NEW], "new failure", report->arena));
    else if (verdicts[VERDICT__PASS] + verdicts[VERDICT__FAIL] == 0)
        append_item(line, "No trial has given a verdict");
    else
        append_item(line, report->n_failures ? "No new failure" : "No failure");
    for (enum failure_state state = STATE_KNOWN; state <= STATE_EXPECTED; state++)
        if (counts[state])
            g_string_append_printf(line, ", %s %s", number_text(counts[state], report->arena), state_word(state));
    return arena_strdup(report->arena, line->str);
}

static void add_trials(struct facts *facts, const struct report *report)
{
    struct arena *arena = report->arena;
    g_autoptr(GString) verdicts = g_string_new(NULL), servers = g_string_new(NULL);
    for (size_t verdict = VERDICT__PASS; verdict <= VERDICT__ERROR; verdict++)
        if (report->summary->verdicts[verdict])
            append_item(verdicts, arena_printf(arena, "%s %s", number_text(report->summary->verdicts[verdict], arena),
                                               ENUM_WORD(verdict, verdict)));
    const char *planned =
        report->planned > report->trials ? arena_printf(arena, " of %s", number_text(report->planned, arena)) : "";
    add(facts, arena, "trials", "%s%s%s%s", number_text(report->trials, arena), planned, verdicts->len ? ": " : "",
        verdicts->str);
    for (size_t i = 0; i < report->summary->n_installs; i++)
        append_item(servers, report->summary->installs[i]->name);
    add(facts, arena, "servers", "%s", servers->str);
}

static void add_checks(struct facts *facts, const struct report *report)
{
    g_autoptr(GString) given = g_string_new(NULL), skipped = g_string_new(NULL);
    for (size_t i = 0; i < report->summary->n_checks; i++) {
        const Count *check = report->summary->checks[i];
        const char *mark = strstr(check->name, " skipped");
        if (mark)
            g_string_append_printf(skipped, "%.*s%s\n", (int)(mark - check->name), check->name,
                                   mark + strlen(" skipped"));
        else if (check->count)
            append_item(given,
                        arena_printf(report->arena, "%s %s", check->name, number_text(check->count, report->arena)));
    }
    add(facts, report->arena, "checks", "%s", given->str);
    add(facts, report->arena, "skipped", "%s", skipped->str);
}

struct facts sweep_facts(const struct report *report)
{
    struct arena *arena = report->arena;
    struct facts facts = {0};
    add(&facts, arena, "sweep", "%zu, %s: %s after %s%s%s", (size_t)report->sweep, report->scenario, report->state,
        duration_format(report->elapsed_ms).text, *report->note ? "; " : "", report->note);
    add_trials(&facts, report);
    const ActionStats *total = report->total;
    if (total->total && report->summary->workload_s > 0.001)
        add(&facts, arena, "statements", "%s, %s ok; %s a second in each trial", number_text(total->total, arena),
            percent_text(total->ok, total->total, arena),
            number_text((uint64_t)MIN((double)total->total / report->summary->workload_s, 1e18), arena));
    add_checks(&facts, report);
    const struct coverage *coverage = &report->coverage;
    if (coverage->variables)
        add(&facts, arena, "coverage", "%s, %s and %s of startup values (%s of the pairs of those values)",
            count_text(coverage->variables, "variable", arena), count_text(coverage->values, "value", arena),
            count_text(coverage->pairs, "pair", arena), percent_text(coverage->pairs, coverage->possible_pairs, arena));
    return facts;
}

struct facts setback_facts(const struct report *report)
{
    struct facts facts = {0};
    for (size_t i = 0; i < report->summary->n_setbacks; i++) {
        const Setback *setback = report->summary->setbacks[i];
        add(&facts, report->arena, ENUM_WORD(verdict, setback->verdict), "%s, %sseed %zu%s%s: %s",
            count_text(setback->count, "trial", report->arena), setback->count > 1 ? "first " : "",
            (size_t)setback->seed, *setback->agent ? " on " : "", setback->agent, setback->reason);
    }
    return facts;
}

const char *failure_status(const struct failure *failure, struct arena *arena)
{
    const char *history = failure->came_back                                    ? ", came back after it was fixed"
                          : failure->state == STATE_NEW && !failure->first_seen ? ", seen in an earlier sweep"
                                                                                : "";
    return arena_printf(arena, "%s%s", state_word(failure->state), history);
}

static const char *shell_word(const char *word, struct arena *arena)
{
    if (*word != '-' && g_regex_match_simple("^[\\w./+:@-]+$", word, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
        return word;
    g_autofree char *quoted = g_shell_quote(word);
    return arena_strdup(arena, quoted);
}

const char *failure_replay_command(const struct report *report, const struct failure *failure)
{
    const char *id = failure->signature.id;
    if (!failure->bundle)
        return NULL;
    if (report->request->remote)
        return arena_printf(report->arena, "squall fetch %s --connect URL --key FILE && squall replay %s -i INSTALL",
                            id, id);
    g_autofree char *path = g_build_filename(report->dir, failure->bundle, NULL);
    return arena_printf(report->arena, "squall replay %s -i INSTALL", shell_word(path, report->arena));
}

static void add_sightings(struct facts *facts, const struct failure *failure, struct arena *arena)
{
    const char *seeds[LISTED] = {0};
    for (size_t i = 0; i < MIN(failure->n_seeds, LISTED); i++)
        seeds[i] = arena_printf(arena, "%zu", (size_t)failure->seeds[i]);
    add(facts, arena, "count", "%s in %s", count_text(failure->count, "finding", arena),
        count_text(failure->n_trials, "trial", arena));
    add(facts, arena, "seeds", "%s", short_list(seeds, failure->n_seeds, arena));
    add(facts, arena, "versions", "%s", short_list(failure->versions.items, failure->versions.n_items, arena));
    add(facts, arena, "hosts", "%s", short_list(failure->hosts.items, failure->hosts.n_items, arena));
}

static void add_standing(struct facts *facts, const struct failure *failure, struct arena *arena)
{
    add(facts, arena, "expected", "%s", failure->state == STATE_EXPECTED ? failure->finding->excuse : "");
    if (failure->baseline)
        add(facts, arena, "baseline", "%s shows it too", failure->baseline);
    if (failure->clean_baseline)
        add(facts, arena, "baseline", "%s replayed it and did not show it%s", failure->clean_baseline,
            failure->forms > 1 ? " in every form" : "");
    if (failure->rule) {
        add(facts, arena, "rule", "%s", failure->rule->title);
        add(facts, arena, "ticket", "%s", failure->rule->ticket);
    }
    if (failure->signature.weak)
        add(facts, arena, "note",
            "the signature is weak: with no stack that names the place, this may be several bugs");
    if (failure->forms > 1)
        add(facts, arena, "note", "it shows in %s forms, which `squall split` parts",
            number_text(failure->forms, arena));
    if (failure->signature.coarse && failure->count > 1)
        add(facts, arena, "note", "no reduced failure explains these findings, so they may be several bugs");
}

static void add_settings(struct facts *facts, const struct failure *failure, struct arena *arena)
{
    g_autoptr(GString) culprits = g_string_new(NULL), suspects = g_string_new(NULL);
    const Finding *finding = reduction_tells(failure->reduction) ? failure->reduction->finding : failure->gist;
    for (size_t i = 0; i < finding->n_culprits; i++)
        append_item(culprits, arena_printf(arena, "%s=%s", finding->culprits[i]->name, finding->culprits[i]->value));
    add(facts, arena, "settings", "%s", culprits->str);
    for (size_t i = 0; i < failure->n_suspects; i++) {
        const struct suspect *suspect = &failure->suspects[i];
        g_string_append_printf(suspects, "%s=%s in %s of its trials, against %s of all\n", suspect->setting->name,
                               suspect->setting->value, percent_text(suspect->with, suspect->among, arena),
                               percent_text(suspect->all_with, suspect->all_among, arena));
    }
    add(facts, arena, "suspects", "%s", suspects->str);
}

static void add_bundle(struct facts *facts, const struct report *report, const struct failure *failure)
{
    struct arena *arena = report->arena;
    const Reduction *reduction = failure->reduction;
    if (reduction && reduction->finding)
        add(facts, arena, "reduced", "to %s and %s%s", count_text(reduction->statements, "statement", arena),
            count_text(reduction->settings, "setting", arena), reduction->finished ? "" : ", when the time was up");
    if (reduction && reduction->replay && reduction->replay->runs)
        add(facts, arena, "replay rate", "%u of %u", reduction->replay->shown, reduction->replay->runs);
    if (failure->bundle)
        add(facts, arena, "replay", "%s", failure_replay_command(report, failure));
    if (failure->left_behind)
        add(facts, arena, "cores, data", "%s", failure->left_behind);
}

struct facts failure_facts(const struct report *report, const struct failure *failure)
{
    struct arena *arena = report->arena;
    const Finding *finding = failure->finding;
    struct facts facts = {0};
    add_sightings(&facts, failure, arena);
    add(&facts, arena, "example", "trial %zu of %s%s%s: %s", (size_t)failure->place->trial, failure->place->scenario,
        *finding->node ? ", on " : "", finding->node, finding->message);
    add_standing(&facts, failure, arena);
    add_settings(&facts, failure, arena);
    add_bundle(&facts, report, failure);
    return facts;
}

static void add_node_settings(struct facts *facts, const NodeSettings *node, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < node->n_startup; i++)
        g_string_append_printf(text, "%s = %s\n", node->startup[i]->name, node->startup[i]->value);
    for (size_t i = 0; i < node->n_changes; i++) {
        const SettingChange *change = node->changes[i];
        if (change->setting)
            g_string_append_printf(text, "%s = %s  (%s, at seq %zu)\n", change->setting->name, change->setting->value,
                                   ENUM_WORD(mechanism, change->mechanism), (size_t)change->from);
    }
    add(facts, arena, arena_printf(arena, "settings of %s", node->node), "%s", text->str);
}

struct facts failure_exhibits(const struct failure *failure, bool settings, struct arena *arena)
{
    const Finding *finding = failure->finding;
    struct facts facts = {0};
    if (failure->repro)
        add(&facts, arena, "repro.sql", "%s", failure->repro);
    bool has_stack = false;
    for (size_t i = 0; i < finding->n_evidence; i++) {
        add(&facts, arena, finding->evidence[i]->name, "%s", finding->evidence[i]->value);
        has_stack |= strcmp(finding->evidence[i]->name, "stack") == 0;
    }
    g_autoptr(GString) stack = g_string_new(NULL);
    for (size_t i = 0; !has_stack && finding->n_frames > 1 && i < finding->n_frames; i++)
        g_string_append_printf(stack, "#%zu %s\n", i, finding->frames[i]);
    add(&facts, arena, "stack", "%s", stack->str);
    for (size_t i = 0; settings && i < finding->n_settings; i++)
        add_node_settings(&facts, finding->settings[i], arena);
    return facts;
}

bool exhibit_adds(const struct failure *failure, const char *label)
{
    return !failure->repro || g_strv_contains((const char *[]){"repro.sql", "log", "stack", NULL}, label);
}
