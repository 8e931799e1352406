# What makes a CPU module faster than upstream's build of it. docs/reference/speed.md has the measurements.
option(TUNE_PREFETCH "Prefetch the weights in the x86 kernels" ON)
option(TUNE_PREFETCH_Q4_K "Prefetch in Q4_K's kernel for one token too, which helps Intel and costs AMD" OFF)
option(TUNE_REPACKING "Leave Q4_K as it is, for the tiled kernel" ON)
# The kernel has been timed only with AVX2 and no more.
if(NOT GGML_AVX_VNNI AND NOT GGML_AVX512)
    set(is_timed ON)
endif()
option(TUNE_BATCH_KERNEL "Compute batches with our own x86 kernels" ${is_timed})
option(TUNE_THREAD_POOL "Keep ggml's threads from one token to the next" ON)
option(TUNE_SHARED_CPUS "Use no more threads than CPUs, and let a waiting thread sleep" ON)

if(TUNE_PREFETCH AND x86_kernels IN_LIST SHIP_HAS AND GGML_AVX2 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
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
    # These types have no kernel for batches. A prompt calls the one for a token on rows that are in
    # the cache already, where prefetching only costs.
    set(spared q1_0_q8_0 q2_0_q8_0 nvfp4_q8_0 q4_1_q8_1 q5_1_q8_1 tq1_0_q8_K tq2_0_q8_K)
    list(TRANSFORM spared PREPEND ggml_vec_dot_)
    if(NOT TUNE_PREFETCH_Q4_K)
        # GCC would reach one line in 18 of its weights, which costs AMD's CPUs more than it saves.
        list(APPEND spared ggml_gemv_q4_K_8x8_q8_K)
    endif()
    set(plain [[__attribute__((optimize("no-prefetch-loop-arrays")))]])
    list(TRANSFORM spared REPLACE ".+" "-D\\0=${plain}\\0")
    set_property(SOURCE "${kernels}/quants.c" "${kernels}/repack.cpp" TARGET_DIRECTORY ggml-cpu
                 APPEND PROPERTY COMPILE_OPTIONS ${spared})
    foreach(file quants.c repack.cpp)
        ship_expect(TUNE_PREFETCH "${kernels}/${file}" flag -fprefetch-loop-arrays)
    endforeach()
endif()

set(backend "${SHIP_UPSTREAM}/ggml/src/ggml-cpu")
# Sends one file's calls of a function of ggml to ours.
function(divert coupling file name)
    set_property(SOURCE "${backend}/${file}" TARGET_DIRECTORY ggml-cpu
                 APPEND PROPERTY COMPILE_DEFINITIONS ggml_${name}=ship_${name})
    ship_expect(${coupling} "${backend}/${file}" symbol ship_${name})
endfunction()

if(TUNE_REPACKING AND tiled_kernel IN_LIST SHIP_HAS AND GGML_AVX2 AND GGML_CPU_REPACK)
    target_sources(ggml-cpu PRIVATE cpu/repacking.cpp)
    divert(TUNE_REPACKING ggml-cpu.cpp backend_cpu_repack_buffer_type)
endif()

if(TUNE_BATCH_KERNEL AND kernel_hook IN_LIST SHIP_HAS AND GGML_AVX2 AND GGML_FMA AND GGML_F16C
   AND GGML_CPU_REPACK)
    target_sources(ggml-cpu PRIVATE cpu/batches.cpp)
    divert(TUNE_BATCH_KERNEL traits.cpp backend_cpu_get_extra_buffer_types)
    # With VNNI, upstream's tiled kernel multiplies only once too.
    if(NOT GGML_AVX_VNNI AND NOT GGML_AVX512)
        target_sources(ggml-cpu PRIVATE cpu/k_quants.cpp)
        set_property(SOURCE cpu/batches.cpp TARGET_DIRECTORY ggml-cpu PROPERTY COMPILE_DEFINITIONS SHIP_K_QUANTS)
    endif()
endif()

# OpenMP, which a recipe may turn on, has threads and a barrier of its own.
if(TUNE_SHARED_CPUS AND barrier IN_LIST SHIP_HAS AND NOT GGML_OPENMP)
    set_property(SOURCE "${backend}/ggml-cpu.c" TARGET_DIRECTORY ggml-cpu PROPERTY HEADER_FILE_ONLY ON)
    target_sources(ggml-cpu PRIVATE cpu/upstream.c cpu/waiting.c cpu/limit.c cpus.c)
    string(TOUPPER "${SHIP_PACKAGE}_THREAD_LIMIT" variable)
    set_property(SOURCE cpu/limit.c TARGET_DIRECTORY ggml-cpu PROPERTY COMPILE_DEFINITIONS "SHIP_THREAD_LIMIT=\"${variable}\"")
    divert(TUNE_SHARED_CPUS ggml-cpu.cpp graph_plan)
    foreach(name ggml_barrier ship_idle)
        ship_expect(TUNE_SHARED_CPUS "${CMAKE_CURRENT_LIST_DIR}/upstream.c" symbol ${name})
    endforeach()
endif()

if(TUNE_THREAD_POOL AND thread_pool IN_LIST SHIP_HAS AND SHIP_SYSTEM STREQUAL glibc)
    target_sources(ggml-cpu PRIVATE cpu/pool.c)
    divert(TUNE_THREAD_POOL ggml-cpu.cpp graph_compute)
    # The threads sleep inside the module, so it must never be unmapped.
    target_link_options(ggml-cpu PRIVATE LINKER:-z,nodelete)
endif()
