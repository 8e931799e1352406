/* What our libggml offers the shim and the runner. It is private, and changes with the release. */
#pragma once

#include <stdint.h>

#include "ggml.h"
#include "lrt.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The texts of each call last until this thread's next one. */
struct lrt_answer {
    const char *text;
    int64_t length;
    const char *error;
};

/* lrt_choose in lrt.h describes it. The answer's text is the report. */
GGML_API int32_t lrt_private_choose(const char *options, lrt_wait_callback waiting, void *user,
                                    struct lrt_answer *answer);
/* Has a runner do so many steps, which come as one text. The answer's first line is JSON with `stop`,
 * `detail`, `status` and `sizes`, and the replies of those sizes follow it. */
GGML_API int32_t lrt_private_run(const char *steps, int64_t length, int64_t count, double seconds,
                                 lrt_wait_callback waiting, struct lrt_answer *answer);
/* Returns NULL, or why it could not. `devices` is NULL for a CPU module. */
GGML_API const char *lrt_private_register(const char *path, const int32_t *devices, int64_t count);

/* The folder of the core's libraries. */
GGML_API const char *lrt_private_folder(void);
/* NULL unless the GPUs in use get that type wrong. */
GGML_API const char *lrt_private_why_withheld(enum ggml_type type);
/* What `tune` found on this machine, or 0. */
GGML_API int32_t lrt_private_tuned_threads(void);

/* Of the last choice. */
GGML_API const char *lrt_private_cpu_variant(void);
GGML_API const char *lrt_private_cpu_rejections(void);

#ifdef __cplusplus
}
#endif
