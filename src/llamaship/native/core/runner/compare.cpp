// Computes each node of a model a second time, from the same inputs, with a plainer CPU module.
// Rounding cannot add up from layer to layer, so a difference belongs to that one operation.
#include "answer.hpp"
#include "ggml-backend.h"
#include "gguf.h"
#include "llama.h"
#include "plain_module.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <utility>

extern "C" {
#include "observer.h"
}

namespace comparing {

using choice::Error;
using Bytes = std::vector<char>;

// A module may store weights in a layout that only it can read, so they come from the file.
class Weights {
   public:
    explicit Weights(const std::string &path) {
        int parts = add(path);
        char prefix[4096], part[4096];
        if (parts < 2 || !llama_split_prefix(prefix, sizeof prefix, path.c_str(), 0, parts)) return;
        for (int i = 1; i < parts && llama_split_path(part, sizeof part, prefix, i, parts); i++) add(part);
    }

    bool read(const ggml_tensor *tensor, Bytes &bytes) const {
        const ggml_tensor *whole = tensor->view_src ? tensor->view_src : tensor;
        // A weight that is lent to a device for one batch is named DEVICE#NAME#0.
        const std::vector<std::string> words = choice::split(whole->name, '#');
        auto place = places.find(words.size() > 1 ? words[1] : whole->name);
        if (place == places.end() || whole->op != GGML_OP_NONE || place->second.size != ggml_nbytes(whole)) return false;
        std::ifstream file(choice::fs::u8path(place->second.file), std::ios::binary);
        return bool(file.seekg(place->second.offset + tensor->view_offs).read(bytes.data(), bytes.size()));
    }

   private:
    // Returns how many files the model has.
    int add(const std::string &path) {
        gguf_context *header = gguf_init_from_file(path.c_str(), {true, nullptr});
        if (!header) throw Error("ggml cannot read " + path);
        for (int64_t i = 0; i < gguf_get_n_tensors(header); i++) {
            size_t offset = gguf_get_data_offset(header) + gguf_get_tensor_offset(header, i);
            places[gguf_get_tensor_name(header, i)] = {path, offset, gguf_get_tensor_size(header, i)};
        }
        int64_t key = gguf_find_key(header, "split.count");
        int parts = key >= 0 && gguf_get_kv_type(header, key) == GGUF_TYPE_UINT16 ? gguf_get_val_u16(header, key) : 1;
        gguf_free(header);
        return parts;
    }

    struct Place {
        std::string file;
        size_t offset, size;
    };
    std::map<std::string, Place> places;
};

Bytes contents(const ggml_tensor *tensor) {
    Bytes bytes(ggml_nbytes(tensor));
    ggml_backend_tensor_get(tensor, bytes.data(), 0, bytes.size());
    return bytes;
}

float value_at(const Bytes &bytes, size_t index, ggml_type type) {
    if (type == GGML_TYPE_F16) return ggml_fp16_to_fp32(reinterpret_cast<const ggml_fp16_t *>(bytes.data())[index]);
    return reinterpret_cast<const float *>(bytes.data())[index];
}

// The mean squared difference, relative to the reference. It is infinite if only one of the two has
// a NaN somewhere, and NaN if both have. What neither has written does not count.
double difference(const Bytes &before, const Bytes &expected, const Bytes &found, const ggml_tensor *node) {
    const ggml_type type = node->type;
    const size_t size = ggml_type_size(type);
    // A product may take its inputs in half precision, where values below 6e-5 lose their digits.
    const bool product = node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID || node->op == GGML_OP_FLASH_ATTN_EXT;
    const double negligible = product ? 1e-4 : 1e-12;
    double wrong = 0, power = negligible;
    bool nan = false;
    for (size_t i = 0; i < found.size() / size; i++) {
        auto written = [&](const Bytes &after) { return memcmp(&before[i * size], &after[i * size], size) != 0; };
        if (!written(expected) && !written(found)) continue;
        const double wanted = value_at(expected, i, type), value = value_at(found, i, type);
        if (std::isfinite(wanted) != std::isfinite(value)) return INFINITY;
        nan |= std::isnan(wanted);
        if (!std::isfinite(wanted)) continue;
        wrong += (value - wanted) * (value - wanted);
        power += wanted * wanted + negligible;
    }
    return nan ? NAN : wrong / power;
}

// The tensor must be in plain memory.
bool passes_half_precision(const ggml_tensor *tensor) {
    if (!tensor || tensor->type != GGML_TYPE_F32 || !ggml_is_contiguous(tensor)) return false;
    const float *values = static_cast<const float *>(tensor->data);
    auto is_past = [](float value) { return std::isfinite(value) && std::fabs(value) > 65504; };
    return std::any_of(values, values + ggml_nelements(tensor), is_past);
}

// What, beside its operation, most often selects a node's kernel.
std::string form(const ggml_tensor *node) {
    std::string text = ggml_type_name(node->type);
    for (const ggml_tensor *input : node->src) {
        if (input) text += std::string(ggml_is_contiguous(input) ? " " : " strided ") + ggml_type_name(input->type);
    }
    const int rope_mode = 2;
    return node->op == GGML_OP_ROPE ? text + " mode " + std::to_string(node->op_params[rope_mode]) : text;
}

class Comparison {
   public:
    Comparison(const std::string &model, const std::string &trace_file, const std::string &module, int threads)
        : weights(model), trace(ggml_fopen(trace_file.c_str(), "wb")) {
        if (!trace) throw Error(trace_file + ": " + strerror(errno));
        if (!module.empty()) reference = plain_backend(module, threads);
    }

    // Before the module on test computes the node, which may overwrite its inputs.
    void begin(const ggml_tensor *node) {
        const ggml_tensor *first = node->src[0] ? node->src[0] : node;
        fprintf(trace, "\n%s\t%s\t%s\t%s\t%s", ggml_op_desc(node), form(node).c_str(), node->name, first->name, ggml_type_name(first->type));
        fflush(trace);
        // Indices may differ rightly, where values tie.
        comparable = reference && (node->type == GGML_TYPE_F32 || node->type == GGML_TYPE_F16) && compute(node);
    }

    void end(const ggml_tensor *node) {
        const double error = comparable ? difference(before, expected, contents(node), node) : 0;
        if (!comparable) fputs("\t", trace);
        else if (std::isnan(error)) fputs("\tnan", trace);
        else fprintf(trace, "\t%g", error);
        if (comparable && loud) fputs("\tloud", trace);
        fflush(trace);
    }

   private:
    static ggml_tensor in_plain_memory(ggml_tensor tensor, void *data) {
        tensor.data = data;
        tensor.buffer = nullptr;
        tensor.extra = nullptr;
        return tensor;
    }

    bool fetch(const ggml_tensor *input, Bytes &bytes) const {
        bytes.resize(ggml_nbytes(input));
        if (weights.read(input, bytes)) return true;
        if (ggml_backend_buffer_get_usage(input->buffer) == GGML_BACKEND_BUFFER_USAGE_WEIGHTS) return false;
        bytes = contents(input);
        return true;
    }

    bool compute(const ggml_tensor *node) {
        expected = before = contents(node);
        ggml_tensor copy = in_plain_memory(*node, expected.data()), inputs[GGML_MAX_SRC];
        Bytes fetched[GGML_MAX_SRC];
        for (int i = 0; i < GGML_MAX_SRC; i++) {
            const ggml_tensor *input = node->src[i];
            if (!input) continue;
            bool readable = !input->buffer || ggml_backend_buffer_is_host(input->buffer);
            if (!readable && !fetch(input, fetched[i])) return false;
            inputs[i] = in_plain_memory(*input, readable ? input->data : fetched[i].data());
            copy.src[i] = &inputs[i];
        }
        if (!ggml_backend_supports_op(reference, &copy)) return false;
        ggml_context *memory = ggml_init({ggml_graph_overhead_custom(1, false), nullptr, true});
        ggml_cgraph *graph = ggml_new_graph_custom(memory, 1, false);
        ggml_graph_add_node(graph, &copy);
        bool done = ggml_backend_graph_compute(reference, graph) == GGML_STATUS_SUCCESS;
        ggml_free(memory);
        loud = done && (passes_half_precision(&copy) || passes_half_precision(copy.src[1]));
        return done;
    }

    const Weights weights;
    FILE *const trace;
    ggml_backend_t reference = nullptr;
    bool comparable = false;
    // Whether the node's input or its right result is past the range of half precision.
    bool loud = false;
    Bytes before, expected;
};

Comparison *current;
ggml_backend_sched_eval_callback earlier_observer;

// ggml asks about each node in turn. Told yes, it computes up to that node and calls again.
bool observe(ggml_tensor *node, bool asking, void *) {
    if (earlier_observer) earlier_observer(node, asking, nullptr);
    const ggml_op op = node->op;
    bool view = op == GGML_OP_NONE || op == GGML_OP_VIEW || op == GGML_OP_RESHAPE || op == GGML_OP_PERMUTE || op == GGML_OP_TRANSPOSE;
    if (view || ggml_is_empty(node)) return !asking;
    if (asking) current->begin(node);
    else current->end(node);
    return true;
}

}  // namespace comparing

// Data: the model, a file to write and the plainer module, with NUL between them. With no module, the
// nodes are only listed. The file gets a line for each node of the model that is opened next: its
// operation, form and name, its first input's name and type, and the difference, with tabs between
// them; and then the word "loud" if its numbers pass 65504. A line that a crash cut short has no tab after
// the type. Number: the plainer module's threads, or 0 for all.
int32_t compare(const request *request) {
    return answer(request, [&](const std::string &data) {
        const std::vector<std::string> parts = choice::split(data, '\0');
        if (!comparing::current) comparing::earlier_observer = std::exchange(*lrt_private_observer(), comparing::observe);
        comparing::current = new comparing::Comparison(parts.at(0), parts.at(1), parts.size() > 2 ? parts[2] : "", request->numbers[0]);
        return std::string();
    });
}
