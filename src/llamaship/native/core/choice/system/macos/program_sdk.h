/* Which macOS SDK a program was linked with. It needs none of Apple's headers. */
#pragma once

#include <stdint.h>

/* The major version, from a 64-bit Mach-O header and the load commands after it; or 0 for none. */
static inline int sdk_of(const void *header) {
    enum { HEADER_WORDS = 8, VERSION_MIN_MACOSX = 0x24, BUILD_VERSION = 0x32 };
    const uint32_t *words = (const uint32_t *)header;
    const uint32_t *command = words + HEADER_WORDS;
    for (uint32_t left = words[4]; left > 0; left--) {
        if (command[0] == BUILD_VERSION) return (int)(command[4] >> 16);
        if (command[0] == VERSION_MIN_MACOSX) return (int)(command[3] >> 16);
        const uint32_t words_in_command = command[1] / sizeof(uint32_t);
        command += words_in_command;
    }
    return 0;
}
