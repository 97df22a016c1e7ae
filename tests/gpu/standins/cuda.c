/* A stand-in for libcuda.so.1. A launch returns at once, and synchronising its context spins until it has ended.

   With -DPLAIN it has only the calls that the plainest client needs. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include "machine.h"

enum { OK, NOT_INITIALIZED = 3, NO_DEVICE = 100, INVALID_DEVICE, INVALID_CONTEXT = 201, ILLEGAL_ADDRESS = 700, DESTROYED = 709 };
enum { MOST_CONTEXTS = 16, CAPTURE_UNSUPPORTED = 900 };
enum { NO_CAPTURE, CAPTURING, SPOILT };
typedef struct { int device, users, error; double busy_until; } Context;
static struct { int card, slice; } visible[MOST_CARDS];
static Context primary[MOST_CARDS], made[MOST_CONTEXTS];
static int count, started, forked, made_count, capture;
static __thread Context *stack[MOST_CONTEXTS];
static __thread int depth;

static Context *current(void) { return depth ? stack[depth - 1] : NULL; }

static int show(const char *name) {
    char uuid[64];
    int slices = number("STANDIN_SLICES"), position = 0;
    for (int card = 0; card < number("STANDIN_CARDS"); card++) {
        if (lists("STANDIN_FORBIDDEN", card)) continue;
        int is_numbered = *name >= '0' && *name <= '9' && atoi(name) == position++;
        for (int slice = 0; slice <= slices; slice++) {
            write_uuid(uuid, card, slice);
            if (is_numbered || (strlen(name) > 4 && !strncmp(uuid, name, strlen(name)))) {
                visible[count].card = card;
                visible[count++].slice = slices && !slice ? 1 : slice;
                return 1;
            }
        }
    }
    return 0;
}

static FILE *device_file(const char *name) {
    char folder[LONGEST_PATH];
    snprintf(folder, sizeof folder, "%s/dev", text("STANDIN_NOTES"));
    mkdir(folder, 0777);
    return notes(name, "a+");
}

/* The child of a process that has started the driver can neither use it nor start it again. */
static void after_a_fork(void) { started = 0; forked = 1; }

int cuInit(unsigned flags) {
    if (started) return OK;
    if (forked) return NOT_INITIALIZED;
    pthread_atfork(NULL, NULL, after_a_fork);
    if (number("STANDIN_WSL")) device_file("dev/dxg");
    const char *given = getenv("CUDA_VISIBLE_DEVICES");
    char *names = strdup(given ? given : "0,1,2,3,4,5,6,7");
    for (char *name = strtok(names, ","); name && count < MOST_CARDS && show(name); name = strtok(NULL, ",")) {}
    free(names);
    started = count > 0;
    return started ? OK : NO_DEVICE;
}

/* As the real driver does, a context maps the file of unified memory. WSL 2 has none. */
static void open_context(Context *context, int device) {
    *context = (Context){device};
    FILE *file = notes("contexts", "a");
    if (!file) return;
    fprintf(file, "%d %d\n", visible[device].card, getpid());
    fclose(file);
    if (number("STANDIN_WSL")) return;
    file = device_file("dev/nvidia-uvm");
    mmap(NULL, 4096, PROT_READ, MAP_SHARED, fileno(file), 0);
    fclose(file);
}

#define STARTED if (!started) return NOT_INITIALIZED
#define VALID(device) STARTED; if (device < 0 || device >= count) return INVALID_DEVICE
#define USABLE(context) STARTED; if (!context) return INVALID_CONTEXT; if (!context->users) return DESTROYED

int cuDriverGetVersion(int *version) { *version = number("STANDIN_CUDA"); return OK; }
int cuDeviceGetCount(int *out) { STARTED; *out = count; return OK; }
int cuDeviceGet(int *out, int device) { VALID(device); *out = device; return OK; }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
    VALID(device);
    *flags = 0;
    *active = primary[device].users > 0;
    return OK;
}
int cuDevicePrimaryCtxRetain(Context **out, int device) {
    VALID(device);
    if (!primary[device].users) open_context(&primary[device], device);
    primary[device].users++;
    *out = &primary[device];
    return OK;
}
int cuDevicePrimaryCtxRelease(int device) { VALID(device); primary[device].users--; return OK; }
int cuCtxGetCurrent(Context **out) { STARTED; *out = current(); return OK; }
int cuCtxSetCurrent(Context *context) {
    STARTED;
    if (depth) depth--;
    if (context) stack[depth++] = context;
    return OK;
}
int cuCtxSynchronize(void) {
    Context *context = current();
    USABLE(context);
    if (capture) { capture = SPOILT; return CAPTURE_UNSUPPORTED; }
    while (now() < context->busy_until) {}
    return context->error;
}

/* Not the driver's: queues a kernel that takes this long, or with a negative time one that fails. */
int standinLaunch(double seconds) {
    Context *context = current();
    USABLE(context);
    if (seconds < 0) { context->error = ILLEGAL_ADDRESS; return OK; }
    double time = now(), begins = context->busy_until > time ? context->busy_until : time;
    context->busy_until = begins + seconds;
    FILE *file = notes("launches", "a");
    if (!file) return OK;
    fprintf(file, "%d %d %f %f\n", visible[context->device].card, getpid(), begins, context->busy_until);
    fclose(file);
    return OK;
}
int standinCapture(void) { return capture; }
void standinSetCapture(int state) { capture = state; }
int standinPrimaryUsers(int device) { return primary[device].users; }

#ifndef PLAIN
int cuDevicePrimaryCtxRelease_v2(int device) { VALID(device); primary[device].users--; return OK; }
int cuCtxPushCurrent_v2(Context *context) { STARTED; stack[depth++] = context; return OK; }
int cuCtxPopCurrent_v2(Context **out) {
    STARTED;
    if (!depth) return INVALID_CONTEXT;
    *out = stack[--depth];
    return OK;
}
int cuCtxCreate_v2(Context **out, unsigned flags, int device) {
    VALID(device);
    *out = stack[depth++] = &made[made_count++];
    open_context(*out, device);
    (*out)->users = 1;
    return OK;
}
int cuCtxDestroy_v2(Context *context) {
    USABLE(context);
    context->users = 0;
    if (current() == context) depth--;
    return OK;
}
int cuCtxGetDevice(int *out) { Context *context = current(); USABLE(context); *out = context->device; return OK; }
int cuDeviceGetUuid_v2(unsigned char *out, int device) {
    VALID(device);
    memcpy(out, "\0\0\0\0\x11\x11\x22\x22\x33\x33\x44\x44\x44\x44\x44\x44", 16);
    out[0] = 0xc0 + visible[device].card;
    out[1] = visible[device].slice;
    return OK;
}
int cuGetErrorString(int code, const char **out) {
    *out = code == ILLEGAL_ADDRESS ? "an illegal memory access was encountered" : "unknown error";
    return OK;
}
#endif
