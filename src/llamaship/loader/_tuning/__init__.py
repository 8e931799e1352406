"""`tune`: finds the CPU module and the number of threads that are fastest on this machine."""
