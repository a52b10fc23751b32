// Package zerocopy runs a compiled model on the caller's buffers. The model's tasks hold device
// addresses in their argument blocks, and a [Table] rewrites those slots before each run, so that
// the tensors need no copying. It descends from the zero-copy tables of GraphEngine.
//
// # Structure
//
// Tensors whose placeholders overlap form a group, and most groups have one member. A group lives
// in one place during a run: in the buffer of its only tensor, or of the first output that spans
// it, or failing that, or if a member is copy-only, at its placeholders. Every other member is
// copied to or from that place, unless its buffer is that place already. An empty tensor has no
// effect on where another lives. Each recorded slot remembers its group and its distance from the
// group's start.
//
// # Invariants
//
//   - The outputs are those of copying the inputs to their placeholders, running, and copying the
//     outputs back. That takes tasks that write no pure input and all of each output, and that reach
//     a tensor only through recorded slots, unless it is copy-only.
//   - The table's image of a block is what the device holds once the stream has caught up, also after
//     a device error.
//   - A call with bad arguments changes nothing, here or on the device.
//   - Pinned memory is written only after the uploads that read it have finished.
//
// # Costs
//
// Bind takes time linear in the tensors and recorded slots, and submits one upload for each block
// that changed. It waits only if it has uploads to make while those of an earlier Bind are pending,
// or if a Register since has outgrown the pinned memory, which the device must then free.
// In a steady state it makes no Go allocation. The table holds each patched block twice, once in pinned memory.
//
// # Non-goals
//
// A table launches nothing, owns no device memory, and has no lock. It serves one stream. It does not
// check that the caller's buffers are apart: an output's may overlap another only if the tasks allow.
package zerocopy
