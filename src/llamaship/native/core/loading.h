/* What our libggml offers the shim. It is private, and changes with the release. */
#pragma once

#include <stdint.h>

#include "ggml.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Each returns NULL, or a message that lasts until this thread's next call. */
/* `devices` is NULL for a CPU module. */
GGML_API const char *lrt_private_register(const char *path, const int32_t *devices, int64_t count);
/* Chooses and loads a CPU module, with no self-test. */
GGML_API const char *lrt_private_load_cpu(void);

/* choice/withheld.hpp describes these. */
GGML_API void lrt_private_withhold_type(const char *type, const char *reason);
GGML_API const char *lrt_private_why_withheld(enum ggml_type type);

/* What `tune` found on this machine, or 0. */
GGML_API int32_t lrt_private_tuned_threads(void);

/* Of the last choice. */
GGML_API const char *lrt_private_cpu_variant(void);
GGML_API const char *lrt_private_cpu_rejections(void);

#ifdef __cplusplus
}
#endif
