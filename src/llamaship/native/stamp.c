/* Linked into each module, so that the shim can refuse one from another commit: ggml's own
 * check covers the backend interface but not the numbering of operations and types. */
#ifdef _MSC_VER
#define EXPORTED __declspec(dllexport)
#else
/* Also for MinGW, which exports everything, as ggml expects, until one symbol is dllexport. */
#define EXPORTED __attribute__((visibility("default")))
#endif

extern EXPORTED const char lrt_module_commit[];
EXPORTED const char lrt_module_commit[] = LRT_COMMIT;
