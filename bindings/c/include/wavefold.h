/* wavefold: compiles LLVM IR to code objects for AMD GPUs.
 *
 * The library has no global state. Any function may be called from any thread, as long as no compiler is used by two
 * threads at once. */

#ifndef WAVEFOLD_H
#define WAVEFOLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Keeps buffers from one compile to the next, and nothing else. */
typedef struct wavefold_compiler wavefold_compiler;

/* The output of one compile, or its error. What is read from it lives as long as it does. */
typedef struct wavefold_result wavefold_result;

enum {
    WAVEFOLD_EMIT_HSACO = 0,  /* a linked code object, ready for the loader */
    WAVEFOLD_EMIT_OBJECT = 1, /* an object for a linker */
    WAVEFOLD_EMIT_ASSEMBLY = 2,
    WAVEFOLD_EMIT_LINE_TABLES = 0x100 /* added to one of those, keeps the source lines of debug information */
};

/* Zeros give the defaults. */
typedef struct wavefold_options {
    const char *mcpu;       /* such as "gfx942" or "gfx942:xnack-"; NULL takes the kernels' target-cpu */
    const char *mattr;      /* such as "+wavefrontsize64,+cumode"; may be NULL */
    uint32_t emit;          /* a WAVEFOLD_EMIT_ value */
    bool fuse_multiply_add; /* like llc -fp-contract=fast */
} wavefold_options;

typedef struct wavefold_kernel {
    const char *name;
    uint32_t vgprs; /* accumulation registers included */
    uint32_t sgprs;
    uint32_t spilled_vgprs;
    uint32_t spilled_sgprs;
    uint32_t lds_bytes;     /* static LDS, for each work-group */
    uint32_t scratch_bytes; /* for each work-item */
    uint32_t kernarg_bytes;
    uint32_t max_workgroup_size;
    uint32_t wave_size;
} wavefold_kernel;

const char *wavefold_version(void);

wavefold_compiler *wavefold_compiler_new(void);
/* Takes NULL too. */
void wavefold_compiler_free(wavefold_compiler *compiler);

/* Compiles `size` bytes of IR text or bitcode. `compiler` may be NULL, for one that lasts this call, and `options` may
 * be NULL, for the defaults. The result is never NULL. */
wavefold_result *wavefold_compile(wavefold_compiler *compiler, const void *input, size_t size,
                                  const wavefold_options *options);

/* NULL if the compile succeeded. */
const char *wavefold_result_error(const wavefold_result *result);
/* The output, with a zero byte after it that `*size` does not count. Empty after an error. */
const uint8_t *wavefold_result_bytes(const wavefold_result *result, size_t *size);
const wavefold_kernel *wavefold_result_kernels(const wavefold_result *result, size_t *count);
/* Takes NULL too. */
void wavefold_result_free(wavefold_result *result);

#ifdef __cplusplus
}
#endif

#endif
