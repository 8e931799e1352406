# A rival: the wheel of ik_llama.cpp. Only its libraries are used, so any Python can time them.
name: ik-llama-cpp-python
version: 0.1.5
python: "3.11"
platform: manylinux_2_28_x86_64
sha256: 52408f31dd05d16ada53b041155f14ec1fee9acd6ab0b4b4f77de04bd565bd67
