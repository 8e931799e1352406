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

int32_t check_model_file(const char *path) {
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

/* A header that ggml cannot read is left for the loading to explain. */
int32_t check_header(const char *path, bool for_gpu) {
    struct gguf_context *header = NULL;
    TRY(guarded_header(path, &header));
    int32_t status = header ? check_numbers(path, header) : LRT_OK;
    if (header && for_gpu && status == LRT_OK) status = check_types_for_gpu(path, header);
    gguf_free(header);
    return status;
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

static uint64_t promised_size(const char *path) {
    struct gguf_context *header = gguf_init_from_file(path, (struct gguf_init_params){.no_alloc = true});
    if (!header) return 0;
    uint64_t size = 0;
    for (int64_t i = 0; i < gguf_get_n_tensors(header); i++) {
        uint64_t end = gguf_get_data_offset(header) + gguf_get_tensor_offset(header, i) +
                       gguf_get_tensor_size(header, i);
        if (end > size) size = end;
    }
    gguf_free(header);
    return size;
}

int32_t explain_unloadable_model(const char *path) {
    bool memory = strstr(logged_errors(), "allocate") || strstr(logged_errors(), "bad_alloc");
    int32_t code = fail(memory ? LRT_OUT_OF_MEMORY : LRT_MODEL_INVALID, "cannot load %s: %s", path,
                        logged_errors());
    uint64_t size;
    bool regular;
    FILE *file = file_size(path, &size, &regular) == 0 ? ggml_fopen(path, "rb") : NULL;
    if (!file) return code;
    bool cut = ends_inside_header(&(struct reader){file, size, false});
    fclose(file);
    if (cut) return truncated(path, "it ends inside its header");
    uint64_t promised = promised_size(path);
    if (promised > size) {
        char detail[96];
        snprintf(detail, sizeof detail, "it has %" PRIu64 " of its %" PRIu64 " bytes", size, promised);
        return truncated(path, detail);
    }
    return code;
}
