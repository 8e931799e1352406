# What makes a CPU module faster than upstream's build of it. docs/speed.md has the measurements.
option(TUNE_PREFETCH "Prefetch the weights in the x86 kernels" ON)
option(TUNE_THREAD_POOL "Keep ggml's threads from one token to the next" ON)

if(TUNE_PREFETCH AND GGML_AVX2 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # A kernel spends so many instructions on each cache line that the CPU has few loads in flight.
    set(prefetch -fprefetch-loop-arrays
        # In instructions; it comes to a few KB ahead.
        --param=prefetch-latency=3000
        # In each loop, however short, and without unrolling it for that.
        --param=simultaneous-prefetches=2000 --param=prefetch-min-insn-to-mem-ratio=0
        --param=min-insn-to-prefetch-ratio=0 --param=max-unrolled-insns=1)
    set(kernels "${SHIP_UPSTREAM}/ggml/src/ggml-cpu/arch/x86")
    set_property(SOURCE "${kernels}/quants.c" "${kernels}/repack.cpp" TARGET_DIRECTORY ggml-cpu
                 APPEND PROPERTY COMPILE_OPTIONS ${prefetch})
    # GCC would reach one line in 18 of its weights, which costs Zen 4 more than it saves.
    set(spared ggml_gemv_q4_K_8x8_q8_K)
    set(plain [[__attribute__((optimize("no-prefetch-loop-arrays")))]])
    set_property(SOURCE "${kernels}/repack.cpp" TARGET_DIRECTORY ggml-cpu
                 APPEND PROPERTY COMPILE_OPTIONS "-D${spared}=${plain}${spared}")
endif()

if(TUNE_THREAD_POOL AND SHIP_SYSTEM STREQUAL glibc)
    target_sources(ggml-cpu PRIVATE threads.c)
    # The threads sleep inside the module, so it must never be unmapped.
    target_link_options(ggml-cpu PRIVATE LINKER:--wrap=ggml_graph_compute,-z,nodelete)
endif()
