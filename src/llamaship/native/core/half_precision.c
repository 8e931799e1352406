/* A GPU's kernels for batches hold numbers in half precision. Past its range Vulkan's give the largest
 * number in place of infinity, and the model's output is finite nonsense. So the products are watched. */
#include <math.h>
#include <stdlib.h>

#include "shim.h"

static const float LARGEST_HALF = 65504;
static const char VULKAN_CURE[] = "GGML_VK_DISABLE_F16";

/* A norm's output is small whatever its input, and so is a product of it. */
static bool is_normalised(const struct ggml_tensor *tensor) {
    while (tensor->op == GGML_OP_MUL || tensor->op == GGML_OP_ADD || tensor->op == GGML_OP_RESHAPE) {
        /* A norm's gain and bias are weights. */
        if (tensor->src[1] && tensor->src[1]->op != GGML_OP_NONE) return false;
        tensor = tensor->src[0];
    }
    return tensor->op == GGML_OP_NORM || tensor->op == GGML_OP_RMS_NORM;
}

static bool is_at_risk(const struct ggml_tensor *node) {
    if (node->op != GGML_OP_MUL_MAT && node->op != GGML_OP_MUL_MAT_ID) return false;
    if (!node->buffer || ggml_backend_buffer_is_host(node->buffer)) return false;
    /* Upstream asks for full precision in the products of attention, which have no weights. */
    const struct ggml_tensor *weights = node->src[0];
    if (weights->op != GGML_OP_NONE || weights->type == GGML_TYPE_BF16) return false;
    ggml_backend_dev_t device = ggml_backend_buft_get_device(ggml_backend_buffer_get_type(node->buffer));
    const bool is_vulkan = device && strcmp(ggml_backend_reg_name(ggml_backend_dev_backend_reg(device)), "Vulkan") == 0;
    return !(is_vulkan && getenv(VULKAN_CURE)) && !is_normalised(node->src[1]);
}

/* With `exactly`, only the largest half counts, since a sum in full precision may rightly be larger. */
static bool reaches_limit(const struct ggml_tensor *tensor, bool exactly) {
    if (tensor->type != GGML_TYPE_F32) return false;
    enum { AT_ONCE = 1 << 22 };
    const size_t total = ggml_nbytes(tensor) / sizeof(float);
    float *values = malloc(AT_ONCE * sizeof *values);
    bool reaches = !values;
    for (size_t start = 0; start < total && !reaches; start += AT_ONCE) {
        const size_t count = total - start < AT_ONCE ? total - start : AT_ONCE;
        ggml_backend_tensor_get(tensor, values, start * sizeof *values, count * sizeof *values);
        for (size_t i = 0; i < count; i++) {
            reaches |= exactly ? fabsf(values[i]) == LARGEST_HALF : fabsf(values[i]) >= LARGEST_HALF;
        }
    }
    free(values);
    return reaches;
}

/* ggml asks about each node in turn. Told yes, it computes up to that node and calls again. */
bool watch_range(struct ggml_tensor *node, bool asking, void *given) {
    struct range_watch *watch = given;
    if (asking) return watch->is_on && !watch->overflow[0] && is_at_risk(node);
    if (reaches_limit(node->src[1], false) || reaches_limit(node, true)) {
        snprintf(watch->overflow, sizeof watch->overflow, "%s", node->src[0]->name);
    }
    return true;
}

int32_t check_range(const struct range_watch *watch) {
    if (!watch->overflow[0]) return LRT_OK;
    return fail(LRT_COMPUTE_FAILED,
                "this model's activations at %s pass 65504, which a GPU's half precision cannot "
                "hold. Set gpu_layers to 0 or, for Vulkan, the variable %s=1.",
                watch->overflow, VULKAN_CURE);
}
