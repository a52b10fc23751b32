/* A stand-in for libcuda.so.1, for testing the binding without a GPU.
 *
 * It is compiled against NVIDIA's cuda.h, so it exports the names that the header means, and a wrong
 * signature does not compile. As in the driver, the current context belongs to the thread, each stream
 * runs on its own, and a bad access by running work is a sticky error. It is stricter where the
 * binding must be: it refuses pageable memory, blocking streams and the default stream.
 *
 *     cc -O2 -shared -fPIC -pthread -I CUDA/include -o libcuda.so.1 driver.c ptx.c
 */
#include <cuda.h>
#include <stdint.h>

#define INTERNAL __attribute__((visibility("hidden")))

enum { MAX_PARAMS = 8, MAX_SLOTS = 64, MAX_CODE = 128, MAX_WORD = 32 };

struct instruction {
	int op, guard, a, b, c; /* guard and operands are slots; guard 0 is always true */
};

/* A module holds one kernel. Registers, parameters, constants and labels all have a slot. */
struct CUfunc_st {
	char name[MAX_WORD], words[MAX_SLOTS][MAX_WORD];
	uint64_t initial[MAX_SLOTS];
	int slots, params, param[MAX_PARAMS], length;
	size_t param_size[MAX_PARAMS];
	struct instruction code[MAX_CODE];
};

struct thread {
	CUfunction kernel;
	int pc;
	uint64_t slot[MAX_SLOTS];
};

/* ptx_parse returns NULL, or the word that it does not understand. */
INTERNAL const char *ptx_parse(CUfunction f, char *text);
/* ptx_run runs a thread for a while, and returns CUDA_ERROR_NOT_READY if there is more to do. */
INTERNAL CUresult ptx_run(struct thread *t);
/* device_bytes returns the memory behind a device range, or NULL. The caller holds the lock. */
INTERNAL unsigned char *device_bytes(CUdeviceptr p, size_t size);
