/* The stand-in's entry points. One lock guards everything; each stream has a thread that runs its work. */
#include "standin.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEVICES = 2 };
static const size_t MEMORY = (size_t)4 << 30;
static const CUdeviceptr FAR = (CUdeviceptr)1 << 54; /* makes a device address one that the host cannot follow */

struct CUctx_st { int retained; };
struct CUmod_st { struct CUfunc_st kernel; };
struct CUmemPoolHandle_st { cuuint64_t threshold; };

struct region {
	struct region *next;
	CUcontext context;
	unsigned char *bytes;
	size_t size;
	int pinned;
};

/* A point is one recording of an event. It lives while an event or a piece of work refers to it. */
struct point { int references, reached; };

struct work {
	struct work *next;
	unsigned long serial;
	enum { TO_DEVICE, TO_HOST, WITHIN, SET, LAUNCH, RECORD, WAIT, FREE } kind;
	CUdeviceptr dst, src;
	size_t size;
	struct point *point;
	struct thread *thread;
};

struct CUstream_st {
	CUstream next; /* in streams */
	CUcontext context;
	struct work *first, *last;
	pthread_cond_t more;
	int destroyed;
};

struct CUevent_st {
	CUcontext context;
	struct point *point;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static struct CUctx_st contexts[DEVICES];
static struct CUmemPoolHandle_st pools[DEVICES];
static struct region *regions;
static CUstream streams; /* destroyed ones too, until their work has run */
static size_t used;
static long objects;
static unsigned long submitted;
static int initialised;
static CUresult sticky;
static __thread CUcontext current;

static void unlock(int *unused) { (void)unused, pthread_mutex_unlock(&lock); }

#define LOCK() int held __attribute__((cleanup(unlock), unused)) = pthread_mutex_lock(&lock)
#define NEED(condition, error) if (!(condition)) return error
#define VALID(condition) NEED(condition, CUDA_ERROR_INVALID_VALUE)
#define ENTER() LOCK(); NEED(current, CUDA_ERROR_INVALID_CONTEXT); NEED(!sticky, sticky)
#define OWN(handle) NEED((handle) && (handle)->context == current, CUDA_ERROR_INVALID_HANDLE)
#define DEVICE(d) NEED(initialised, CUDA_ERROR_NOT_INITIALIZED); NEED((d) >= 0 && (d) < DEVICES, CUDA_ERROR_INVALID_DEVICE)

/* standinObjects is for the tests: it counts the allocations, streams, events and modules that live. */
long standinObjects(void) { LOCK(); return objects; }

/* Devices and contexts */

CUresult cuInit(unsigned int flags) {
	VALID(flags == 0);
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	NEED(!visible || *visible, CUDA_ERROR_NO_DEVICE);
	initialised = 1;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) { DEVICE(0); *count = DEVICES; return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { DEVICE(ordinal); *device = ordinal; return CUDA_SUCCESS; }
CUresult cuDeviceGetName(char *name, int len, CUdevice d) { DEVICE(d); snprintf(name, len, "stand-in"); return CUDA_SUCCESS; }
CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice d) { DEVICE(d); *pool = &pools[d]; return CUDA_SUCCESS; }

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice d) {
	LOCK(); DEVICE(d);
	(*context = &contexts[d])->retained++;
	return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
	LOCK(); NEED(!context || context->retained, CUDA_ERROR_INVALID_CONTEXT);
	current = context;
	return CUDA_SUCCESS;
}

/* drain waits for the work submitted so far in the current context, and for none that comes later. */
static CUresult drain(void) {
	unsigned long last = submitted;
	for (CUstream s = streams; s;) {
		if (s->context == current && s->first && s->first->serial <= last) pthread_cond_wait(&progress, &lock), s = streams;
		else s = s->next;
	}
	return sticky;
}

CUresult cuCtxSynchronize(void) { ENTER(); return drain(); }

/* Memory */

/* find moves what it finds to the front, since a kernel asks for the same region again and again. */
static struct region *find(uintptr_t address, size_t size, int pinned) {
	for (struct region **link = &regions, *r; (r = *link); link = &r->next) {
		size_t offset = address - (uintptr_t)r->bytes;
		if (r->pinned != pinned || offset >= r->size || size > r->size - offset) continue;
		*link = r->next;
		r->next = regions;
		return regions = r;
	}
	return NULL;
}

unsigned char *device_bytes(CUdeviceptr p, size_t size) { return find(p - FAR, size, 0) ? (unsigned char *)(p - FAR) : NULL; }
static unsigned char *pinned_bytes(uintptr_t p, size_t size) { return find(p, size, 1) ? (unsigned char *)p : NULL; }

static CUresult allocate(void **bytes, size_t size, int pinned) {
	VALID(size > 0);
	NEED(size <= MEMORY - used && !posix_memalign(bytes, 256, size), CUDA_ERROR_OUT_OF_MEMORY);
	memset(*bytes, 0xcd, size < 1 << 16 ? size : 1 << 16);
	struct region *r = malloc(sizeof *r);
	*r = (struct region){regions, current, *bytes, size, pinned};
	regions = r, used += size, objects++;
	return CUDA_SUCCESS;
}

static CUresult allocate_device(CUdeviceptr *p, size_t size) {
	void *bytes;
	CUresult result = allocate(&bytes, size, 0);
	if (!result) *p = (uintptr_t)bytes + FAR;
	return result;
}

/* release does not wait: work that still uses the memory ends in a sticky error. */
static CUresult release(uintptr_t address, int pinned, CUcontext context) {
	struct region *r = find(address, 1, pinned);
	VALID(r && (uintptr_t)r->bytes == address && r->context == context);
	regions = r->next, used -= r->size, objects--;
	free(r->bytes), free(r);
	return CUDA_SUCCESS;
}

/* As in the driver, freeing synchronises. The memory goes first, since the header does not promise that. */
static CUresult release_and_drain(uintptr_t address, int pinned) {
	CUresult result = release(address, pinned, current);
	return result ? result : drain();
}

CUresult cuMemAlloc(CUdeviceptr *p, size_t size) { ENTER(); return allocate_device(p, size); }
CUresult cuMemFree(CUdeviceptr p) { ENTER(); return release_and_drain(p - FAR, 0); }
CUresult cuMemHostAlloc(void **p, size_t size, unsigned int flags) { ENTER(); VALID(flags == 0); return allocate(p, size, 1); }
CUresult cuMemFreeHost(void *p) { ENTER(); return release_and_drain((uintptr_t)p, 1); }

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
	ENTER(); VALID(pool >= pools && pool < pools + DEVICES && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
	pool->threshold = *(cuuint64_t *)value;
	return CUDA_SUCCESS;
}

/* Running work */

static struct point *refer(struct point *p) { if (p) p->references++; return p; }
static void drop(struct point *p) { if (p && !--p->references) free(p); }
static void reach(struct point *p) { while (p && !p->reached) pthread_cond_wait(&progress, &lock); }

static void rest(int microseconds) {
	pthread_mutex_unlock(&lock);
	usleep(microseconds);
	pthread_mutex_lock(&lock);
}

static CUresult perform(CUstream s, struct work *w) {
	CUresult result;
	switch (w->kind) {
	case RECORD: return CUDA_SUCCESS;
	case WAIT: return reach(w->point), CUDA_SUCCESS;
	case FREE: return release(w->dst - FAR, 0, s->context);
	case LAUNCH:
		while ((result = ptx_run(w->thread)) == CUDA_ERROR_NOT_READY && !sticky) rest(1);
		return result;
	default: break;
	}
	unsigned char *dst = w->kind == TO_HOST ? pinned_bytes(w->dst, w->size) : device_bytes(w->dst, w->size);
	NEED(dst, CUDA_ERROR_ILLEGAL_ADDRESS);
	if (w->kind == SET) return memset(dst, (int)w->src, w->size), CUDA_SUCCESS;
	unsigned char *src = w->kind == TO_DEVICE ? pinned_bytes(w->src, w->size) : device_bytes(w->src, w->size);
	NEED(src, CUDA_ERROR_ILLEGAL_ADDRESS);
	return memmove(dst, src, w->size), CUDA_SUCCESS;
}

static void *serve(void *stream) {
	CUstream s = stream;
	unsigned seed = (uintptr_t)s >> 4;
	LOCK();
	for (;;) {
		while (!s->first && !s->destroyed) pthread_cond_wait(&s->more, &lock);
		struct work *w = s->first;
		if (!w) break;
		if (rand_r(&seed) % 16 == 0) rest(rand_r(&seed) % 50); /* so that streams overtake each other */
		CUresult result = sticky ? sticky : perform(s, w);
		if (!sticky) sticky = result;
		if (w->kind == RECORD) w->point->reached = 1;
		s->first = w->next;
		drop(w->point), free(w->thread), free(w);
		pthread_cond_broadcast(&progress);
	}
	CUstream *link = &streams;
	while (*link != s) link = &(*link)->next;
	*link = s->next;
	pthread_cond_destroy(&s->more), free(s);
	return NULL;
}

static CUresult submit(CUstream s, struct work work) {
	struct work *w = malloc(sizeof *w);
	*w = work;
	*(s->first ? &s->last->next : &s->first) = w;
	s->last = w, w->serial = ++submitted;
	pthread_cond_signal(&s->more);
	return CUDA_SUCCESS;
}

/* mark returns a new point at the end of a stream. The caller must drop it. */
static struct point *mark(CUstream s) {
	struct point *p = calloc(1, sizeof *p);
	submit(s, (struct work){.kind = RECORD, .point = refer(p)});
	return refer(p);
}

/* Streams */

CUresult cuStreamCreate(CUstream *stream, unsigned int flags) {
	ENTER(); VALID(flags == CU_STREAM_NON_BLOCKING);
	CUstream s = calloc(1, sizeof *s);
	s->context = current;
	pthread_cond_init(&s->more, NULL);
	pthread_t thread;
	sigset_t all, before; /* the program's signals are not for this thread */
	sigfillset(&all), pthread_sigmask(SIG_SETMASK, &all, &before);
	int failed = pthread_create(&thread, NULL, serve, s);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (failed) return free(s), CUDA_ERROR_OUT_OF_MEMORY;
	pthread_detach(thread);
	s->next = streams, *stream = streams = s, objects++;
	return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream s) {
	ENTER(); OWN(s);
	s->destroyed = 1, objects--;
	pthread_cond_signal(&s->more);
	return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream s) { ENTER(); OWN(s); return s->first ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS; }

CUresult cuStreamSynchronize(CUstream s) {
	ENTER(); OWN(s);
	struct point *p = mark(s);
	reach(p), drop(p);
	return sticky;
}

CUresult cuStreamWaitEvent(CUstream s, CUevent e, unsigned int flags) {
	ENTER(); OWN(s); OWN(e); VALID(flags == CU_EVENT_WAIT_DEFAULT);
	return submit(s, (struct work){.kind = WAIT, .point = refer(e->point)});
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t size, CUstream s) {
	ENTER(); OWN(s); VALID(device_bytes(dst, size) && pinned_bytes((uintptr_t)src, size));
	return submit(s, (struct work){.kind = TO_DEVICE, .dst = dst, .src = (uintptr_t)src, .size = size});
}

CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t size, CUstream s) {
	ENTER(); OWN(s); VALID(pinned_bytes((uintptr_t)dst, size) && device_bytes(src, size));
	return submit(s, (struct work){.kind = TO_HOST, .dst = (uintptr_t)dst, .src = src, .size = size});
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t size, CUstream s) {
	ENTER(); OWN(s); VALID(device_bytes(dst, size) && device_bytes(src, size));
	return submit(s, (struct work){.kind = WITHIN, .dst = dst, .src = src, .size = size});
}

CUresult cuMemsetD8Async(CUdeviceptr dst, unsigned char value, size_t size, CUstream s) {
	ENTER(); OWN(s); VALID(device_bytes(dst, size));
	return submit(s, (struct work){.kind = SET, .dst = dst, .src = value, .size = size});
}

CUresult cuMemAllocAsync(CUdeviceptr *p, size_t size, CUstream s) { ENTER(); OWN(s); return allocate_device(p, size); }

CUresult cuMemFreeAsync(CUdeviceptr p, CUstream s) {
	ENTER(); OWN(s); VALID(device_bytes(p, 1));
	return submit(s, (struct work){.kind = FREE, .dst = p});
}

/* Events */

CUresult cuEventCreate(CUevent *e, unsigned int flags) {
	ENTER(); VALID(flags == CU_EVENT_DISABLE_TIMING);
	(*e = calloc(1, sizeof **e))->context = current;
	objects++;
	return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent e) {
	ENTER(); OWN(e);
	drop(e->point), free(e), objects--;
	return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent e, CUstream s) {
	ENTER(); OWN(e); OWN(s);
	drop(e->point), e->point = mark(s);
	return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent e) { ENTER(); OWN(e); return !e->point || e->point->reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY; }

CUresult cuEventSynchronize(CUevent e) {
	ENTER(); OWN(e);
	struct point *p = refer(e->point);
	reach(p), drop(p);
	return sticky;
}

/* Kernels */

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int count, CUjit_option *options, void **values) {
	ENTER(); VALID(count == 2 && options[0] == CU_JIT_ERROR_LOG_BUFFER && options[1] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
	CUmodule m = calloc(1, sizeof *m);
	char *text = strdup(image);
	const char *bad = ptx_parse(&m->kernel, text);
	if (bad) snprintf(values[0], (size_t)values[1], "error: cannot parse '%s'\n", bad), free(m);
	else *module = m, objects++;
	free(text);
	return bad ? CUDA_ERROR_INVALID_PTX : CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule m) { ENTER(); free(m), objects--; return CUDA_SUCCESS; }

CUresult cuModuleGetFunction(CUfunction *f, CUmodule m, const char *name) {
	ENTER(); NEED(!strcmp(m->kernel.name, name), CUDA_ERROR_NOT_FOUND);
	*f = &m->kernel;
	return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction f, size_t index, size_t *offset, size_t *size) {
	ENTER(); VALID(index < (size_t)f->params);
	*offset = 8 * index, *size = f->param_size[index];
	return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridX, unsigned int gridY, unsigned int gridZ, unsigned int blockX,
		unsigned int blockY, unsigned int blockZ, unsigned int shared, CUstream s, void **params, void **extra) {
	ENTER(); OWN(s);
	VALID(gridX > 0 && gridY == 1 && gridZ == 1 && blockX > 0 && blockX <= 1024 && blockY == 1 && blockZ == 1 && !shared && !extra);
	struct thread *t = calloc(1, sizeof *t);
	t->kernel = f;
	memcpy(t->slot, f->initial, sizeof t->slot);
	for (int i = 0; i < f->params; i++) memcpy(&t->slot[f->param[i]], params[i], f->param_size[i]);
	return submit(s, (struct work){.kind = LAUNCH, .thread = t});
}
