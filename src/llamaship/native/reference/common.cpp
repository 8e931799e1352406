// What upstream's generator of models needs of llama-common, beside its log.
#include <cstdlib>

#include "ggml-backend.h"

void common_init() { ggml_backend_load(getenv("GENERATOR_CPU_MODULE")); }
bool tty_can_use_colors() { return false; }
