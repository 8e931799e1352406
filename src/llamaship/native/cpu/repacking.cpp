// Upstream rearranges the weights of some types for a kernel that is older and slower than the one that they
// would get as they are. This leaves those types alone.
#include "repack.h"
#include "traits.h"

namespace {

class Choosy : public ggml::cpu::extra_buffer_type {
   public:
    explicit Choosy(void *upstreams) : upstreams(*static_cast<ggml::cpu::extra_buffer_type *>(upstreams)) {}

    // llama.cpp asks this before it places each weight.
    bool supports_op(ggml_backend_dev_t device, const ggml_tensor *node) override {
        return upstreams.supports_op(device, node) && node->src[0]->type != GGML_TYPE_Q4_K;
    }

    ggml::cpu::tensor_traits *get_tensor_traits(const ggml_tensor *node) override {
        return upstreams.get_tensor_traits(node);
    }

   private:
    ggml::cpu::extra_buffer_type &upstreams;
};

}  // namespace

// The backend calls this in place of ggml_backend_cpu_repack_buffer_type.
ggml_backend_buffer_type_t ship_backend_cpu_repack_buffer_type();
ggml_backend_buffer_type_t ship_backend_cpu_repack_buffer_type() {
    ggml_backend_buffer_type_t type = ggml_backend_cpu_repack_buffer_type();
    static void *const ours = type->context = new Choosy(type->context);
    GGML_UNUSED(ours);
    return type;
}
