# What Windows adds to every recipe.
format_version: 1

licenses:
  mingw-w64: {package: mingw-w64-*-winpthreads-git, file: COPYING.MinGW-w64.txt, compiler: gcc}
  winpthreads: {package: mingw-w64-*-winpthreads-git, file: winpthreads/COPYING, compiler: gcc}

# All of these are part of Windows 10.
system_libraries: [advapi32.dll, kernel32.dll, api-ms-win-crt-*]
driver_libraries: [nvcuda.dll, vulkan-1.dll]

# Each DLL holds what it needs of the C++ library.
allowed_instructions:
  - {instruction: rdrand, function: "*__x86_rd*", reason: "std::random_device checks CPUID first"}
  - {instruction: rdseed, function: "*__x86_rdseed*", reason: "std::random_device checks CPUID first"}
