/* Between the shim and the runner or the loader, and no part of the shim's interface. */
#pragma once

#include "ggml-backend.h"
#include "lrt.h"

/* What each new context tells about the nodes that it computes; NULL by default. */
LRT_API ggml_backend_sched_eval_callback *lrt_private_observer(void);
/* For the runner, which judges output by itself: logits and embeddings come as they were computed. */
LRT_API void lrt_private_give_raw_output(void);
/* For the loader, which cannot reach libggml's lrt_private_run on every system. */
LRT_API int32_t lrt_private_run_steps(const char *steps, int64_t length, int64_t count, double seconds,
                                      lrt_wait_callback waiting, const char **text, int64_t *text_length);
/* Fails an assertion of ggml's, under the guard that a model is loaded under. */
LRT_API int32_t lrt_private_fail_assertion(void);
