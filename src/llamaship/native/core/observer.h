/* Between the shim and the runner, and no part of the shim's interface. */
#pragma once

#include "ggml-backend.h"
#include "lrt.h"

/* What each new context tells about the nodes that it computes; NULL by default. */
LRT_API ggml_backend_sched_eval_callback *lrt_private_observer(void);
