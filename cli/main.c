#include <locale.h>
#include <stdio.h>

#include "cli/command.h"
#include "common/suggest.h"

#define COMMAND(name) extern const struct command name##_command;
#include "commands.inc"
#undef COMMAND

static const struct named_command {
    const char *name;
    const struct command *command;
} commands[] = {
#define COMMAND(name) {#name, &name##_command},
#include "commands.inc"
    {NULL, NULL},
};

static void print_help(FILE *out)
{
    static const char *const headings[] = {
        [COMMANDS_TESTING] = "Testing a server",
        [COMMANDS_FAILURES] = "Working on failures",
        [COMMANDS_FLEET] = "Running a fleet",
    };
    fputs("Squall fuzzes PostgreSQL and MySQL.\n\nUsage: squall COMMAND [OPTION]...\n", out);
    for (size_t group = 0; group < G_N_ELEMENTS(headings); group++) {
        fprintf(out, "\n%s:\n", headings[group]);
        for (const struct named_command *each = commands; each->name; each++)
            if (each->command->group == group)
                fprintf(out, "  %-12s %s\n", each->name, each->command->summary);
    }
    fputs("\n`squall COMMAND --help` lists a command's options.\n"
          "Exit status: 0 nothing new was found, 1 a new failure, 2 wrong usage, 3 the job could not be done.\n",
          out);
}

static const struct command *find_command(const char *name, struct error *err)
{
    const char *known[G_N_ELEMENTS(commands)];
    size_t n_known = 0;
    for (const struct named_command *each = commands; each->name; each++) {
        if (g_str_equal(each->name, name))
            return each->command;
        if (each->command->group != COMMANDS_INTERNAL)
            known[n_known++] = each->name;
    }
    suggest_refuse(err, "command", name, known, n_known);
    return NULL;
}

static enum exit_status dispatch(char **words, struct error *err)
{
    const struct command *command = find_command(words[0], err);
    if (!command)
        return STATUS_USAGE;
    g_autoptr(Arena) arena = arena_new();
    g_set_prgname(arena_printf(arena, "squall %s", words[0]));
    g_autoptr(GOptionContext) options = g_option_context_new(command->synopsis);
    g_option_context_set_summary(options, command->summary);
    struct invocation call = {
        .options = options, .arguments = words, .n_arguments = g_strv_length(words), .arena = arena, .err = err};
    /* GLib's --help would leave out the options of groups. */
    for (size_t i = 1; words[i]; i++)
        if (g_str_equal(words[i], "--help") || g_str_equal(words[i], "-h"))
            words[i] = "--help-all";
    return command->run(&call);
}

int main(int argc, char **argv)
{
    /* Text is UTF-8 whatever the user's locale, and nothing else of that locale may shape a trial. */
    setlocale(LC_CTYPE, "C.UTF-8");
    bool wants_help = argc > 1 && g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[1]);
    if (argc < 2 || (wants_help && argc == 2)) {
        print_help(wants_help ? stdout : stderr);
        return wants_help ? STATUS_CLEAN : STATUS_USAGE;
    }
    if (g_str_equal(argv[1], "--version") || g_str_equal(argv[1], "version"))
        return puts("squall " SQUALL_VERSION) < 0 ? STATUS_UNABLE : STATUS_CLEAN;

    struct error err = {0};
    enum exit_status status = dispatch(wants_help ? (char *[]){argv[2], "--help", NULL} : argv + 1, &err);
    if (status < STATUS_USAGE && (fflush(stdout) != 0 || ferror(stdout))) {
        error_errno(&err, "cannot write the output");
        status = STATUS_UNABLE;
    }
    if (status >= STATUS_USAGE && *err.message)
        fprintf(stderr, "squall: %s\n", err.message);
    return (int)status;
}
