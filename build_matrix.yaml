# The one list of platforms, variants and wheels.
format_version: 1

# Distribution names, the import package, the environment prefix and private library names all
# derive from this name. The version is your own, whatever commit is pinned.
name: llama-runtime
version: 0.1.0

# A platform takes every variant of its architecture but those it is `without`. Its core is for the
# first of them. `adds` is a recipe that joins those of the core and of each module. With
# `tools`, a full release has upstream's server and tools.
platforms:
  - {name: linux-x86_64, os: linux, arch: x86_64, libc: glibc 2.17, toolchain: linux-x86_64, qemu: qemu, tools: true}
  - {name: linux-aarch64, os: linux, arch: aarch64, libc: glibc 2.17, toolchain: linux-aarch64, qemu: qemu, adds: linux-arm}
  - {name: linux-musl-x86_64, os: linux, arch: x86_64, libc: musl 1.2, toolchain: linux-musl-x86_64, qemu: qemu}
  - {name: windows-x86_64, os: windows, arch: x86_64, toolchain: windows-x86_64, adds: windows}
  # LLVM 20 builds no SVE code for Windows.
  - {name: windows-arm64, os: windows, arch: aarch64, toolchain: windows-arm64, adds: windows, without: [sve, sve2]}
  # Apple's compiler assumes an M1, or SSE4.1, whatever it is told.
  - {name: macos-arm64, os: macos, arch: aarch64, macos: "14.0", toolchain: macos-arm64, adds: macos, without: [armv8, sve, sve2]}
  - {name: macos-x86_64, os: macos, arch: x86_64, macos: "14.0", toolchain: macos-x86_64, adds: macos, without: [x64, amx]}

# Later variants rank higher. `needs` adds CPU flags, spelled as in /proc/cpuinfo, to the parent's;
# the recipe turns them into CMake options. `emulate` names the oldest CPU that a variant claims.
# Each repeats what its flags do not imply, so that deleting its parent does not change it.
# `publish` refuses a variant below its `least_status`, which is otherwise `unverified`.
variants:
  - name: x64
    arch: x86_64
    needs: [sse2]
    quick: true
    least_status: passed
    emulate: {qemu: "qemu64,-pni"}
  - name: sse42
    extends: x64
    needs: [pni, ssse3, sse4_1, sse4_2, popcnt]
    least_status: passed
    emulate: {qemu: Nehalem}
  - name: avx
    extends: sse42
    needs: [avx]
    quick: true
    least_status: passed
    emulate: {qemu: SandyBridge}
  - name: avx-f16c
    extends: avx
    needs: [f16c]
    least_status: passed
    emulate: {qemu: IvyBridge}
  - name: avx-fma
    extends: avx-f16c
    needs: [fma]
    least_status: passed
    emulate: {qemu: Opteron_G5}
  - name: avx2
    extends: avx-fma
    needs: [avx2, bmi2]
    named_for: [avx2]
    quick: true
    least_status: passed
    emulate: {qemu: Haswell}
  - name: avx2-vnni
    extends: avx2
    needs: [avx_vnni]
    # For the variants that only Intel's CPUs get: AMD's with these flags have avx512-bf16's too.
    cmake: &for-intel {TUNE_PREFETCH_Q4_K: ON}
    emulate: {sde: adl}
  - name: avx512
    extends: avx2
    needs: [avx512f, avx512cd, avx512vl, avx512dq, avx512bw]
    named_for: [avx512f, avx512bw]
    quick: true
    emulate: {sde: skx, bochs: corei7_skylake_x}
  - name: avx512-vnni
    extends: avx512
    needs: [avx512_vnni]
    cmake: *for-intel
    emulate: {sde: clx, bochs: corei7_icelake_u}
  - name: avx512-vbmi
    extends: avx512-vnni
    needs: [avx512vbmi]
    cmake: *for-intel
    emulate: {sde: icx, bochs: corei7_icelake_u}
  - name: avx512-bf16
    extends: avx512-vbmi
    needs: [avx512vbmi, avx512_bf16]
    named_for: [avx512_bf16]
    cmake: {TUNE_PREFETCH_Q4_K: OFF}
    emulate: {sde: spr}
  - name: amx
    extends: avx512-bf16
    needs: [amx_tile, amx_int8]
    named_for: [amx_int8]
    cmake: *for-intel
    emulate: {sde: spr}

  - name: armv8
    arch: aarch64
    needs: [asimd]
    quick: true
    cmake: {GGML_CPU_ARM_ARCH: armv8-a}
    least_status: emulated
    emulate: {qemu: [cortex-a53, cortex-a72]}
  - name: dotprod
    extends: armv8
    needs: [atomics, asimdrdm, asimddp, fphp, asimdhp]
    named_for: [asimddp]
    quick: true
    cmake: {GGML_CPU_ARM_ARCH: armv8.2-a+dotprod+fp16}
    least_status: emulated
    emulate: {qemu: neoverse-n1}
  - name: i8mm
    extends: dotprod
    needs: [i8mm]
    cmake: {GGML_CPU_ARM_ARCH: armv8.2-a+dotprod+fp16+i8mm}
    # No least status: GitHub's Macs are M1s, which lack i8mm, and have no emulator.
    emulate: {qemu: ["max,sve=off", "max,sve512=on"]}
  - name: sve
    extends: i8mm
    needs: [i8mm, sve]
    named_for: [sve]
    cmake: {GGML_CPU_ARM_ARCH: armv8.2-a+dotprod+fp16+i8mm+sve}
    least_status: emulated
    emulate: &each-width {qemu: ["max,sve128=on", "max,sve256=on", "max,sve512=on"]}
    known_faults:
      - reason: llama.cpp computes Q4_K and Q6_K products wrongly with wider SVE vectors
        sve_bits_other_than: [128, 256]
  - name: sve2
    extends: sve
    needs: [sve2]
    cmake: {GGML_CPU_ARM_ARCH: armv8.2-a+dotprod+fp16+i8mm+sve2}
    least_status: emulated
    emulate: *each-width
    known_faults:
      - reason: llama.cpp computes Q4_K and Q6_K products wrongly with wider SVE vectors
        sve_bits_other_than: [128, 256]

# Later variants rank higher. Native code (sm_) runs on any driver of the toolkit's major version;
# PTX (compute_) runs on later cards, but only if the module has no later architecture. `requires` is
# as loose as the module's symbols allow, because PyTorch pins these packages exactly.
gpu_variants:
  - name: vulkan
    backend: vulkan
    platforms: [linux-x86_64, linux-aarch64, windows-x86_64]
    toolchains: {linux-x86_64: linux-x86_64-vulkan, linux-aarch64: linux-aarch64-vulkan, windows-x86_64: windows-x86_64-vulkan}
    lavapipe: linux-x86_64-lavapipe
    known_limits:
      loud-[fq]*/11tokens-*: products of a batch are in half precision, which ends at 65504
  - name: rocm7
    backend: hip
    platforms: [linux-x86_64]
    toolchains: {linux-x86_64: linux-x86_64-rocm7}
    libc: glibc 2.28
    rocm:
      toolkit: "7.2"
      targets: [gfx908, gfx90a, gfx942, gfx950, gfx1010, gfx1011, gfx1012, gfx1030, gfx1031, gfx1032, gfx1033, gfx1034,
                gfx1035, gfx1036, gfx1100, gfx1101, gfx1102, gfx1103, gfx1150, gfx1151, gfx1152, gfx1200, gfx1201]
    known_limits: &half-precision
      loud-[fq]*: ggml's kernels hold activations, or their sums, in half precision, which ends at 65504
  - name: cu11
    backend: cuda
    platforms: [linux-x86_64, windows-x86_64]
    toolchains: {linux-x86_64: linux-x86_64-cu11, windows-x86_64: windows-x86_64-cu11}
    requires: ["nvidia-cublas-cu11>=11.11,<12", "nvidia-cuda-runtime-cu11>=11.8,<12"]
    cuda:
      toolkit: "11.8"
      architectures: [sm_50, sm_60, sm_61, sm_70, sm_75, sm_80, sm_86, sm_89, sm_90, compute_90]
      compression: lz4
    known_limits: *half-precision
  - name: cu12
    backend: cuda
    platforms: [linux-x86_64, windows-x86_64]
    toolchains: {linux-x86_64: linux-x86_64-cu12, windows-x86_64: windows-x86_64-cu12}
    requires: ["nvidia-cublas-cu12>=12.1,<13", "nvidia-cuda-runtime-cu12>=12.1,<13"]
    cuda:
      toolkit: "12.9"
      architectures: [sm_50, sm_60, sm_61, sm_70, sm_75, sm_80, sm_86, sm_89, sm_90, sm_100, sm_103, sm_120a]
      # zstd would raise the oldest driver from 525 to 550.
      compression: lz4
    known_limits: *half-precision
  - name: cu13
    backend: cuda
    platforms: [linux-x86_64, linux-aarch64, windows-x86_64]
    toolchains: {linux-x86_64: linux-x86_64-cu13, linux-aarch64: linux-aarch64-cu13, windows-x86_64: windows-x86_64-cu13}
    libc: glibc 2.27
    requires: ["nvidia-cublas>=13,<14", "nvidia-cuda-runtime>=13,<14"]
    cuda:
      toolkit: "13.0"
      architectures: [sm_75, sm_80, sm_86, sm_89, sm_90, sm_100, sm_103, sm_120a]
      # Ampere and Ada, Jetson Orin, GH200, GB200 and GB300, Jetson Thor, RTX 50, and DGX Spark.
      architectures_on: {linux-aarch64: [sm_80, sm_87, sm_90, sm_100, sm_110, sm_120a, sm_121a]}
      compression: zstd
    known_limits: *half-precision
  - name: metal
    backend: metal
    platforms: [macos-arm64]
    toolchains: {macos-arm64: macos-arm64}
    known_limits: *half-precision

# Each is a distribution and an extra. Without `variants`, a wheel takes every CPU variant.
wheels:
  - name: cpu
  - {name: vulkan, variants: [vulkan]}
  - {name: rocm7, variants: [rocm7]}
  - {name: cu11, variants: [cu11]}
  - {name: cu12, variants: [cu12]}
  - {name: cu13, variants: [cu13]}
  - {name: metal, variants: [metal]}

# These two are this repository's own, and no project inherits them. Packages of every CUDA variant
# would nearly fill a runner's disk.
packages: {gpu_variants: [vulkan, cu13]}
workflows: {checks: [check.yml]}
