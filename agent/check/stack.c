#include "agent/check/stack.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <gelf.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/trial/recorder.h"

/* The C++ runtime's demangler, which has no C header. */
char *demangle(const char *name, char *buffer, size_t *length, int *status) __asm__("__cxa_demangle");

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dwfl, dwfl_end)

enum { FRAME_LIMIT = 48 };

static const char unnamed[] = "??";
static const char signal_handler[] = "handle_fatal_signal"; /* MySQL's, which raises the signal again */

struct frame {
    const char *name;
    const char *module; /* NULL if unknown */
    const char *place;  /* a file and line, or NULL */
    bool interrupted;   /* by a signal */
};

struct stack {
    pid_t thread;
    struct frame *frames;
    size_t n_frames;
    struct arena *arena;
};

struct stacks {
    struct stack **items;
    size_t n_items;
    struct arena *arena;
};

static const char *readable(const char *symbol, struct arena *arena)
{
    if (!symbol || !*symbol)
        return unnamed;
    g_autofree char *plain = g_str_has_prefix(symbol, "_Z") ? demangle(symbol, NULL, NULL, NULL) : NULL;
    return arena_strdup(arena, plain ? plain : symbol);
}

static struct frame frame_at(Dwfl *dwfl, Dwarf_Addr address, struct arena *arena)
{
    Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
    if (!module)
        return (struct frame){.name = unnamed};
    GElf_Off offset = 0;
    GElf_Sym symbol = {0};
    const char *name = dwfl_module_addrinfo(module, address, &offset, &symbol, NULL, NULL, NULL);
    struct frame frame = {.name = readable(offset < symbol.st_size ? name : NULL, arena)};

    const char *file = NULL;
    dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, &file, NULL);
    frame.module = file ? arena_strdup(arena, file) : NULL;
    int number = 0;
    Dwfl_Line *line = dwfl_module_getsrc(module, address);
    const char *source = line ? dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
    frame.place = source ? arena_printf(arena, "%s:%d", source, number) : NULL;
    return frame;
}

static int add_frame(Dwfl_Frame *state, void *data)
{
    struct stack *stack = data;
    Dwarf_Addr address = 0;
    bool current = false;
    if (!dwfl_frame_pc(state, &address, &current))
        return DWARF_CB_ABORT;
    /* A return address may belong to the next function. */
    struct frame frame = frame_at(dwfl_thread_dwfl(dwfl_frame_thread(state)), address - !current, stack->arena);
    frame.interrupted = current;
    ARENA_PUSH(stack->arena, stack, frames, frame);
    return stack->n_frames < FRAME_LIMIT ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static int add_thread(Dwfl_Thread *thread, void *data)
{
    struct stacks *stacks = data;
    struct stack *stack = ARENA_NEW(stacks->arena, struct stack);
    *stack = (struct stack){.thread = dwfl_thread_tid(thread), .arena = stacks->arena};
    dwfl_thread_getframes(thread, add_frame, stack);
    if (stack->n_frames)
        ARENA_PUSH(stacks->arena, stacks, items, stack);
    return DWARF_CB_OK;
}

/* `n_frames` if it has none of that name. */
static size_t find_frame(const struct stack *stack, const char *name)
{
    size_t at = 0;
    while (at < stack->n_frames && !g_str_has_prefix(stack->frames[at].name, name))
        at++;
    return at;
}

/* The first thread that is inside `function`, or else the first of all. */
static const struct stack *pick_thread(const struct stacks *stacks, const char *function)
{
    for (size_t i = 0; i < stacks->n_items; i++)
        if (find_frame(stacks->items[i], function) < stacks->items[i]->n_frames)
            return stacks->items[i];
    return stacks->items[0];
}

static void print_stack(GString *text, const struct stack *stack)
{
    for (size_t i = 0; i < stack->n_frames; i++) {
        const struct frame *frame = &stack->frames[i];
        const char *where = frame->place ? frame->place : frame->module;
        g_string_append_printf(text, "#%-2zu %s%s%s\n", i, frame->name, where ? " at " : "", where ? where : "");
    }
}

static void set_frames(Finding *finding, const struct stack *stack)
{
    size_t first = 0;
    for (size_t i = find_frame(stack, signal_handler); i < stack->n_frames && !first; i++)
        /* In a core, the signal's trampoline is marked as well as the frame that it hit. */
        if (stack->frames[i].interrupted && !(i + 1 < stack->n_frames && stack->frames[i + 1].interrupted))
            first = i;
    finding->frames = NULL;
    finding->n_frames = 0;
    for (size_t i = first; i < stack->n_frames; i++)
        ARENA_PUSH(stack->arena, finding, frames, (char *)stack->frames[i].name);
}

static bool use_stack(Finding *finding, const struct stack *stack)
{
    if (stack->n_frames == 0)
        return false;
    g_autoptr(GString) text = g_string_new(NULL);
    print_stack(text, stack);
    finding_add(stack->arena, finding, "stack", text->str);
    set_frames(finding, stack);
    return true;
}

static bool read_signal_note(Elf *core, siginfo_t *info)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(core, i, &header); i++) {
        if (header.p_type != PT_NOTE)
            continue;
        Elf_Data *notes = elf_getdata_rawchunk(core, (int64_t)header.p_offset, header.p_filesz, ELF_T_NHDR);
        GElf_Nhdr note;
        size_t name = 0, content = 0;
        for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &content));)
            if (note.n_type == NT_SIGINFO && note.n_descsz == sizeof *info) {
                memcpy(info, (const char *)notes->d_buf + content, sizeof *info);
                return true;
            }
    }
    return false;
}

static bool read_core(Elf *core, const char *program, Finding *finding, GPtrArray *modules, struct arena *arena)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    g_autoptr(Dwfl) dwfl = dwfl_begin(&callbacks);
    if (dwfl_core_file_report(dwfl, core, program) < 0 || dwfl_report_end(dwfl, NULL, NULL) != 0 ||
        dwfl_core_file_attach(dwfl, core) < 0)
        return false;
    struct stacks stacks = {.arena = arena};
    dwfl_getthreads(dwfl, add_thread, &stacks);
    if (stacks.n_items == 0)
        return false;
    const struct stack *stack = pick_thread(&stacks, signal_handler);
    use_stack(finding, stack);
    for (size_t i = 0; i < stack->n_frames; i++) {
        const char *module = stack->frames[i].module;
        if (module && !g_ptr_array_find_with_equal_func(modules, module, g_str_equal, NULL))
            g_ptr_array_add(modules, g_strdup(module));
    }
    siginfo_t info;
    if (read_signal_note(core, &info) && info.si_code == SI_USER && info.si_pid != dwfl_pid(dwfl)) {
        finding_add(arena, finding, "sender", arena_printf(arena, "process %d sent the signal", info.si_pid));
        finding->n_frames = 0;
    }
    return true;
}

bool stack_from_core(const char *core, const char *program, Finding *finding, GPtrArray *modules, struct arena *arena)
{
    int file = open(core, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    bool found = elf && read_core(elf, program, finding, modules, arena);
    elf_end(elf);
    close(file);
    return found;
}

static Dwfl *begin_process(void)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    return dwfl_begin(&callbacks);
}

static Dwfl *read_maps(const char *maps)
{
    Dwfl *dwfl = begin_process();
    FILE *file = maps && *maps ? fmemopen((void *)maps, strlen(maps), "r") : NULL;
    if (file) {
        dwfl_linux_proc_maps_report(dwfl, file);
        fclose(file);
    }
    dwfl_report_end(dwfl, NULL, NULL);
    return dwfl;
}

/* The first run of lines that match `pattern`, whose groups are `name` and `address`. */
static struct stack read_trace(const char *text, const char *pattern, Dwfl *dwfl, struct arena *arena)
{
    struct stack stack = {.arena = arena};
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_DUPNAMES, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(regex, text, 0, &match);
    for (int start = 0, end = 0, last_end = 0; g_match_info_matches(match) && stack.n_frames < FRAME_LIMIT;
         g_match_info_next(match, NULL), last_end = end) {
        g_match_info_fetch_pos(match, 0, &start, &end);
        if (stack.n_frames && start > last_end + 1)
            break;
        g_autofree char *name = g_match_info_fetch_named(match, "name");
        g_autofree char *address = g_match_info_fetch_named(match, "address");
        struct frame frame = {.name = readable(name, arena)};
        if (frame.name == unnamed && dwfl)
            frame = frame_at(dwfl, g_ascii_strtoull(address, NULL, 16) - 1, arena);
        /* After the handler come the kernel's trampoline, and then the frame that the signal hit. */
        frame.interrupted = find_frame(&stack, signal_handler) + 2 == stack.n_frames;
        ARENA_PUSH(arena, &stack, frames, frame);
    }
    return stack;
}

bool stack_from_trace(const char *text, const char *maps, Finding *finding, struct arena *arena)
{
    /* As backtrace_symbols() and MariaDB write a frame, and as MySQL has since 8.0.34. */
    static const char pattern[] = "^(?:.*?\\((?<name>[^+\\n]*)(?:\\+0x\\w+)?\\)|[^\\s(]+) ?\\[0x(?<address>\\w+)\\]$"
                                  "|^ #\\d+ 0x(?<address>\\w+) (?:<unknown>.*|(?<name>.*?)(?: at \\S+)?)$";
    g_autoptr(Dwfl) dwfl = read_maps(maps);
    struct stack stack = read_trace(text, pattern, dwfl, arena);
    return use_stack(finding, &stack);
}

bool stack_from_report(const char *text, Finding *finding, struct arena *arena)
{
    static const char pattern[] = "^    #\\d+ (?:0x\\w+ )?(?:in )?(?<name>(?:[^ (\\n]\\S*)?).*$"
                                  "|^==[\\d:. ]+==    (?:at|by) 0x\\w+: (?:\\?\\?\\?|(?<name>.*?))(?: \\([^(]*\\))?$";
    if (!g_regex_match_simple("\\A.*(Sanitizer|runtime error:)|\\A==", text, G_REGEX_RAW, 0))
        return false;
    struct stack stack = read_trace(text, pattern, NULL, arena);
    return use_stack(finding, &stack);
}

void stack_of_process(pid_t pid, GString *text, Finding *finding, struct arena *arena)
{
    g_autoptr(Dwfl) dwfl = begin_process();
    struct stacks stacks = {.arena = arena};
    if (dwfl_linux_proc_report(dwfl, pid) == 0 && dwfl_report_end(dwfl, NULL, NULL) == 0 &&
        dwfl_linux_proc_attach(dwfl, pid, false) == 0)
        dwfl_getthreads(dwfl, add_thread, &stacks);
    if (stacks.n_items == 0) {
        g_string_append_printf(text, "process %d: no stack can be read\n\n", pid);
        return;
    }
    /* Most threads of a server that hangs wait in one place, and would crowd out the one that they wait for. */
    g_autoptr(GHashTable) first_with = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < stacks.n_items; i++) {
        g_autoptr(GString) frames = g_string_new(NULL);
        print_stack(frames, stacks.items[i]);
        const struct stack *twin = g_hash_table_lookup(first_with, frames->str);
        g_string_append_printf(text, "process %d, thread %d:\n%s\n", pid, stacks.items[i]->thread,
                               twin ? arena_printf(arena, "as thread %d\n", twin->thread) : frames->str);
        if (!twin)
            g_hash_table_insert(first_with, g_strdup(frames->str), stacks.items[i]);
    }
    if (finding)
        set_frames(finding, pick_thread(&stacks, "mysql_execute_command"));
}
