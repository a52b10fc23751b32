/* An interpreter for the few PTX instructions that the checksum kernel uses, so that the tests run the
 * kernel's own text. It runs one thread, whatever the grid. */
#include "standin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOV, ADD, SUB, XOR, MUL, EQUAL, WIDEN, BRANCH, LOAD8, STORE64, RETURN };

static const struct {
	const char *name;
	int op, operands;
} instructions[] = {
	{"ld.param.u64", MOV, 2}, {"cvta.to.global.u64", MOV, 2},
	{"mov.u64", MOV, 2},      {"add.u64", ADD, 3},
	{"sub.u64", SUB, 3},      {"xor.b64", XOR, 3},
	{"mul.lo.u64", MUL, 3},   {"setp.eq.u64", EQUAL, 3},
	{"cvt.u64.u32", WIDEN, 2}, {"bra", BRANCH, 1},
	{"ld.volatile.global.u8", LOAD8, 2}, {"st.global.u64", STORE64, 2},
	{"ret", RETURN, 0},
};

/* slot returns the slot of a word, or 0 if there is no word or no room. */
static int slot(CUfunction f, const char *word) {
	if (!word) return 0;
	for (int i = 1; i < f->slots; i++)
		if (!strcmp(f->words[i], word)) return i;
	if (f->slots == MAX_SLOTS) return 0;
	snprintf(f->words[f->slots], MAX_WORD, "%s", word);
	f->initial[f->slots] = strtoull(word, NULL, 0);
	return f->slots++;
}

static const char *parse_line(CUfunction f, char *line) {
	char *words[6] = {0}, **w = words, *rest;
	char *comment = strstr(line, "//");
	if (comment) *comment = 0;
	for (int i = 0; i < 5; i++) words[i] = strtok_r(i ? NULL : line, " \t\r,;[](){}", &rest);
	if (!w[0]) return NULL;
	if (!strcmp(w[0], ".visible") && w[2]) snprintf(f->name, MAX_WORD, "%s", w[2]);
	if (!strcmp(w[0], ".param")) {
		if (f->params == MAX_PARAMS || !w[2]) return w[0];
		f->param_size[f->params] = atoi(w[1] + 2) / 8 * (w[3] ? atoi(w[3]) : 1); /* .u64 NAME or .b8 NAME[N] */
		f->param[f->params++] = slot(f, w[2]);
	}
	if (w[0][0] == '.') return NULL;
	char *colon = strchr(w[0], ':');
	if (colon) {
		*colon = 0;
		int label = slot(f, w[0]);
		if (!label) return w[0];
		f->initial[label] = f->length;
		return NULL;
	}
	int guard = w[0][0] == '@' && w[1] ? slot(f, *w++ + 1) : 0;
	for (size_t i = 0; i < sizeof instructions / sizeof *instructions && f->length < MAX_CODE; i++) {
		if (strcmp(instructions[i].name, w[0])) continue;
		struct instruction in = {instructions[i].op, guard, slot(f, w[1]), slot(f, w[2]), slot(f, w[3])};
		if (!!in.a + !!in.b + !!in.c != instructions[i].operands) break;
		f->code[f->length++] = in;
		return NULL;
	}
	return w[0];
}

const char *ptx_parse(CUfunction f, char *text) {
	const char *bad = NULL;
	char *rest;
	f->slots = 1;
	f->initial[0] = 1;
	for (char *line = strtok_r(text, "\n", &rest); line && !bad; line = strtok_r(NULL, "\n", &rest))
		bad = parse_line(f, line);
	return bad;
}

CUresult ptx_run(struct thread *t) {
	uint64_t *r = t->slot;
	unsigned char *bytes;
	for (int fuel = 1 << 15; fuel > 0; fuel--) {
		if (t->pc < 0 || t->pc >= t->kernel->length) return CUDA_ERROR_INVALID_PC;
		struct instruction in = t->kernel->code[t->pc++];
		if (!r[in.guard]) continue;
		switch (in.op) {
		case MOV: r[in.a] = r[in.b]; break;
		case ADD: r[in.a] = r[in.b] + r[in.c]; break;
		case SUB: r[in.a] = r[in.b] - r[in.c]; break;
		case XOR: r[in.a] = r[in.b] ^ r[in.c]; break;
		case MUL: r[in.a] = r[in.b] * r[in.c]; break;
		case EQUAL: r[in.a] = r[in.b] == r[in.c]; break;
		case WIDEN: r[in.a] = (uint32_t)r[in.b]; break;
		case BRANCH: t->pc = (int)r[in.a]; break;
		case LOAD8:
			if (!(bytes = device_bytes(r[in.b], 1))) return CUDA_ERROR_ILLEGAL_ADDRESS;
			r[in.a] = *bytes;
			break;
		case STORE64:
			if (r[in.a] % 8) return CUDA_ERROR_MISALIGNED_ADDRESS;
			if (!(bytes = device_bytes(r[in.a], 8))) return CUDA_ERROR_ILLEGAL_ADDRESS;
			memcpy(bytes, &r[in.b], 8);
			break;
		case RETURN: return CUDA_SUCCESS;
		}
	}
	return CUDA_ERROR_NOT_READY;
}
