/* The runner's steps that need more of upstream's public interface than the shim offers. */
#include <stdlib.h>
#include <string.h>

#include "observer.h"
#include "runner.h"
#include "upstream.h"

static const char *known(const char *path) { return path ? path : "an unknown file"; }
static void reply_module(const char *path) { reply_text("module %s\n", known(path)); }

/* Lines of "device FILE", "gpu NAME", "feature NAME", the work done and, for each backend module in
 * the process, "module FILE". */
int32_t list_backends(const struct request *request) {
    report_work(request);
    for (size_t i = 0; i < ggml_backend_dev_count(); i++) {
        ggml_backend_dev_t device = ggml_backend_dev_get(i);
        ggml_backend_reg_t backend = ggml_backend_dev_backend_reg(device);
        ggml_backend_get_features_t features =
            (ggml_backend_get_features_t)ggml_backend_reg_get_proc_address(backend, "ggml_backend_get_features");
        reply_text("device %s\n", known(library_of(backend)));
        if (ggml_backend_dev_type(device) != GGML_BACKEND_DEVICE_TYPE_CPU) {
            reply_text("gpu %s\n", ggml_backend_dev_description(device));
        }
        if (!features) continue;
        for (struct ggml_backend_feature *feature = features(backend); feature->name; feature++) {
            reply_text("feature %s\n", feature->name);
        }
    }
    libraries_with("ggml_backend_init", reply_module);
    return LRT_OK;
}

/* Lines of "name number values-a-block bytes-a-block". Retired types have no block. */
int32_t list_types(const struct request *request) {
    (void)request;
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++) {
        if (ggml_blck_size(type) == 0) continue;
        reply_text("%s %d %ld %zu\n", ggml_type_name(type), (int)type, (long)ggml_blck_size(type),
                   ggml_type_size(type));
    }
    return LRT_OK;
}

/* Lines of "tensor type", as ggml reads the file. */
int32_t list_tensors(const struct request *request) {
    struct gguf_context *file = gguf_init_from_file(request->data, (struct gguf_init_params){.no_alloc = true});
    if (!file) return refuse("ggml cannot read the file");
    for (int64_t i = 0; i < gguf_get_n_tensors(file); i++) {
        reply_text("%s %s\n", gguf_get_tensor_name(file, i), ggml_type_name(gguf_get_tensor_type(file, i)));
    }
    gguf_free(file);
    return LRT_OK;
}

/* The process ends here if a failed assertion of ggml's can no longer be made an error. */
int32_t survive_assertion(const struct request *request) {
    (void)request;
    lrt_private_fail_assertion();
    reply_text("%s", lrt_last_error());
    return LRT_OK;
}

/* Numbers: the type and the length of a row. Data: floats. */
int32_t quantize(const struct request *request) {
    enum ggml_type type = (enum ggml_type)request->numbers[0];
    size_t width = (size_t)request->numbers[1], rows = request->length / sizeof(float) / width;
    float importance[width];
    for (size_t i = 0; i < width; i++) importance[i] = 1;
    ggml_quantize_chunk(type, (const float *)request->data, reply(rows * ggml_row_size(type, (int64_t)width)), 0,
                        (int64_t)rows, (int64_t)width, ggml_quantize_requires_imatrix(type) ? importance : NULL);
    return LRT_OK;
}

static int32_t encode_chunks(mtmd_context *encoder, const mtmd_bitmap *media, size_t width) {
    mtmd_input_chunks *chunks = mtmd_input_chunks_init();
    mtmd_input_text text = upstream_media_marker();
    int32_t status = mtmd_tokenize(encoder, chunks, &text, &media, 1) == 0 ? LRT_OK : refuse("libmtmd refused its input");
    for (size_t i = 0; status == LRT_OK && i < mtmd_input_chunks_size(chunks); i++) {
        const mtmd_input_chunk *chunk = mtmd_input_chunks_get(chunks, i);
        if (mtmd_input_chunk_get_type(chunk) == MTMD_INPUT_CHUNK_TYPE_TEXT) continue;
        if (mtmd_encode_chunk(encoder, chunk) != 0) {
            status = refuse("libmtmd failed to encode its input");
        } else {
            size_t size = mtmd_input_chunk_get_n_tokens(chunk) * width * sizeof(float);
            memcpy(reply(size), mtmd_get_output_embd(encoder), size);
        }
    }
    mtmd_input_chunks_free(chunks);
    return status;
}

/* `paths` are those of the text model and of the encoder, each ended by NUL. Frees the media. */
static int32_t encode(mtmd_bitmap *media, const char *paths, long long threads) {
    struct llama_model *text_model = llama_model_load_from_file(paths, llama_model_default_params());
    if (!text_model) return refuse("cannot load the encoder's text model");
    struct mtmd_context_params params = upstream_encoder_params((int)threads, *lrt_private_observer());
    mtmd_context *encoder = mtmd_init_from_file(paths + strlen(paths) + 1, text_model, params);
    int32_t status = encoder ? encode_chunks(encoder, media, (size_t)upstream_input_width(text_model))
                             : refuse("libmtmd cannot load the encoder");
    mtmd_bitmap_free(media);
    mtmd_free(encoder);
    llama_model_free(text_model);
    return status;
}

/* Numbers: threads and the count of samples. Data: the samples, then the paths. Replies with the embeddings. */
int32_t encode_audio(const struct request *request) {
    size_t samples = (size_t)request->numbers[1];
    mtmd_bitmap *audio = mtmd_bitmap_init_from_audio(samples, (const float *)request->data);
    return encode(audio, request->data + samples * sizeof(float), request->numbers[0]);
}

/* The same for a square image in RGB. The second number is its side. */
int32_t encode_image(const struct request *request) {
    uint32_t side = (uint32_t)request->numbers[1];
    mtmd_bitmap *image = mtmd_bitmap_init(side, side, (const unsigned char *)request->data);
    return encode(image, request->data + side * side * 3, request->numbers[0]);
}
