# Compiles node-llama-cpp's addon, and no llama.cpp, to where getLlama("lastBuild") looks for it.
# RUNTIME  the flat folder of a runtime for this version of node-llama-cpp
# SOURCE   that runtime's llama.cpp, for its headers: the addon uses private ones too
cmake_minimum_required(VERSION 3.19)
project(addon CXX)

set(modules "${CMAKE_SOURCE_DIR}/node_modules")
set(llama "${modules}/node-llama-cpp/llama")
set(folder "${llama}/localBuilds/prebuilt")

file(GLOB_RECURSE sources "${llama}/addon/*.cpp")
add_library(llama-addon MODULE ${sources})
set_target_properties(llama-addon PROPERTIES PREFIX "" SUFFIX ".node" CXX_STANDARD 17
                      LIBRARY_OUTPUT_DIRECTORY "${folder}/Release" BUILD_RPATH "${RUNTIME}")
target_compile_definitions(llama-addon PRIVATE NAPI_VERSION=7)
set(headers . common include src ggml/include vendor)
list(TRANSFORM headers PREPEND "${SOURCE}/")
target_include_directories(llama-addon PRIVATE ${headers} "${modules}/node-addon-api"
                           "${modules}/node-api-headers/include")
file(GLOB libraries "${RUNTIME}/libllama.so" "${RUNTIME}/lib*-llama-common.so"
     "${RUNTIME}/lib*-ggml.so" "${RUNTIME}/lib*-ggml-base.so")
target_link_libraries(llama-addon PRIVATE ${libraries})

# What node-llama-cpp's own build leaves behind.
file(READ "${llama}/llama.cpp.info.json" info)
string(JSON tag GET "${info}" tag)
string(JSON repo GET "${info}" llamaCppGithubRepo)
file(WRITE "${folder}/Release/_nlcBuildMetadata.json" "{\"buildOptions\": {\"gpu\": false,
    \"customCmakeOptions\": {}, \"llamaCpp\": {\"repo\": \"${repo}\", \"release\": \"${tag}\"}}}\n")
file(WRITE "${folder}/buildDone.status" "")
file(WRITE "${llama}/lastBuild.json" "{\"folderName\": \"prebuilt\"}\n")
