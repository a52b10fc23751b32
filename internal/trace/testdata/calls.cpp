// Every overload of new and delete, each with a size of its own.
#include <new>

int main() {
	const std::align_val_t wide{128};
	operator delete(operator new(1));
	operator delete(operator new(2), 2);
	operator delete(operator new(3, std::nothrow), std::nothrow);
	operator delete(operator new(4, wide), wide);
	operator delete(operator new(5, wide), 5, wide);
	operator delete(operator new(6, wide, std::nothrow), wide, std::nothrow);
	operator delete[](operator new[](7));
	operator delete[](operator new[](8), 8);
	operator delete[](operator new[](9, std::nothrow), std::nothrow);
	operator delete[](operator new[](10, wide), wide);
	operator delete[](operator new[](11, wide), 11, wide);
	operator delete[](operator new[](12, wide, std::nothrow), wide, std::nothrow);

	// These are refused.
	if (operator new(1ul << 60, std::nothrow) || operator new[](1ul << 60, wide, std::nothrow)) return 1;

	// Valgrind reports these, and frees the block.
	operator delete(operator new[](13));
	operator delete(operator new(14), 15);

	// This is in use at exit.
	return !operator new(100000, wide);
}
