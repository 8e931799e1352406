format_version: 1
commit: f5e6915c28f10330885fcb9243a93ae98d3115ab
tree: 10f35bf2cd62b3feafb979e0914ce78c95711ac2
git: ../llama.cpp
