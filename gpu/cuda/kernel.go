package cuda

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/allocheck/allocheck/gpu"
)

type kernelKey struct{ ptx, name string }

type kernel struct {
	primary *primary
	name    string
	handle  uintptr
	params  int // -1 if the driver cannot say
}

func (k *kernel) Name() string { return k.name }

// LoadPTX compiles PTX and returns the entry with the given name. Each parameter must have at most 8
// bytes, and gets the low bytes of its argument. The kernel serves every Device on this GPU and stays
// loaded for the life of the process, so a second call for it costs little.
//
// Launch checks the number of arguments with a driver from CUDA 12.4 on. With an older one, passing
// too few can end the process.
func (d *Device) LoadPTX(ptx, name string) (gpu.Kernel, error) {
	if err := d.usable(); err != nil {
		return nil, err
	}
	p, key := d.primary, kernelKey{ptx, name}
	p.mu.Lock()
	defer p.mu.Unlock()
	if k := p.kernels[key]; k != nil {
		return k, nil
	}
	module, err := p.compile(ptx)
	if err != nil {
		return nil, err
	}
	k := &kernel{primary: p, name: name}
	if err := k.bind(module); err != nil {
		return nil, errors.Join(fmt.Errorf("cuda: kernel %q: %w", name, err), p.call(cuModuleUnload, module))
	}
	p.kernels[key] = k
	return k, nil
}

func (p *primary) compile(ptx string) (module uintptr, err error) {
	log := new([4096]byte)
	options := [...]int32{jitErrorLog, jitErrorLogSize}
	values := struct {
		log  *[4096]byte
		size uintptr
	}{log, uintptr(len(log))}
	err = p.call(cuModuleLoadDataEx, uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(cString(ptx))),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if said := strings.TrimSpace(goString(log[:])); err != nil && said != "" {
		err = fmt.Errorf("%w: %s", err, said)
	}
	return module, err
}

// bind finds the kernel in its module, and counts its parameters.
func (k *kernel) bind(module uintptr) error {
	p := k.primary
	err := p.call(cuModuleGetFunction, uintptr(unsafe.Pointer(&k.handle)), module, uintptr(unsafe.Pointer(cString(k.name))))
	if err != nil {
		return err
	}
	for ; ; k.params++ {
		var offset, size uintptr
		err := p.call(cuFuncGetParamInfo, k.handle, uintptr(k.params), uintptr(unsafe.Pointer(&offset)), uintptr(unsafe.Pointer(&size)))
		switch {
		case is(err, codeInvalidValue): // past the last
			return nil
		case errors.Is(err, gpu.ErrLost):
			return err
		case err != nil:
			k.params = -1
			return nil //nolint:nilerr // the driver is too old to say, and can still launch
		case size > 8:
			return fmt.Errorf("%w: parameter %d has %d bytes, and an argument 8", gpu.ErrInvalid, k.params, size)
		}
	}
}

func (s *stream) Launch(k gpu.Kernel, grid gpu.Grid, args ...uint64) error {
	own, ok := k.(*kernel)
	switch {
	case !ok || own.primary != s.device.primary:
		return invalid("the kernel is not from LoadPTX on this GPU")
	case own.params >= 0 && len(args) != own.params:
		return invalid(fmt.Sprintf("kernel %q takes %d arguments, not %d", own.name, own.params, len(args)))
	case grid.Blocks < 0 || int64(grid.Blocks) > math.MaxInt32 || grid.Threads < 0 || grid.Threads > 1024:
		return invalid(fmt.Sprintf("a grid of %+v", grid))
	}
	// The driver takes a pointer to each argument, and has copied them all when it returns.
	values, pointers := slices.Clone(args), make([]*uint64, len(args)+1)
	for i := range values {
		pointers[i] = &values[i]
	}
	return s.call(cuLaunchKernel, own.handle, uintptr(max(grid.Blocks, 1)), 1, 1, uintptr(max(grid.Threads, 1)), 1, 1,
		0, s.handle, uintptr(unsafe.Pointer(&pointers[0])), 0)
}
