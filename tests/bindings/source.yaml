# Its ABI is also that of the two bindings under also_for, so one build serves all three.
format_version: 1
commit: de3ff815ea7d559ee917f063901b8986f038abc6
tree: fd570ef54b10ec5fecb739e7e04c8ce44a6f415a
npm:
  name: node-llama-cpp
  version: 3.22.1
  sha256: a0d9dd80eacd2ab1cfe71aee57ac8a806487fd70b3d2a38fbec637752d9e5c5f
  path: llama/gitRelease.bundle
patches:
- file: llama/patches/PR-22566.diff
  in_package: true
  sha256: e5f4f94cf59e286992e14a967dd9b608b66096170fdf6f0ac4920efa61171b92
patched_tree: 65c66b87351b96a45bb1bcf3d918f510facb941e
llama_common: true
also_for:
- llama-cpp-2==0.1.159
- llama-cpp-py-sync==0.11067
