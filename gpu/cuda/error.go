package cuda

import (
	"fmt"

	"github.com/allocheck/allocheck/gpu"
)

// An Error is a failed call to the driver. It wraps the error of package gpu that fits, if one does.
type Error struct {
	Func string // such as "cuMemAlloc_v2"
	Code int    // the CUresult
}

const (
	codeInvalidValue     = 1
	codeNeedsNewerDriver = 36
	codeNotReady         = 600
)

// codes names the results that these calls can give. The driver's own cuGetErrorName will not do: it
// fails in the stub library, which is just when a name is needed.
var codes = map[int]struct {
	name  string
	cause error
}{
	1:   {"INVALID_VALUE", gpu.ErrInvalid},
	2:   {"OUT_OF_MEMORY", gpu.ErrNoMemory},
	3:   {"NOT_INITIALIZED", nil},
	4:   {"DEINITIALIZED", gpu.ErrLost},
	34:  {"STUB_LIBRARY", nil},
	36:  {"CALL_REQUIRES_NEWER_DRIVER", nil},
	46:  {"DEVICE_UNAVAILABLE", nil},
	100: {"NO_DEVICE", nil},
	101: {"INVALID_DEVICE", nil},
	102: {"DEVICE_NOT_LICENSED", nil},
	200: {"INVALID_IMAGE", gpu.ErrInvalid},
	201: {"INVALID_CONTEXT", nil},
	209: {"NO_BINARY_FOR_GPU", gpu.ErrInvalid},
	214: {"ECC_UNCORRECTABLE", gpu.ErrLost},
	218: {"INVALID_PTX", gpu.ErrInvalid},
	220: {"NVLINK_UNCORRECTABLE", gpu.ErrLost},
	221: {"JIT_COMPILER_NOT_FOUND", nil},
	222: {"UNSUPPORTED_PTX_VERSION", nil},
	223: {"JIT_COMPILATION_DISABLED", nil},
	226: {"CONTAINED", gpu.ErrLost},
	304: {"OPERATING_SYSTEM", nil},
	400: {"INVALID_HANDLE", gpu.ErrInvalid},
	500: {"NOT_FOUND", gpu.ErrInvalid},
	600: {"NOT_READY", nil},
	700: {"ILLEGAL_ADDRESS", gpu.ErrLost},
	701: {"LAUNCH_OUT_OF_RESOURCES", nil},
	702: {"LAUNCH_TIMEOUT", gpu.ErrLost},
	709: {"CONTEXT_IS_DESTROYED", gpu.ErrLost},
	710: {"ASSERT", gpu.ErrLost},
	714: {"HARDWARE_STACK_ERROR", gpu.ErrLost},
	715: {"ILLEGAL_INSTRUCTION", gpu.ErrLost},
	716: {"MISALIGNED_ADDRESS", gpu.ErrLost},
	717: {"INVALID_ADDRESS_SPACE", gpu.ErrLost},
	718: {"INVALID_PC", gpu.ErrLost},
	719: {"LAUNCH_FAILED", gpu.ErrLost},
	721: {"TENSOR_MEMORY_LEAK", gpu.ErrLost},
	800: {"NOT_PERMITTED", nil},
	801: {"NOT_SUPPORTED", nil},
	802: {"SYSTEM_NOT_READY", nil},
	803: {"SYSTEM_DRIVER_MISMATCH", nil},
	804: {"COMPAT_NOT_SUPPORTED_ON_DEVICE", nil},
	810: {"MPS_CLIENT_TERMINATED", gpu.ErrLost},
	911: {"EXTERNAL_DEVICE", gpu.ErrLost},
	999: {"UNKNOWN", nil},
}

func (e Error) Error() string {
	if code, ok := codes[e.Code]; ok {
		return fmt.Sprintf("%s: CUDA_ERROR_%s (%d)", e.Func, code.name, e.Code)
	}
	return fmt.Sprintf("%s: CUDA error %d", e.Func, e.Code)
}

// Unwrap returns [gpu.ErrInvalid], [gpu.ErrNoMemory], [gpu.ErrLost] or nil.
func (e Error) Unwrap() error { return codes[e.Code].cause }

// is reports whether err is the driver's own answer, with the given code.
func is(err error, code int) bool {
	e, ok := err.(Error) //nolint:errorlint // it comes straight from call, on a path that is polled
	return ok && e.Code == code
}

func invalid(why string) error { return fmt.Errorf("cuda: %w: %s", gpu.ErrInvalid, why) }
