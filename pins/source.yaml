# The llama.cpp that is built. `llamaship pin` moves it to another commit, or to a fork.
format_version: 1
commit: f5e6915c28f10330885fcb9243a93ae98d3115ab
tree: 10f35bf2cd62b3feafb979e0914ce78c95711ac2
sdist:
  name: llama-cpp-python
  version: 0.3.38
  sha256: 0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f
  path: vendor/llama.cpp
