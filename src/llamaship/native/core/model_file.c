/* Says what is wrong with a model file; llama.cpp only says that it failed to load. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#include "gguf.h"
#include "loading.h"
#include "shim.h"

struct reader {
    FILE *file;
    uint64_t left;
    bool ended;
};

static int32_t truncated(const char *path, const char *detail) {
    return fail(LRT_MODEL_TRUNCATED, "%s is truncated: %s. Download it again.", path, detail);
}

static int32_t check_start(const char *path) {
    uint64_t size;
    bool regular;
    if (file_size(path, &size, &regular) != 0) {
        if (errno == ENOENT) return fail(LRT_MODEL_MISSING, "%s is missing: no such file", path);
        return fail(LRT_MODEL_MISSING, "cannot read %s: %s", path, strerror(errno));
    }
    if (!regular) return fail(LRT_MODEL_MISSING, "%s is not a file; name a .gguf file", path);
    FILE *file = ggml_fopen(path, "rb");
    if (!file) return fail(LRT_MODEL_MISSING, "cannot read %s: %s", path, strerror(errno));
    char start[32] = {0};
    size_t length = fread(start, 1, sizeof start - 1, file);
    fclose(file);

    if (memcmp(start, "GGUF", length < 4 ? length : 4) == 0) {
        return length < 24 ? truncated(path, length ? "it ends inside its header" : "it is empty") : LRT_OK;
    }
    static const char *const old[][2] = {{"lmgg", "GGML"}, {"fmgg", "GGMF"}, {"tjgg", "GGJT"}, {"algg", "GGLA"}};
    for (size_t i = 0; i < sizeof old / sizeof *old; i++) {
        if (memcmp(start, old[i][0], 4) == 0) {
            return fail(LRT_MODEL_PRE_GGUF,
                        "%s is in the pre-GGUF format %s, which llama.cpp no longer reads. "
                        "Get a GGUF version of the model.", path, old[i][1]);
        }
    }
    /* The length of its header, and then JSON. */
    if (length > 9 && memcmp(start + 4, "\0\0\0\0{", 5) == 0) {
        return fail(LRT_MODEL_INVALID,
                    "%s is not a GGUF model, but safetensors. Get a GGUF version of the model, "
                    "or make one with llama.cpp's convert_hf_to_gguf.py.", path);
    }
    const char *guess = start[0] == '<'                       ? ": it looks like a web page"
                        : strncmp(start, "version ", 8) == 0  ? ": it looks like a Git LFS pointer"
                                                              : "";
    return fail(LRT_MODEL_INVALID, "%s is not a GGUF model%s", path, guess);
}

static int32_t check_types_for_gpu(const char *path, const struct gguf_context *header) {
    for (int64_t i = 0; i < gguf_get_n_tensors(header); i++) {
        enum ggml_type type = gguf_get_tensor_type(header, i);
        const char *reason = lrt_private_why_withheld(type);
        if (!reason) continue;
        return fail(LRT_UNSUPPORTED, "%s has weights of type %s, which this GPU gets wrong. Use another quantisation, "
                    "or set gpu_layers to 0. %s", path, ggml_type_name(type), reason);
    }
    return LRT_OK;
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* These would be found only while threads compute, where nothing can catch an assertion. */
static int32_t check_numbers(const char *path, const struct gguf_context *header) {
    for (int64_t i = 0; i < gguf_get_n_kv(header); i++) {
        const char *key = gguf_get_key(header, i);
        if (gguf_get_kv_type(header, i) != GGUF_TYPE_FLOAT32) continue;
        const float value = gguf_get_val_f32(header, i);
        if (ends_with(key, "epsilon") && !(value >= 0 && isfinite(value))) {
            return fail(LRT_MODEL_INVALID, "%s is damaged: %s is negative or not a number", path, key);
        }
    }
    return LRT_OK;
}

static bool take(struct reader *reader, uint64_t count, uint64_t size) {
    if (reader->ended || count > reader->left / size) reader->ended = true;
    else reader->left -= count * size;
    return !reader->ended;
}

static uint64_t number(struct reader *reader, size_t size) {
    uint64_t value = 0;
    if (take(reader, 1, size) && fread(&value, size, 1, reader->file) != 1) reader->ended = true;
    return value;
}

static void skip(struct reader *reader, uint64_t count, uint64_t size) {
    if (take(reader, count, size)) fseeko(reader->file, (off_t)(count * size), SEEK_CUR);
}

static bool ends_inside_header(struct reader *reader) {
    static const uint8_t sizes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    skip(reader, 1, 4);
    uint64_t version = number(reader, 4), tensors = number(reader, 8), keys = number(reader, 8);
    if (version < 2 || version > GGUF_VERSION) return false;
    for (; keys > 0 && !reader->ended; keys--) {
        skip(reader, number(reader, 8), 1);
        uint64_t type = number(reader, 4), count = 1;
        if (type == GGUF_TYPE_ARRAY) {
            type = number(reader, 4);
            count = number(reader, 8);
        }
        if (type == GGUF_TYPE_STRING) {
            for (; count > 0 && !reader->ended; count--) skip(reader, number(reader, 8), 1);
        } else if (type < sizeof sizes && sizes[type] > 0) {
            skip(reader, count, sizes[type]);
        } else {
            return false;
        }
    }
    for (; tensors > 0 && !reader->ended; tensors--) {
        skip(reader, number(reader, 8), 1);
        skip(reader, number(reader, 4), 8);
        skip(reader, 1, 12);
    }
    return reader->ended;
}

/* One that ggml cannot read for another reason is left for the loading to explain. */
static int32_t check_unreadable_header(const char *path, FILE *file, uint64_t size) {
    return ends_inside_header(&(struct reader){file, size, false}) ? truncated(path, "it ends inside its header") : LRT_OK;
}

static uint64_t start_of(const struct gguf_context *header, int64_t tensor) {
    return gguf_get_data_offset(header) + gguf_get_tensor_offset(header, tensor);
}

static int32_t check_size(const char *path, const struct gguf_context *header, uint64_t size) {
    uint64_t promised = 0;
    for (int64_t i = 0; i < gguf_get_n_tensors(header); i++) {
        const uint64_t end = start_of(header, i) + gguf_get_tensor_size(header, i);
        if (end > promised) promised = end;
    }
    if (promised <= size) return LRT_OK;
    char detail[96];
    snprintf(detail, sizeof detail, "it has %" PRIu64 " of its %" PRIu64 " bytes", size, promised);
    return truncated(path, detail);
}

/* Only norms and biases are small enough to read at each opening. Some masks among them hold minus infinity. */
static bool holds_nan(FILE *file, const struct gguf_context *header, int64_t tensor) {
    const char *name = gguf_get_tensor_name(header, tensor);
    const bool is_small = strstr(name, "norm") || ends_with(name, ".bias");
    if (!is_small || gguf_get_tensor_type(header, tensor) != GGML_TYPE_F32) return false;
    fseeko(file, (off_t)start_of(header, tensor), SEEK_SET);
    float values[1024];
    size_t left = gguf_get_tensor_size(header, tensor) / sizeof *values;
    for (size_t count; (count = fread(values, sizeof *values, left < 1024 ? left : 1024, file)) > 0; left -= count) {
        for (size_t i = 0; i < count; i++) {
            if (isnan(values[i]) || values[i] == INFINITY) return true;
        }
    }
    return false;
}

static void note_facts(FILE *file, const struct gguf_context *header, struct file_facts *facts) {
    if (gguf_find_tensor(header, "position_embd.weight") >= 0) facts->has_table_of_positions = true;
    for (int64_t i = 0; i < gguf_get_n_kv(header); i++) {
        if (gguf_get_kv_type(header, i) != GGUF_TYPE_BOOL || !ends_with(gguf_get_key(header, i), ".attention.causal")) continue;
        facts->looks_ahead = !gguf_get_val_bool(header, i);
    }
    for (int64_t i = 0; i < gguf_get_n_tensors(header) && !facts->damaged_tensor[0]; i++) {
        if (!holds_nan(file, header, i)) continue;
        snprintf(facts->damaged_tensor, sizeof facts->damaged_tensor, "%s", gguf_get_tensor_name(header, i));
    }
}

static int count_of_parts(const struct gguf_context *header) {
    const int64_t key = gguf_find_key(header, "split.count");
    return key >= 0 && gguf_get_kv_type(header, key) == GGUF_TYPE_UINT16 ? gguf_get_val_u16(header, key) : 1;
}

static int32_t check_contents(const char *path, FILE *file, uint64_t size, const struct gguf_context *header, bool for_gpu) {
    if (!header) return check_unreadable_header(path, file, size);
    TRY(check_size(path, header, size));
    TRY(check_numbers(path, header));
    return for_gpu ? check_types_for_gpu(path, header) : LRT_OK;
}

/* `parts` is how many files the model has, as this one says. */
static int32_t check_part(const char *path, bool for_gpu, struct file_facts *facts, int *parts) {
    TRY(check_start(path));
    struct gguf_context *header = NULL;
    TRY(guarded_header(path, &header));
    uint64_t size;
    bool regular;
    FILE *file = file_size(path, &size, &regular) == 0 ? ggml_fopen(path, "rb") : NULL;
    const int32_t status = file ? check_contents(path, file, size, header, for_gpu)
                                : fail(LRT_MODEL_MISSING, "cannot read %s: %s", path, strerror(errno));
    if (header && status == LRT_OK) {
        note_facts(file, header, facts);
        *parts = count_of_parts(header);
    }
    if (file) fclose(file);
    gguf_free(header);
    return status;
}

int32_t check_model_files(const char *path, bool for_gpu, struct file_facts *facts) {
    int parts = 1;
    TRY(check_part(path, for_gpu, facts, &parts));
    char prefix[4096], part[4096];
    /* llama.cpp says by itself that a file is not named as the first part. */
    if (parts < 2 || !llama_split_prefix(prefix, sizeof prefix, path, 0, parts)) return LRT_OK;
    for (int i = 1, ignored; i < parts && llama_split_path(part, sizeof part, prefix, i, parts); i++) {
        TRY(check_part(part, for_gpu, facts, &ignored));
    }
    return LRT_OK;
}

int32_t explain_unloadable_model(const char *path) {
    const bool memory = strstr(logged_errors(), "allocate") || strstr(logged_errors(), "bad_alloc");
    return fail(memory ? LRT_OUT_OF_MEMORY : LRT_MODEL_INVALID, "cannot load %s: %s", path, logged_errors());
}
