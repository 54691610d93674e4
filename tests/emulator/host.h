// Enough of CUDA and cuBLAS to run emotk's kernels on the host, one thread after another.
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#define __global__
#define __device__ inline

thread_local struct { unsigned x; } blockIdx, blockDim, threadIdx;
thread_local std::vector<float> offered[32];

// Threads run from last to first, so a lane's higher neighbours have already offered their values.
float __shfl_down_sync(unsigned, float x, int distance) {
    unsigned lane = threadIdx.x % 32;
    offered[lane].push_back(x);
    return lane + distance < 32 ? offered[lane + distance].at(offered[lane].size() - 1) : x;
}

template <class... Parameters, size_t... n>
bool launch(void (*kernel)(Parameters...), int blocks, int threads, void** arguments, const size_t* sizes,
            size_t count, std::index_sequence<n...>) {
    if (count != sizeof...(n) || ((sizes[n] != sizeof(Parameters)) || ...)) return false;
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x--;)
        for (threadIdx.x = threads; threadIdx.x--;) {
            offered[threadIdx.x % 32].clear();
            kernel(*(Parameters*)arguments[n]...);
        }
    return true;
}

template <class... Parameters> auto indices(void (*)(Parameters...)) { return std::index_sequence_for<Parameters...>(); }

#define LAUNCHER(kernel) \
    extern "C" int launch_##kernel(int blocks, int threads, void** arguments, const size_t* sizes, int count) { \
        return launch(kernel, blocks, threads, arguments, sizes, count, indices(kernel)); \
    }

extern "C" {
int dropped_bits = 0;  // of the factors' mantissas: 13 imitates TF32

float rounded(float x) {
    unsigned bits;
    memcpy(&bits, &x, 4);
    bits = (bits + (1u << dropped_bits >> 1)) >> dropped_bits << dropped_bits;
    memcpy(&x, &bits, 4);
    return x;
}

// cublasGemmEx as its manual defines it: column-major, with the same checks of the leading dimensions.
int gemm(int transa, int transb, int m, int n, int k, float alpha, const float* A, int lda, const float* B, int ldb,
         float beta, float* C, int ldc) {
    if (lda < (transa ? k : m) || ldb < (transb ? n : k) || ldc < m) return 7;
    std::vector<float> a(size_t(m) * k), sums(m);
    for (int p = 0; p < k; p++)
        for (int i = 0; i < m; i++) a[p * m + i] = rounded(transa ? A[p + i * lda] : A[i + p * lda]);
    for (int j = 0; j < n; j++) {
        sums.assign(m, 0);
        for (int p = 0; p < k; p++) {
            float b = rounded(transb ? B[j + p * ldb] : B[p + j * ldb]);
            for (int i = 0; i < m; i++) sums[i] += a[p * m + i] * b;
        }
        for (int i = 0; i < m; i++) C[i + j * ldc] = alpha * sums[i] + (beta ? beta * C[i + j * ldc] : 0);
    }
    return 0;
}
}
