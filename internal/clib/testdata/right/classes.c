// The heap that the bugs are made from.
#include "heap.h"
