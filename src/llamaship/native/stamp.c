/* Linked into each module, so that the shim can refuse one from another commit: ggml's own
 * check covers the backend interface but not the numbering of operations and types. */
extern const char lrt_module_commit[];
__attribute__((visibility("default"))) const char lrt_module_commit[] = LRT_COMMIT;
