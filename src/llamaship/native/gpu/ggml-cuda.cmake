# SHIP_WHEELS     what the toolchain takes from NVIDIA's wheels, if anything

# Without a late CCCL, llama.cpp finds the top k by sorting. This one comes before the toolkit's.
if(DEFINED SHIP_WHEELS)
    include_directories(BEFORE "${SHIP_WHEELS}/include/cccl")
endif()

# The wheels have no stub of the driver, and no library under a name without a version.
if(DEFINED SHIP_WHEELS AND EXISTS "${SHIP_WHEELS}/bin")
    include(gpu/linking.cmake)
    ship_link_names(CUDA_cuda_driver_LIBRARY libcuda.so.1 "${SHIP_WHEELS}/include/cuda.h"
                    "[^A-Za-z0-9_](cu[A-Z][A-Za-z0-9_]*)")
    foreach(library cudart cublas cublasLt)
        file(GLOB file "${SHIP_WHEELS}/lib/lib${library}.so.*")
        set(CUDA_${library}_LIBRARY "${file}" CACHE FILEPATH "")
    endforeach()
    set(CUDA_CUDART "${CUDA_cudart_LIBRARY}" CACHE FILEPATH "")
    file(CREATE_LINK "${CUDA_CUDART}" "${CMAKE_BINARY_DIR}/names/libcudart.so" SYMBOLIC)
    string(APPEND CMAKE_CUDA_FLAGS " -L${SHIP_WHEELS}/lib -L${CMAKE_BINARY_DIR}/names")
endif()

# Before upstream looks for the toolkit: CMake then asks nvcc where it is, whatever its layout.
enable_language(CUDA)
