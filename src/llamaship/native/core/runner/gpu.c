/* The runner's steps that load a GPU module, and watch which device does the work. */
#include <stdlib.h>
#include <string.h>

#include "observer.h"
#include "runner.h"

static long on_gpu, on_cpu, attention_on_cpu;

/* ggml asks this about each node before it computes it. A result lies in the memory of the device
 * that computes it, and no GPU's own memory counts as the host's. */
static bool count_node(struct ggml_tensor *node, bool asking, void *unused) {
    (void)unused;
    if (!asking) return true;
    bool cpu = !node->buffer || ggml_backend_buffer_is_host(node->buffer);
    if (node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID) ++*(cpu ? &on_cpu : &on_gpu);
    if (node->op == GGML_OP_FLASH_ATTN_EXT) attention_on_cpu += cpu;
    return false;
}

/* Since the last time: matrix products on the GPU and on the CPU, and flash attentions on the CPU. */
int32_t report_work(const struct request *request) {
    (void)request;
    reply_text("work %ld %ld %ld\n", on_gpu, on_cpu, attention_on_cpu);
    on_gpu = on_cpu = attention_on_cpu = 0;
    return LRT_OK;
}

/* Data: NAME=value. */
int32_t set_variable(const struct request *request) {
    char *copy = strdup(request->data);
    return copy && putenv(copy) == 0 ? LRT_OK : refuse("cannot set a variable");
}

int32_t open_library(const struct request *request) {
    return library_open(request->data, false) ? LRT_OK : refuse(library_error());
}

/* Number: the one device of the module to use. */
int32_t load_gpu_module(const struct request *request) {
    int32_t device = (int32_t)request->numbers[0];
    *lrt_private_observer() = count_node;
    return lrt_load_gpu_module(request->data, &device, 1);
}
