/* Chooses a CPU module by share/cpu-rules.txt, whose format llamaship/sdk/cpu_rules.py describes. */
#include "choice.h"

#include <ctype.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = 128, LINE = 4096, PLACE = 8192, DESCRIPTOR = 65536 };

struct choice {
    char root[PLACE], release[WORD], setting[WORD], version[WORD], core[WORD], forced[WORD];
    /* The usable flags, each between spaces. */
    char flags[LINE];
    /* The variant that is being read, and the first thing that speaks against it. */
    char name[WORD], module[2 * WORD], objection[LINE];
    bool forced_is_installed;
    char path[PLACE + LINE], descriptor[DESCRIPTOR];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char chosen[WORD], rejections[4 * LINE];

static void append(char *text, size_t capacity, const char *format, ...) PRINTF_LIKE(3, 4);
static void append(char *text, size_t capacity, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t used = strlen(text);
    vsnprintf(text + used, capacity - used, format, arguments);
    va_end(arguments);
}

#define OBJECT(c, ...) ((c)->objection[0] ? (void)0 : append((c)->objection, sizeof(c)->objection, __VA_ARGS__))
#define PATH(c, ...) ((c)->path[0] = '\0', append((c)->path, sizeof(c)->path, __VA_ARGS__), (c)->path)

/* Cuts the first word off the text. It is empty at the end. */
static char *next_word(char **text) {
    char *word = *text;
    *text += strcspn(word, " ");
    if (**text) *(*text)++ = '\0';
    return word;
}

static bool has_flag(const struct choice *c, const char *flag) {
    char word[WORD] = "";
    append(word, sizeof word, " %s ", flag);
    return strstr(c->flags, word) != NULL;
}

static void check_needs(struct choice *c, char *flags) {
    char missing[LINE] = "";
    for (char *flag; *(flag = next_word(&flags));) {
        if (!has_flag(c, flag)) append(missing, sizeof missing, "%s%s", missing[0] ? ", " : "", flag);
    }
    if (missing[0]) OBJECT(c, "needs %s, which this CPU lacks or its OS has not enabled", missing);
}

static void check_fault(struct choice *c, char *text) {
    for (char *word; *(word = next_word(&text)) && *word != ':';) {
        bool holds = *word == '!' ? atol(word + 1) != host_sve_bits() : has_flag(c, word + 1) == (*word == '+');
        if (!holds) return;
    }
    OBJECT(c, "has a known fault on this machine: %s", text);
}

/* Inside a JSON string a quote is escaped, so this text can only be the key and its value. */
static bool says(const struct choice *c, const char *key, const char *value) {
    char quoted[2 * WORD] = "";
    append(quoted, sizeof quoted, "\"%s\"", key);
    const char *found = strstr(c->descriptor, quoted);
    if (!found) return false;
    found += strlen(quoted);
    found += strspn(found, ": \t\r\n");
    return *found == '"' && strncmp(found + 1, value, strlen(value)) == 0 && found[1 + strlen(value)] == '"';
}

static bool read_descriptor(struct choice *c) {
    FILE *file = ggml_fopen(PATH(c, "%s/components/cpu-%s.json", c->root, c->name), "rb");
    if (!file) return false;
    c->descriptor[fread(c->descriptor, 1, sizeof c->descriptor - 1, file)] = '\0';
    fclose(file);
    return true;
}

static bool failed_its_selftest(struct choice *c) {
    char home[PLACE];
    uint64_t size;
    bool regular;
    return cache_home(home, sizeof home) &&
           file_size(PATH(c, "%s/%s/selftest/%s.failed", home, c->release, c->name), &size, &regular) == 0;
}

/* Opening a truncated library is a bus error. Its section table, at its end, must be there. */
static bool is_truncated(const char *path) {
    uint64_t header[6], size;
    bool regular;
    FILE *file = ggml_fopen(path, "rb");
    if (!file) return false;
    bool is_elf = fread(header, sizeof header, 1, file) == 1 && memcmp(header, "\177ELF", 4) == 0;
    fclose(file);
    return is_elf && file_size(path, &size, &regular) == 0 && header[5] > size;
}

/* Loads the variant that has been read, or notes why not. */
static void settle(struct choice *c) {
    if (!read_descriptor(c)) return;
    bool forced = strcmp(c->forced, c->name) == 0;
    c->forced_is_installed |= forced;
    if (!says(c, "core", c->core) || !says(c, "version", c->version)) {
        OBJECT(c, "was tested with another build of the core; reinstall both");
    }
    if (c->forced[0] && !forced) OBJECT(c, "is passed over, because %s is forced", c->forced);
    if (chosen[0] && !c->objection[0]) return;
    if (!forced && !says(c, "status", "passed") && !says(c, "status", "emulated")) {
        OBJECT(c, "has never been run; if `%s selftest` passes, set %s=%s", c->release, c->setting, c->name);
    }
    if (failed_its_selftest(c)) {
        OBJECT(c, "has failed a self-test on this machine (`%s selftest --reset` forgets that)", c->release);
    }
    if (!c->objection[0] && is_truncated(PATH(c, "%s/%s", c->root, c->module))) {
        OBJECT(c, "did not load: %s is truncated", c->path);
    }
    if (!c->objection[0] && lrt_load_module(c->path) != LRT_OK) OBJECT(c, "did not load: %s", lrt_last_error());
    if (c->objection[0]) {
        append(rejections, sizeof rejections, "%s %s\n", c->name, c->objection);
    } else {
        append(chosen, sizeof chosen, "%s", c->name);
    }
}

static void read_setting(struct choice *c) {
    const char *value = getenv(c->setting);
    for (size_t length = 0; value && *value && length < sizeof c->forced - 1; value++) {
        if (!isspace((unsigned char)*value)) c->forced[length++] = (char)tolower((unsigned char)*value);
    }
}

static int32_t choose(struct choice *c) {
    if (!tree_of(&lock, c->root, sizeof c->root)) return fail(LRT_MODULE_FAILED, "cannot tell where the runtime is");
    FILE *table = ggml_fopen(PATH(c, "%s/share/cpu-rules.txt", c->root), "rb");
    char line[LINE];
    if (!table || !fgets(line, sizeof line, table) ||
        sscanf(line, "cpu-rules 1 %127s %127s %127s %127s", c->release, c->version, c->core, c->setting) != 4) {
        if (table) fclose(table);
        return fail(LRT_MODULE_FAILED, "%s is missing or damaged. Reinstall the runtime.", c->path);
    }
    read_setting(c);
    c->flags[0] = ' ';
    rejections[0] = '\0';
    bool needs_read = false;
    while (fgets(line, sizeof line, table)) {
        line[strcspn(line, "\r\n")] = '\0';
        char *rest = line, *kind = next_word(&rest);
        if (strcmp(kind, "flag") == 0) {
            const char *flag = next_word(&rest);
            if (host_has(rest)) append(c->flags, sizeof c->flags, "%s ", flag);
        } else if (strcmp(kind, "variant") == 0) {
            c->objection[0] = c->name[0] = c->module[0] = '\0';
            needs_read = false;
            sscanf(rest, "%127s %255s", c->name, c->module);
        } else if (strcmp(kind, "needs") == 0) {
            needs_read = true;
            check_needs(c, rest);
        } else if (strcmp(kind, "fault") == 0) {
            check_fault(c, rest);
        } else if (strcmp(kind, "end") == 0 && needs_read) {
            settle(c);
        }
    }
    fclose(table);
    if (chosen[0]) return LRT_OK;
    if (c->forced[0] && !c->forced_is_installed) {
        return fail(LRT_MODULE_FAILED, "%s is %s, which is not installed", c->setting, c->forced);
    }
    if (!rejections[0]) return fail(LRT_MODULE_FAILED, "%s has no CPU module", c->root);
    return fail(LRT_MODULE_FAILED, "no installed variant can be used on this machine:\n%s", rejections);
}

int32_t lrt_load_cpu(void) {
    struct choice *c = calloc(1, sizeof *c);
    if (!c) return fail(LRT_OUT_OF_MEMORY, "out of memory");
    pthread_mutex_lock(&lock);
    int32_t status = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU) ? LRT_OK : choose(c);
    pthread_mutex_unlock(&lock);
    free(c);
    return status;
}

const char *lrt_cpu_variant(void) { return chosen; }
const char *lrt_cpu_rejections(void) { return rejections; }
