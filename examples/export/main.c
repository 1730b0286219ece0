/* A plain C program that runs an exported kernel. It links neither CuteJIT nor CUDA, and exits with 77 without a GPU.
 */
#include "scale.h"

#include <dlfcn.h>
#include <stdio.h>

int main(void) {
  static _Alignas(16) float host[4] = {1, 2, 3, 4};
  cutejit_tensor x = {host, CUTEJIT_F32, 1, {2}, {2}};
  if (scale(&x, 2, NULL) != CUTEJIT_BAD_ARGUMENT) return 1;
  printf("refused: %s\n", scale_error());

  x = (cutejit_tensor){host, CUTEJIT_F32, 1, {4}, {1}};
  const int status = scale(&x, 2, NULL);
  printf("refused: %s\n", scale_error());
  if (status != CUTEJIT_BAD_ARGUMENT) return status == CUTEJIT_DRIVER_FAILURE ? 77 : 1;

  /* Your program would have its memory from cudaMalloc. */
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* context = NULL;
  ((int (*)(void**, int))dlsym(driver, "cuDevicePrimaryCtxRetain"))(&context, 0);
  ((int (*)(void*))dlsym(driver, "cuCtxSetCurrent"))(context);
  ((int (*)(void**, size_t))dlsym(driver, "cuMemAlloc_v2"))(&x.data, sizeof host);
  int (*copy)(void*, void*, size_t) = (int (*)(void*, void*, size_t))dlsym(driver, "cuMemcpy");
  copy(x.data, host, sizeof host);
  if (scale(&x, 2.5F, NULL) != CUTEJIT_SUCCESS) {
    puts(scale_error());
    return 1;
  }
  copy(host, x.data, sizeof host);
  const bool right = host[0] == 2.5F && host[3] == 10;
  puts(right ? "right" : "wrong");
  return right ? 0 : 1;
}
