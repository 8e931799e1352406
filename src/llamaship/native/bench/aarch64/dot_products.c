// Each function runs one dot-product instruction 12 times a round, on registers alone.
// Twelve sums that do not wait for each other keep every unit of the CPU busy.

#define DOT_PRODUCTS(name, extension, instruction)                                                                  \
    void name(int rounds) {                                                                                         \
        for (int round = 0; round < rounds; round++) {                                                              \
            __asm__ volatile(".arch armv8.2-a+" extension                                                           \
                             "\n.irp sum,16,17,18,19,20,21,22,23,24,25,26,27\n" instruction "\n.endr"               \
                             :                                                                                      \
                             :                                                                                      \
                             : "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27"); \
        }                                                                                                           \
    }

DOT_PRODUCTS(smmla_128, "i8mm", "smmla v\\sum\\().4s, v0.16b, v1.16b")
DOT_PRODUCTS(sdot_128, "dotprod", "sdot v\\sum\\().4s, v0.16b, v1.16b")
