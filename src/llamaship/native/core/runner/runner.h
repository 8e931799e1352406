#pragma once

#include <stddef.h>
#include <stdint.h>

#include "lrt.h"
#include "system.h"

/* data is NUL-terminated, and aligned for any type. */
struct request {
    long long numbers[3];
    char *data;
    size_t length;
};

/* Adds room to the reply and returns it. */
void *reply(size_t length);
void reply_text(const char *format, ...) PRINTF_LIKE(1, 2);
/* Fails the step with a message of the runner's own. */
int32_t refuse(const char *message);

int32_t list_backends(const struct request *request);
int32_t list_types(const struct request *request);
int32_t list_tensors(const struct request *request);
int32_t survive_assertion(const struct request *request);
int32_t quantize(const struct request *request);
int32_t encode_audio(const struct request *request);
int32_t encode_image(const struct request *request);

int run_command(int count, char **arguments);

int32_t detect(const struct request *request);
int32_t list_cards(const struct request *request);
int32_t selftest(const struct request *request);
int32_t evaluate(const struct request *request);
int32_t compare(const struct request *request);
int32_t test_operation(const struct request *request);
int32_t split_samples(const struct request *request);

int32_t set_variable(const struct request *request);
int32_t open_library(const struct request *request);
int32_t load_gpu_module(const struct request *request);
int32_t report_work(const struct request *request);
