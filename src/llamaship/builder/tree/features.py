"""All that llamaship uses of llama.cpp and that some commit may lack, and how a tree shows it."""

from typing import NamedTuple


class Sign(NamedTuple):
    """A regular expression that one of these files matches, comments apart."""

    files: str
    pattern: str = ""


class Feature(NamedTuple):
    # CMake finds it in SHIP_HAS, and native/core/upstream.h as HAS_ and the name in capitals.
    name: str
    signs: tuple[Sign, ...]
    # What a release goes without if the tree lacks it. Empty if our code makes up for it.
    loss: str = ""
    # For one that no release can go without: what it is.
    necessary: str = ""


def _function(header: str, name: str) -> Sign:
    return Sign(header, rf"\b{name}\s*\(")


def _field(header: str, struct: str, name: str) -> Sign:
    return Sign(header, rf"struct {struct} \{{[^}}]*\b{name}\s*;")


def _necessary(name: str, what: str, *signs: Sign) -> Feature:
    return Feature(name, signs, necessary=what)


def _optional(name: str, loss: str, *signs: Sign) -> Feature:
    return Feature(name, signs, loss)


_LLAMA = "include/llama.h"
_GGML = "ggml/include/ggml.h"
_MTMD = "tools/mtmd/mtmd.h"
_REGISTRY = "ggml/src/ggml-backend-reg.cpp"
_CPU = "ggml/src/ggml-cpu"
_THREADS = f"{_CPU}/ggml-cpu.c"

OPERATION_TESTS = "test-backend-ops"
GENERATOR = "test-llama-archs"

FEATURES = (
    _necessary(
        "modules",
        "backends as modules (the option GGML_BACKEND_DL)",
        Sign("ggml/CMakeLists.txt", r"option\(\s*GGML_BACKEND_DL\b"),
    ),
    _necessary(
        "loading",
        f"ggml_backend_load_all and ggml_backend_load_all_from_path in {_REGISTRY}",
        Sign(_REGISTRY, r"void ggml_backend_load_all\s*\("),
        Sign(_REGISTRY, r"void ggml_backend_load_all_from_path\s*\("),
    ),
    _necessary("memory", "llama_get_memory", _function(_LLAMA, "llama_get_memory")),
    _necessary(
        "repacking",
        "llama_model_params.use_extra_bufts",
        _field(_LLAMA, "llama_model_params", "use_extra_bufts"),
    ),
    _necessary(
        "assertions", "ggml_set_abort_callback", _function(_GGML, "ggml_set_abort_callback")
    ),
    _necessary("mtmd", "libmtmd", _function(_MTMD, "mtmd_bitmap_init_from_audio")),
    _necessary("json", "vendor/nlohmann/json.hpp", Sign("vendor/nlohmann/json.hpp")),
    # native/core/upstream.h makes up for these.
    Feature("log_get", (_function(_GGML, "ggml_log_get"),)),
    Feature("flash_attn_type", (_field(_LLAMA, "llama_context_params", "flash_attn_type"),)),
    Feature("n_embd_inp", (_function(_LLAMA, "llama_model_n_embd_inp"),)),
    Feature("n_embd_out", (_function(_LLAMA, "llama_model_n_embd_out"),)),
    Feature("mtmd_text_len", (_field(_MTMD, "mtmd_input_text", "text_len"),)),
    Feature("mtmd_warmup", (_field(_MTMD, "mtmd_context_params", "warmup"),)),
    # What the gate can run.
    _optional(
        "mtmd_observer",
        "the check that a GPU itself computes the encoders",
        _field(_MTMD, "mtmd_context_params", "cb_eval"),
    ),
    _optional("conformer", "the case of the audio encoder", Sign("tools/mtmd/*.h", '"lfm2a"')),
    _optional(
        "operation_tests", "upstream's tests of operations", Sign(f"tests/{OPERATION_TESTS}.cpp")
    ),
    _optional(
        "generator",
        "models of the architectures that the built-in pin lacks",
        Sign(f"tests/{GENERATOR}.cpp"),
    ),
    _optional("samples", "upstream's samples for tokenisers", Sign("models/ggml-vocab-*.gguf.out")),
    # What can be released beside the runtime.
    _optional("tools", "upstream's server and tools", Sign("tools/server/CMakeLists.txt")),
    Feature("llama_common", (Sign("common/CMakeLists.txt", r"\bllama-common\b"),)),
    # Our hooks. Each is attached only where it fits, and then says how it shows.
    _optional("core_files", "QUICK_CORE", Sign("src/llama-context.cpp")),
    _optional(
        "x86_kernels",
        "TUNE_PREFETCH",
        _function(f"{_CPU}/arch/x86/quants.c", "ggml_vec_dot_q4_0_q8_0"),
        _function(f"{_CPU}/arch/x86/repack.cpp", "ggml_gemv_q4_K_8x8_q8_K"),
    ),
    _optional(
        "tiled_kernel",
        "TUNE_REPACKING",
        Sign(f"{_CPU}/tiled/tiled.cpp", "case GGML_TYPE_Q4_K:"),
        _function(f"{_CPU}/ggml-cpu.cpp", "ggml_backend_cpu_repack_buffer_type"),
        _function(f"{_CPU}/traits.h", "get_tensor_traits"),
    ),
    _optional(
        "kernel_hook",
        "TUNE_BATCH_KERNEL",
        _function(f"{_CPU}/traits.cpp", "ggml_backend_cpu_get_extra_buffer_types"),
        _function(f"{_CPU}/traits.h", "get_tensor_traits"),
        _function(f"{_CPU}/ggml-cpu-impl.h", "ggml_threadpool_chunk_add"),
        _field(f"{_CPU}/ggml-cpu-impl.h", "ggml_compute_params", "use_ref"),
        # It reads the weights that upstream has repacked.
        *(
            Sign(f"{_CPU}/repack.cpp", rf"ggml_cpu_has_avx2\(\)[^}}]*return &{name}_8x8_q8_0;")
            for name in ("q4_0", "iq4_nl", "mxfp4")
        ),
        Sign(f"{_CPU}/repack.cpp", r"block_q4_0x8 out;[^#]*?xor_mask = 0x8{16}"),
    ),
    _optional(
        "barrier",
        "TUNE_SHARED_CPUS",
        _function(f"{_CPU}/ggml-cpu.cpp", "ggml_graph_plan"),
        Sign(_THREADS, r"\nvoid ggml_barrier\(struct ggml_threadpool \*"),
        Sign(_THREADS, r"\n\s+ggml_barrier\(state->threadpool\);"),
        Sign(_THREADS, r"void ggml_thread_cpu_relax\(void\)"),
        Sign(_THREADS, r"\bggml_thread_cpu_relax\(\);"),
        _function(_THREADS, "ggml_thread_cpumask_is_valid"),
        _field(_THREADS, "ggml_threadpool", "n_barrier"),
        _field(_THREADS, "ggml_threadpool", "n_barrier_passed"),
        _field(_THREADS, "ggml_threadpool", "workers"),
        Sign(_THREADS, r"GGML_THREADPOOL_N_THREADS_MASK|\bn_threads_cur;"),
        Sign(_THREADS, r"ggml_thread_create\([^;]*, &workers\[j\]\);"),
        Sign(_THREADS, r"if \(n_threads > threadpool->n_threads(_max)?\)"),
    ),
    _optional(
        "thread_pool",
        "TUNE_THREAD_POOL",
        _function(f"{_CPU}/ggml-cpu.cpp", "ggml_graph_compute"),
        _function("ggml/include/ggml-cpu.h", "ggml_threadpool_new"),
        _field("ggml/include/ggml-cpu.h", "ggml_cplan", "threadpool"),
        _field(_GGML, "ggml_threadpool_params", "poll"),
    ),
    # Lines of upstream's log that the shim and the loader look for.
    _optional(
        "memory_messages",
        "telling a lack of memory from a damaged model",
        Sign("src/llama-model*.cpp", '"unable to allocate '),
        Sign("src/llama-context.cpp", '"failed to allocate '),
    ),
    _optional(
        "cuda_messages",
        "the cause in the message of a CUDA module's crash",
        Sign("ggml/src/ggml-cuda/ggml-cuda.cu", '" error: %s'),
    ),
)
