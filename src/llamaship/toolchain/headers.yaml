# Headers that the core's own files include. They are the same for every platform.
format_version: 1
subdir: linux-64
triple: x86_64-conda-linux-gnu
specs: [libboost-headers]
alone: [libvulkan-headers]
packages:
- {name: libboost-headers, version: 1.91.0, build: ha770c72_0, subdir: linux-64, sha256: a0c091d6d98fdee01d64af4c139ca3e58e23eb1fac5bb06eda2fd10fb98b5a4f}
- {name: libvulkan-headers, version: 1.4.341.0, build: h171cf75_0, subdir: linux-64, sha256: 6b97dff7e4593b415de82a858058e459a019dd8f8f985e2f0cc4fbc942d7140a}
