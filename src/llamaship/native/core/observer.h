/* Between the shim and the runner or the loader, and no part of the shim's interface. */
#pragma once

#include "ggml-backend.h"
#include "lrt.h"

/* What each new context tells about the nodes that it computes; NULL by default. */
LRT_API ggml_backend_sched_eval_callback *lrt_private_observer(void);
/* For the runner, which judges output by itself: logits and embeddings come as they were computed. */
LRT_API void lrt_private_give_raw_output(void);
/* Keeps a weight type away from the GPUs that are loaded, and refuses models that have it. */
LRT_API void lrt_private_withhold(const char *type, const char *reason);
/* Fails an assertion of ggml's, under the guard that a model is loaded under. */
LRT_API int32_t lrt_private_fail_assertion(void);
