// Each function runs one dot-product instruction 12 times a round, on registers alone.
// Twelve sums that do not wait for each other keep every unit of the CPU busy.

#define DOT_PRODUCTS(name, instruction)                                                                        \
    void name(int rounds) {                                                                                    \
        for (int round = 0; round < rounds; round++) {                                                         \
            __asm__ volatile(".irp sum,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction "\n.endr"                      \
                             :                                                                                 \
                             :                                                                                 \
                             : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", \
                               "xmm10", "xmm11");                                                              \
        }                                                                                                      \
    }

DOT_PRODUCTS(vpdpbusd_512, "vpdpbusd %%zmm14, %%zmm15, %%zmm\\sum")
DOT_PRODUCTS(vpdpbusd_256, "%{vex%} vpdpbusd %%ymm14, %%ymm15, %%ymm\\sum")
DOT_PRODUCTS(vpmaddubsw_512, "vpmaddubsw %%zmm14, %%zmm15, %%zmm\\sum")
DOT_PRODUCTS(vpmaddubsw_256, "vpmaddubsw %%ymm14, %%ymm15, %%ymm\\sum")
DOT_PRODUCTS(pmaddubsw_128, "pmaddubsw %%xmm15, %%xmm\\sum")
