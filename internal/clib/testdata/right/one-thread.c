// A heap that never claimed to be safe for threads.
// flags: --concurrent=false
#include "../wrong/frees-race.c"
