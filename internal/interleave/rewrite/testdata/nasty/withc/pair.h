#include <stdbool.h>
#define SEVEN 7
typedef struct { int a, b; bool ok; } pair;
