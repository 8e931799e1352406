"""A program that has the shim choose.

Each argument is a variant to force, or is empty. The answer to it is the variant that was chosen,
a line for each one that was rejected, and an empty line.
"""

SHIM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#include <lrt.h>

int main(int count, char **forced) {
    for (int i = 1, status; i < count; i++) {
        /* A process chooses once. */
        if (fork() == 0) {
            setenv("LLAMA_RUNTIME_CPU", forced[i], 1);
            int loaded = lrt_load_cpu() == LRT_OK;
            printf("%s\n%s\n", loaded ? lrt_cpu_variant() : "none", lrt_cpu_rejections());
            return 0;
        }
        if (wait(&status) < 0 || status != 0) return 1;
    }
    return 0;
}
"""


def chosen(output):
    return [answer.splitlines()[0] for answer in output.strip().split("\n\n")]
