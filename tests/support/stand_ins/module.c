/* A stand-in for a GPU module: each card of the stand-in driver is a ggml device with memory of its
 * own, whose arithmetic the CPU module does. A word in a card's name plants a fault:
 *   wrong     its results are too large            dying     it crashes at work
 *   full      it is out of memory                  slow      its first work takes 3 s
 *   idle      it claims no matrix product          picky     it claims no product of IQ2_S
 *   iq1_s     it gets that type's products wrong   mxfp4     it crashes on that type
 *   fenced    it crashes before any work, as in a sandbox
 *   large-rows  a product of rows longer than the self-test's is too large, if it ends a graph
 * arithmetic.c has the names of cards that round as a real backend does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ggml-backend-impl.h"

int stand_in_start(void);
const char *stand_in_card(int index);
bool emulate(const char *card, ggml_backend_t cpu, struct ggml_cgraph *graph);

static struct card {
    char label[16];
    const char *name;
    struct ggml_backend_device device;
    struct ggml_backend_buffer_type memory;
} cards[8];
static size_t count;
static struct ggml_backend_reg reg;

#define CARD(device) ((struct card *)(device)->context)
#define IS(device, word) (strstr(CARD(device)->name, word) != NULL)

static void release(ggml_backend_buffer_t buffer) { free(buffer->context); }
static void *base(ggml_backend_buffer_t buffer) { return buffer->context; }
static void clear(ggml_backend_buffer_t buffer, uint8_t value) { memset(buffer->context, value, buffer->size); }
static void set(ggml_backend_buffer_t buffer, struct ggml_tensor *to, const void *data, size_t offset, size_t size) {
    memcpy((char *)to->data + offset, data, size);
}
static void get(ggml_backend_buffer_t buffer, const struct ggml_tensor *from, void *data, size_t offset, size_t size) {
    memcpy(data, (char *)from->data + offset, size);
}
static ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t size) {
    struct ggml_backend_buffer_i calls = {
        .free_buffer = release, .get_base = base, .set_tensor = set, .get_tensor = get, .clear = clear};
    return ggml_backend_buffer_init(type, calls, aligned_alloc(64, size / 64 * 64 + 64), size);
}
static const char *memory_name(ggml_backend_buffer_type_t type) { return CARD(type->device)->label; }
static size_t alignment(ggml_backend_buffer_type_t type) { return 64; }

static const char *backend_name(ggml_backend_t backend) { return CARD(backend->device)->label; }
static void end(ggml_backend_t backend) {
    ggml_backend_free(backend->context);
    free(backend);
}
static bool multiplies(struct ggml_cgraph *graph, enum ggml_type type) {
    for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {
        struct ggml_tensor *node = ggml_graph_node(graph, i);
        if (node->op == GGML_OP_MUL_MAT && node->src[0]->type == type) return true;
    }
    return false;
}
static enum ggml_status compute(ggml_backend_t backend, struct ggml_cgraph *graph) {
    if (IS(backend->device, "full")) fputs("CUDA error: the resource allocation failed\n", stderr);
    if (IS(backend->device, "dying")) fputs("CUDA error: no kernel image\nggml-cuda.cu:1: CUDA error\n", stderr);
    if (IS(backend->device, "dying") || IS(backend->device, "full")) abort();
    if (IS(backend->device, "mxfp4") && multiplies(graph, GGML_TYPE_MXFP4)) abort();
    static int calls;
    if (IS(backend->device, "slow") && calls++ == 0) sleep(3);
#ifdef EMULATING
    if (emulate(CARD(backend->device)->name, backend->context, graph)) return GGML_STATUS_SUCCESS;
#endif
    enum ggml_status status = ggml_backend_graph_compute(backend->context, graph);
    struct ggml_tensor *last = ggml_graph_node(graph, -1);
    bool wrong = IS(backend->device, "wrong") || (IS(backend->device, "iq1_s") && multiplies(graph, GGML_TYPE_IQ1_S));
    wrong |= IS(backend->device, "large-rows") && last->op == GGML_OP_MUL_MAT && last->src[0]->ne[0] > 1024;
    if (wrong && last->type == GGML_TYPE_F32) {
        for (int64_t i = 0; i < ggml_nelements(last); i++) ((float *)last->data)[i] *= 1.2f;
    }
    return status;
}

static const char *label(ggml_backend_dev_t device) { return CARD(device)->label; }
static const char *description(ggml_backend_dev_t device) { return CARD(device)->name; }
static void memory(ggml_backend_dev_t device, size_t *free, size_t *total) { *free = *total = 1ul << 32; }
static enum ggml_backend_dev_type kind(ggml_backend_dev_t device) { return GGML_BACKEND_DEVICE_TYPE_GPU; }
static void properties(ggml_backend_dev_t device, struct ggml_backend_dev_props *out) {
    *out = (struct ggml_backend_dev_props){
        .name = label(device), .description = description(device), .type = kind(device)};
    memory(device, &out->memory_free, &out->memory_total);
}
static ggml_backend_t begin(ggml_backend_dev_t device, const char *options) {
    static ggml_guid guid = {42};
    if (IS(device, "fenced")) abort();
    ggml_backend_t backend = malloc(sizeof *backend), cpu = ggml_backend_init_by_type(GGML_BACKEND_DEVICE_TYPE_CPU, NULL);
    ggml_backend_reg_t cpus = ggml_backend_dev_backend_reg(ggml_backend_get_device(cpu));
    ((ggml_backend_set_n_threads_t)ggml_backend_reg_get_proc_address(cpus, "ggml_backend_set_n_threads"))(cpu, 1);
    *backend = (struct ggml_backend){&guid, {.get_name = backend_name, .free = end, .graph_compute = compute}, device, cpu};
    return backend;
}
static ggml_backend_buffer_type_t memory_type(ggml_backend_dev_t device) { return &CARD(device)->memory; }
static bool supports(ggml_backend_dev_t device, const struct ggml_tensor *node) {
    bool product = node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID;
    return !product || !(IS(device, "idle") || (IS(device, "picky") && node->src[0]->type == GGML_TYPE_IQ2_S));
}
static bool owns(ggml_backend_dev_t device, ggml_backend_buffer_type_t type) { return type->device == device; }

static const char *reg_name(ggml_backend_reg_t unused) { return "StandIn"; }
static size_t device_count(ggml_backend_reg_t unused) { return count; }
static ggml_backend_dev_t device_at(ggml_backend_reg_t unused, size_t index) { return &cards[index].device; }

static void add(int index) {
    struct card *card = &cards[count];
    snprintf(card->label, sizeof card->label, "StandIn%zu", count++);
    card->name = stand_in_card(index);
    card->memory = (struct ggml_backend_buffer_type){
        {.get_name = memory_name, .alloc_buffer = allocate, .get_alignment = alignment}, &card->device};
    card->device = (struct ggml_backend_device){
        {.get_name = label, .get_description = description, .get_memory = memory, .get_type = kind,
         .get_props = properties, .init_backend = begin, .get_buffer_type = memory_type,
         .supports_op = supports, .supports_buft = owns},
        &reg, card};
}

ggml_backend_reg_t ggml_backend_init(void) {
    if (reg.api_version || stand_in_start() != 0) return reg.api_version ? &reg : NULL;
    reg = (struct ggml_backend_reg){
        GGML_BACKEND_API_VERSION, {.get_name = reg_name, .get_device_count = device_count, .get_device = device_at}};
#ifdef VULKAN
    char *visible = strdup(getenv("GGML_VK_VISIBLE_DEVICES"));
    for (char *index = strtok(visible, ","); index; index = strtok(NULL, ",")) add(atoi(index));
#else
    for (int index = 0; stand_in_card(index); index++) add(index);
#endif
    return &reg;
}
