"""Builds, checks and packages llama.cpp runtimes. The command line is the public interface."""
