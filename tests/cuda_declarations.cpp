// Compiles only if platform/gpu/cuda_driver.h agrees with the toolkit's cuda.h.
#include "platform/error.h"

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace ours {
#include "platform/gpu/cuda_driver.h"
}

#include <cuda.h>

// What the calling convention sees of a type: its kind, its size, and the same of what it points to.
template <typename T> constexpr size_t shape() {
    if constexpr (std::is_pointer_v<T>)
        return 1 + 100 * shape<std::remove_pointer_t<T>>();
    else if constexpr (std::is_class_v<T> || std::is_void_v<T>)
        return 2;
    else
        return (std::is_floating_point_v<T> ? 20 : 10) + sizeof(T);
}

template <typename... Ours, typename... Theirs>
constexpr bool agree(ours::CuResult (* /*unused*/)(Ours...), CUresult (* /*unused*/)(Theirs...)) {
    return ((shape<Ours>() == shape<Theirs>()) && ...);
}

// The second version of cuEventElapsedTime came with CUDA 12.8, too late for us.
constexpr bool names_agree(std::string_view ours, std::string_view theirs) {
    return ours == theirs || ours == "cuEventElapsedTime";
}

namespace ours {
#define TEXT(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CHECK_FUNCTION(name, symbol, parameters)                                                             \
    static_assert(                                                                                           \
        agree(static_cast<CuResult(*) parameters>(nullptr), static_cast<decltype(&name)>(nullptr)) &&        \
            names_agree(symbol, TEXT(name)),                                                                 \
        symbol);
// NOLINTEND(bugprone-macro-parentheses)
CUDA_FUNCTIONS(CHECK_FUNCTION)
} // namespace ours

#define SAME(our, their) static_assert(static_cast<int>(ours::our) == static_cast<int>(their))
SAME(CU_SUCCESS, CUDA_SUCCESS);
SAME(CU_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME(CU_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY);
SAME(CU_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
SAME(CU_NO_BINARY_FOR_GPU, CUDA_ERROR_NO_BINARY_FOR_GPU);
SAME(CU_UNSUPPORTED_PTX_VERSION, CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
SAME(CU_NOT_READY, CUDA_ERROR_NOT_READY);
SAME(CU_DRIVER_MISMATCH, CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
SAME(CU_DEVICE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME(CU_DEVICE_TCC_DRIVER, CU_DEVICE_ATTRIBUTE_TCC_DRIVER);
SAME(CU_DEVICE_L2_BYTES, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
SAME(CU_DEVICE_THREADS_PER_MULTIPROCESSOR, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
SAME(CU_DEVICE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME(CU_DEVICE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME(CU_DEVICE_SHARED_BYTES_PER_BLOCK_OPT_IN, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME(CU_FUNCTION_SHARED_BYTES, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME(CU_FUNCTION_MAX_DYNAMIC_SHARED_BYTES, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME(CU_MEMORY_HOST, CU_MEMORYTYPE_HOST);
SAME(CU_MEMORY_DEVICE, CU_MEMORYTYPE_DEVICE);
SAME(CU_POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(CU_POINTER_DEVICE_POINTER, CU_POINTER_ATTRIBUTE_DEVICE_POINTER);
SAME(CU_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
SAME(CU_EVENT_BLOCKING_SYNC, CU_EVENT_BLOCKING_SYNC);
SAME(CU_EVENT_DISABLE_TIMING, CU_EVENT_DISABLE_TIMING);

#define SAME_PLACE(our, their) static_assert(offsetof(ours::CuCopy2D, our) == offsetof(CUDA_MEMCPY2D, their))
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of names
#define SAME_SIDE(side, prefix)                                                                              \
    SAME_PLACE(side.x_bytes, prefix##XInBytes);                                                              \
    SAME_PLACE(side.y, prefix##Y);                                                                           \
    SAME_PLACE(side.memory, prefix##MemoryType);                                                             \
    SAME_PLACE(side.host, prefix##Host);                                                                     \
    SAME_PLACE(side.device, prefix##Device);                                                                 \
    SAME_PLACE(side.pitch, prefix##Pitch)
// NOLINTEND(bugprone-macro-parentheses)
SAME_SIDE(from, src);
SAME_SIDE(to, dst);
SAME_PLACE(row_bytes, WidthInBytes);
SAME_PLACE(rows, Height);
static_assert(sizeof(ours::CuCopy2D) == sizeof(CUDA_MEMCPY2D));

SAME(CU_LAUNCH_PRIORITY, CU_LAUNCH_ATTRIBUTE_PRIORITY);
static_assert(sizeof(ours::CuLaunchAttribute) == sizeof(CUlaunchAttribute) &&
              offsetof(ours::CuLaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(sizeof(ours::CuLaunch) == sizeof(CUlaunchConfig) &&
              offsetof(ours::CuLaunch, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes) &&
              offsetof(ours::CuLaunch, stream) == offsetof(CUlaunchConfig, hStream) &&
              offsetof(ours::CuLaunch, attributes) == offsetof(CUlaunchConfig, attrs) &&
              offsetof(ours::CuLaunch, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
