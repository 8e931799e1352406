# Only for AMD's headers, so without what the package depends on.
format_version: 1
subdir: linux-64
triple: headers
specs: [hip-runtime-amd]
packages:
- {name: hip-runtime-amd, version: 6.3.3, build: hecca717_2, subdir: linux-64, sha256: 2260ad5df9703f57b4391cd1189a203113e5804d77849dff1969a42769d89ee9}
