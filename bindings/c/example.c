/* Compiles a kernel for the chip named on the command line, and writes the code object to standard output. */

#include <stdio.h>
#include <string.h>

#include "wavefold.h"

static const char kernel[] = "define amdgpu_kernel void @answer(ptr addrspace(1) %out) {\n"
                             "  store i32 42, ptr addrspace(1) %out\n"
                             "  ret void\n"
                             "}\n";

int main(int argc, char **argv) {
    wavefold_options options = {.mcpu = argc > 1 ? argv[1] : "gfx942"};
    wavefold_compiler *compiler = wavefold_compiler_new();
    wavefold_result *result = wavefold_compile(compiler, kernel, strlen(kernel), &options);
    wavefold_compiler_free(compiler);

    size_t size, count;
    const char *error = wavefold_result_error(result);
    const uint8_t *bytes = wavefold_result_bytes(result, &size);
    const wavefold_kernel *kernels = wavefold_result_kernels(result, &count);
    if (error)
        fprintf(stderr, "error: %s\n", error);
    for (size_t i = 0; i < count; i++)
        fprintf(stderr, "%s: %u vector registers, waves of %u\n", kernels[i].name, kernels[i].vgprs, kernels[i].wave_size);
    int failed = error || fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0;
    wavefold_result_free(result);
    return failed;
}
